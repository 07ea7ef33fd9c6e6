#pragma once

#include <tamarack/jobs.hpp>

#include "model/model.hpp"
#include "shard/dataset.hpp"

namespace tamarack::internal {

/// How a job's columns come from those of a file: the time from several, and the target from a wide table's.
struct FileLayout {
  /// Leaves the name in a `time` such as "t=day+clock", and returns the rest, if any.
  static std::string take_time_parts(std::string& time);

  /// What a file is asked for.
  [[nodiscard]] DataRequest request_of_file(DataRequest wanted) const;

  /// Gives a file that was opened so the `wanted` columns. Every rank takes part.
  void rearrange(Source& source, const DataRequest& wanted, const Communicator& ranks) const;

  TextOptions text;
  std::string time_parts{};
  std::string target{};
};

/// Leaves the job's options with the columns that the layout gives.
FileLayout take_layout(FitJob& job);

/// With no date format of its own, a job reads by that of the fit.
FileLayout layout_for(const Model& model, TextOptions text);

/// This rank's chunks of a table whose rows any rank can read.
std::vector<Span> own_chunks(Index rows, const RowBudget& budget, const Communicator& ranks);

}  // namespace tamarack::internal
