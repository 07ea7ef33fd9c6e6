#pragma once

#include <exception>
#include <string>
#include <string_view>
#include <utility>

#include "core/index.hpp"

namespace tamarack::internal {

/// The name that stands for standard input or standard output.
inline constexpr std::string_view standard_stream = "-";

/// After an output's name, it names the folder of its checkpoint.
inline constexpr std::string_view checkpoint_suffix = ".checkpoint";

/// An open file, pipe or device. Every failure is an Error that gives `name` and the system's reason.
class Descriptor {
 public:
  /// Takes what `open` or `dup` returned, and throws if that is a failure.
  Descriptor(int number, std::string name, std::string_view action);
  ~Descriptor();
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)), name_(std::move(other.name_)) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  Descriptor& operator=(Descriptor&&) = delete;

  /// A path, or standard input for "-".
  static Descriptor to_read(const std::string& path);

  [[nodiscard]] int number() const { return number_; }
  [[nodiscard]] const std::string& name() const { return name_; }

  /// Fills `buffer` unless the input ends first, and returns the number of bytes.
  std::size_t read(char* buffer, std::size_t capacity) const;
  void write(std::string_view bytes) const;

  /// These leave the file's own position alone.
  void read_at(Index offset, void* data, Index bytes) const;
  void write_at(Index offset, const void* data, Index bytes) const;

  /// As `write_at`, and the disk starts on each part while the next is copied, so that `sync` has less to wait for.
  void write_through(Index offset, const void* data, Index bytes) const;

  /// Waits until what was written is on the disk.
  void sync() const;

  /// Syncs, and has this machine forget the pages.
  void drop_cache() const;

  /// Some file systems report a failed write only now.
  void close();

 private:
  int number_;
  std::string name_;
};

/// A path as messages show it: in quotes and whole, since its end tells most.
std::string describe_path(const std::string& path);

/// Whether it tells of a full disk or quota. An error from another rank, or from HDF5, has only the system's words.
bool is_lack_of_room(const std::exception& error);

/// Throws "cannot ACTION NAME: " and what `errno` says.
[[noreturn]] void throw_system_error(std::string_view action, const std::string& name);

}  // namespace tamarack::internal
