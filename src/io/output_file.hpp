#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "io/descriptor.hpp"

namespace tamarack {

/// Where a result goes. A file appears whole or not at all; a device, a pipe or "-" is written as it is.
class OutputFile {
 public:
  /// Throws a UsageError if `path` is one of `inputs`, and an Error if it cannot be written. Leaves no file behind.
  OutputFile(const std::string& path, const std::vector<std::string>& inputs);

  /// For messages.
  [[nodiscard]] const std::string& name() const { return name_; }

  /// For a writer that goes from start to end.
  void write_stream(const std::function<void(const Descriptor&)>& write) const;

  /// For a writer that opens a path itself and seeks in it.
  void write_path(const std::function<void(const std::string&)>& write) const;

 private:
  enum class Kind : std::uint8_t { file, device, standard_output };

  std::filesystem::path target_;
  std::string name_;
  Kind kind_ = Kind::file;
};

/// Removes the temporary file that is being written, if any. A signal handler may call it.
void remove_unfinished_output() noexcept;

}  // namespace tamarack
