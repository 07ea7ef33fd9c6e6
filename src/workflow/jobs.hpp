#pragma once

#include <tamarack/jobs.hpp>

#include "cluster/communicator.hpp"
#include "io/root_output.hpp"
#include "model/predict.hpp"

namespace tamarack::internal {

/// Writes a model that was just fitted.
Outcome save_fit(Model model, const TextOptions& text, const RootOutput& output);

Outcome run_job(const FitJob& job, const Communicator& ranks);
Outcome run_job(const SearchJob& job, const Communicator& ranks);
Outcome run_job(const PredictJob& job, const Communicator& ranks);
Outcome run_job(const BacktestJob& job, const Communicator& ranks);
Outcome run_job(const ScoreJob& job, const Communicator& ranks);
Outcome run_job(const ReportJob& job, const Communicator& ranks);
Outcome run_job(const ConvertJob& job, const Communicator& ranks);
Outcome run_job(const SummaryJob& job, const Communicator& ranks);
Outcome run_job(const DesignJob& job, const Communicator& ranks);

}  // namespace tamarack::internal
