#pragma once

#include <vector>

#include "core/vectors.hpp"
#include "passes/passes.hpp"

namespace tamarack::internal {

/// One term's rows of a tall matrix. Its columns are those from `first` on, and it is zero in the others.
struct TermColumns {
  int term;
  int first;
  int count;
  Vector values;  ///< row-major, `count` wide
};

/// One group's Φ for solvers that never store it. Each call is one pass over the rows by all workers, and each Vector
/// is on the host. G is ΦᵀWΦ, and y is centred and scaled.
class GroupDesign {
 public:
  /// `spare` bounds how many extra copies of a result may exist while it is summed. With `keeps_pair_sums`, each term's
  /// take only one pass, however often they are asked for.
  GroupDesign(Workers& workers, Passes& passes, Index group, Index spare, bool keeps_pair_sums = false);

  struct Moments {
    Vector sums;      ///< ΦᵀW1
    Vector diagonal;  ///< of G
    Vector right;     ///< ΦᵀWy
    double target_squares;
  };
  [[nodiscard]] Moments moments(Index every = 1) const;

  [[nodiscard]] Workers& workers() const { return workers_; }
  [[nodiscard]] bool is_weighted() const { return passes_.is_weighted(); }

  /// See `Passes::probe`.
  [[nodiscard]] DeviceVector probe(int number) const;

  /// The sum of squares of √W·(y - Φv).
  [[nodiscard]] double residual_squares(const DeviceVector& v) const;

  /// Writes G·v, and returns the largest entry of √W·Φv.
  [[nodiscard]] double multiply(const DeviceVector& v, const DeviceVector& product) const;

  /// G·V on the rows of the parts' terms, in their shape. This and the moments can sum one row in `every`.
  [[nodiscard]] std::vector<TermColumns> multiply(const std::vector<TermColumns>& parts, int columns,
                                                  Index every) const;

  /// VᵀGV, row-major, where V's first column is the intercept alone.
  [[nodiscard]] Vector project(const std::vector<TermColumns>& parts, int columns) const;

  /// A term's own block of G: `width` sums per column.
  [[nodiscard]] HostMatrix<double> pair_sums(int term, Index size, int width,
                                             const std::vector<NonzeroPair>& pairs) const;

 private:
  double pass(const DeviceVector& v, double target_share) const;  // NOLINT(modernize-use-nodiscard): it fills products_

  [[nodiscard]] HostMatrix<double> sum_tiles(const TileSum& sum) const;

  Workers& workers_;
  Passes& passes_;
  Index group_;
  Index spare_;
  Index size_;
  Matrix<double> vector_;
  Matrix<double> products_;
  bool keeps_pair_sums_;
  mutable std::vector<Vector> pair_sums_;  ///< by term; empty until they are kept
};

}  // namespace tamarack::internal
