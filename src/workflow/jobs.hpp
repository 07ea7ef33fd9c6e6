// Whole jobs, from files to files. Every rank runs a job, and an error is thrown on all ranks.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cluster/communicator.hpp"
#include "io/root_output.hpp"
#include "model/predict.hpp"

namespace tamarack::internal {

struct FitJob {
  std::string data;
  std::string formula;
  std::string output;
  FitOptions options;
  bool resume = false;
  double checkpoint_seconds = 2;
};

struct SearchJob {
  FitJob fit;
  std::vector<std::string> lists;  ///< each NAME=VALUE,VALUE,...
  std::string validate_from;       ///< empty if there is a file to `validate` on
  std::string validate;
};

struct PredictJob {
  std::string model;
  std::string data;
  std::string output;
  PredictOptions options;
  std::optional<double> memory;
};

struct SummaryJob {
  std::string model;
  bool as_json = false;
};

struct DesignJob {
  std::string model;
  std::string data;
  std::string output;
  std::optional<std::string> only;
};

struct Outcome {
  std::vector<std::string> notes{};  ///< what was left out, for the root to tell the user
  bool some_groups_failed = false;
};

/// Writes a model that was just fitted.
Outcome save_fit(const Model& model, const RootOutput& output);

Outcome run(const FitJob& job, const Communicator& ranks);
Outcome run(const SearchJob& job, const Communicator& ranks);
Outcome run(const PredictJob& job, const Communicator& ranks);
Outcome run(const SummaryJob& job, const Communicator& ranks);
Outcome run(const DesignJob& job, const Communicator& ranks);

}  // namespace tamarack::internal
