#pragma once

#include "checkpoint/resumable_job.hpp"

namespace tamarack::internal {

struct SearchRequest {
  std::string formula;
  FitOptions options;
  std::vector<std::string> lists;
  std::string validate_from;
  Dataset validate;  ///< empty if there is a time to validate from
  std::function<void(const std::string& lines)> log;
  Checkpoint checkpoint{};
};

/// Gives `deliver` the best candidate's model, of this rank's groups, and only then removes the checkpoint. Every rank
/// takes part.
Outcome search(const ExecutionSpace& space, const Dataset& dataset, SearchRequest request, const Communicator& ranks,
               const std::function<Outcome(Model)>& deliver);

}  // namespace tamarack::internal
