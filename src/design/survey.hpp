#pragma once

#include "design/rows.hpp"

namespace tamarack {

/// A group's usable rows. Kernels work on (y - centre) / scale, so that no offset or magnitude of y costs digits.
struct GroupTotals {
  Index rows = 0;
  double least_weight = 1;
  double centre = 0;
  double scale = 1;
};

struct Survey {
  HostArray<GroupTotals> totals;
  HostMatrix<double> ranges;       ///< per group, the least and greatest of each input; NaN for an empty group
  HostArray<std::uint8_t> usable;  ///< by row of the table; 0 for the rows of other ranks' groups
};

/// The first pass over the training rows. It rejects infinite values and negative weights.
Survey survey_groups(Workers& workers, const Rows& rows, Index table_rows, const std::vector<Span>& positions);

}  // namespace tamarack
