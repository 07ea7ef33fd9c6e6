// Refuses numbers such as -999, where they stand for missing values but would be fitted.
#pragma once

#include "passes/group_statistics.hpp"

namespace tamarack::internal {

bool is_customary_code(double value);

/// Reads a column again, and throws if a customary code lies farther from its other values than they span, or is their
/// only negative one. Every rank takes part.
/// The `known` values, such as those of training, count among the others.
void reject_missing_codes(const Shard& shard, const std::string& column, std::span<const double> known = {});

/// Does that for the target and the numeric inputs whose least or greatest value is such a code.
class MissingCodeWatch {
 public:
  MissingCodeWatch(const Shard& shard, const Formula& formula);

  /// For the columns whose extremes an input's range hides, as that of an `ewm` does.
  void see(const Table& table);

  /// Every rank takes part.
  void finish(const GroupStatistics& statistics) const;

 private:
  struct Watched {
    std::string column;
    Index input;  ///< whose range is the column's, or -1
    double least = infinity;
    double greatest = -infinity;
  };

  const Shard& shard_;
  std::vector<Watched> watched_;  ///< the target first
};

}  // namespace tamarack::internal
