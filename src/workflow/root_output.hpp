#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cluster/communicator.hpp"
#include "io/output_file.hpp"

namespace tamarack {

/// An output that the root alone checks and writes, and whose errors every rank throws.
class RootOutput {
 public:
  RootOutput(const std::string& path, const std::vector<std::string>& inputs, Communicator ranks)
      : ranks_(std::move(ranks)) {
    ranks_.together([&] {
      if (ranks_.is_root()) file_.emplace(path, inputs);
    });
  }

  void write(const std::function<void(const OutputFile&)>& step) const {
    ranks_.together([&] {
      if (file_) step(*file_);
    });
  }

 private:
  Communicator ranks_;
  std::optional<OutputFile> file_;
};

}  // namespace tamarack
