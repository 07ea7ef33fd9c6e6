// Whole jobs from files to files: the commands of the program, which docs/program.md describes. Tables stream, and
// no rank holds the whole model. Every rank runs a job, and an error is thrown on all. It needs a build with HDF5.
#pragma once

#include <tamarack/tamarack.hpp>

namespace tamarack {

struct FitJob {
  std::string data;
  std::string formula;
  std::string output;
  FitOptions options{};
  bool resume = false;
  double checkpoint_seconds = 2;
  bool shows_progress = false;  ///< on standard error
};

struct SearchJob {
  FitJob fit;
  std::vector<std::string> lists;  ///< each NAME=VALUE,VALUE,...
  std::string validate_from{};     ///< empty if there is a file to `validate` on
  std::string validate{};
  bool prints_trials = false;  ///< on standard output
};

struct PredictJob {
  std::string model;
  std::string data;
  std::string output;
  PredictOptions options{};
  std::optional<double> memory{};  ///< bytes per rank
};

struct SummaryJob {
  std::string model;
  std::string output;
  bool as_json = false;
};

struct DesignJob {
  std::string model;
  std::string data;
  std::string output;
  std::optional<std::string> only{};
};

using Job = std::variant<FitJob, SearchJob, PredictJob, SummaryJob, DesignJob>;

struct Outcome {
  std::vector<std::string> notes{};  ///< what was left out, for the first rank to tell the user
  bool some_groups_failed = false;
};

Outcome run(const Job& job, const Ranks& ranks = {});

}  // namespace tamarack
