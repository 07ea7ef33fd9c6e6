// The commands of the program. Each opens its files, and leaves the work to the folders above.
#pragma once

#include <tamarack/jobs.hpp>

#include "cluster/communicator.hpp"

namespace tamarack::internal {

Outcome run_job(FitJob job, const Communicator& ranks);
Outcome run_job(const SearchJob& job, const Communicator& ranks);
Outcome run_job(const PredictJob& job, const Communicator& ranks);
Outcome run_job(const BacktestJob& job, const Communicator& ranks);
Outcome run_job(const ScoreJob& job, const Communicator& ranks);
Outcome run_job(const ReportJob& job, const Communicator& ranks);
Outcome run_job(const ConvertJob& job, const Communicator& ranks);
Outcome run_job(const SummaryJob& job, const Communicator& ranks);
Outcome run_job(const DesignJob& job, const Communicator& ranks);
Outcome run_job(const CoefficientsJob& job, const Communicator& ranks);
Outcome run_job(const CurvesJob& job, const Communicator& ranks);
Outcome run_job(const UpdateJob& job, const Communicator& ranks);
Outcome run_job(CombineJob job, const Communicator& ranks);

}  // namespace tamarack::internal
