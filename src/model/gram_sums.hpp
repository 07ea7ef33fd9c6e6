#pragma once

#include "design/survey.hpp"
#include "effects/basis.hpp"

namespace tamarack::internal {

/// What a group's rows come to, apart from their Gram matrix.
struct RowCounts {
  Index rows = 0;
  Index dropped = 0;
  double least_weight = infinity;
};

/// For each of some groups, all that a fit needs of its rows. Each Gram matrix has y less its weighted mean so far.
class GramSums {
 public:
  GramSums(const Basis& basis, Index groups);

  [[nodiscard]] Index size() const { return std::ssize(counts); }

  /// New groups have no rows.
  void grow(const ExecutionSpace& space, Index groups);

  /// Adds the rows of each of the other's groups to the group at its place. No place is listed twice.
  void add(Workers& workers, const GramSums& other, const std::vector<Index>& places);

  void pack_into(const ExecutionSpace& space, Packer& packer) const;
  void unpack_from(const ExecutionSpace& space, Unpacker& unpacker);

  std::vector<RowCounts> counts;
  std::vector<double> ranges;  ///< as in a Survey

  // These may have spare rows. A Gram matrix that has no rows is zero, and is of (y - centre) / scale.
  Matrix<double> grams;
  Array<GroupTotals> units;

 private:
  int coefficients_;
  Index range_count_;
};

}  // namespace tamarack::internal
