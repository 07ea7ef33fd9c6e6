#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "core/descriptor.hpp"

namespace tamarack::internal {

/// Where a result goes. A file appears whole or not at all; a device, a pipe or "-" is written as it is.
class OutputFile {
 public:
  /// Throws a UsageError if `path` is one of `inputs`, and an Error if it cannot be written. Leaves no file behind.
  OutputFile(const std::string& path, const std::vector<std::string>& inputs);

  /// For messages.
  [[nodiscard]] const std::string& name() const { return name_; }

  /// For a writer that goes from start to end.
  void write_stream(const std::function<void(const Descriptor&)>& write) const;

 private:
  friend class Draft;
  enum class Kind : std::uint8_t { file, device, standard_output };

  std::filesystem::path target_;
  std::string name_;
  Kind kind_ = Kind::file;
};

/// An output while it is being written. A file that is not published leaves nothing behind.
class Draft {
 public:
  /// One that is `seekable` is a file with a path, even if the output is a device.
  Draft(OutputFile output, bool seekable);
  ~Draft();
  TAMARACK_PINNED(Draft);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] const Descriptor& file() const { return file_; }

  void publish();

 private:
  [[nodiscard]] std::string choose_path(bool seekable) const;
  [[nodiscard]] Descriptor open_stream() const;
  [[nodiscard]] Descriptor open_temporary() const;

  OutputFile output_;
  std::string path_;  ///< empty for a stream
  Descriptor file_;
};

/// Removes the temporary file that is being written, if any. A signal handler may call it.
void remove_unfinished_output() noexcept;

}  // namespace tamarack::internal
