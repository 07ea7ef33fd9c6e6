#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cluster/communicator.hpp"
#include "io/output_file.hpp"

namespace tamarack::internal {

/// An output that the root checks and puts in place, and whose errors every rank throws.
class RootOutput {
 public:
  RootOutput(const std::string& path, const std::vector<std::string>& inputs, Communicator ranks);

  [[nodiscard]] const Communicator& ranks() const { return ranks_; }

  /// By the root alone.
  void write(const std::function<void(const OutputFile&)>& step) const;
  void write_text(std::string_view text) const;

  /// Every rank calls `write` with the stream, which is null on all but the root.
  void write_stream(const std::function<void(const Descriptor*)>& write) const;

  /// The root lays out a new file at the path that it is given, and returns some numbers about it. Then all ranks
  /// write their own parts of it at once.
  void write_shared(const std::function<std::vector<Index>(const std::string& path, const std::string& name)>& lay_out,
                    const std::function<void(const Descriptor&, const std::vector<Index>&)>& fill) const;

 private:
  Communicator ranks_;
  std::optional<OutputFile> file_;
};

}  // namespace tamarack::internal
