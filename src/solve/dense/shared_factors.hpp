#pragma once

#include "solve/dense/dense_system.hpp"
#include "solve/solver.hpp"

namespace tamarack::internal {

/// One group's solved system, for the groups that differ from it only in y.
struct SharedFactor {
  std::vector<double> ap;
  bool is_sound = false;  ///< if not, each of them needs its own
  double trace = 0;
  Solution outcome{};
  std::vector<double> inverse{};  ///< L⁻¹, with zeros above the diagonal
  std::vector<double>
      null_signals{};  ///< rows that give what a right-hand side has in the directions that nothing fixes
  std::vector<double> scale{};
  std::vector<double> penalty{};
  std::vector<double> column_means{};
  std::vector<double> term_edf{};
};

/// Groups with one design (see `Passes::shared_design`) and equal penalties have one factor. The first is solved as any
/// group is, and the others by products with its factor, many at a time. One whose y calls for more care is solved
/// alone.
class SharedFactors {
 public:
  using SolveAlone = std::function<void(const std::vector<Index>& members)>;

  /// Fills `solutions` for a batch whose Gram matrices are not rotated yet.
  void solve(const SolveContext& context, Workers& workers, const DenseBatch& systems, const Solutions& solutions,
             const SolveAlone& solve_alone);

 private:
  std::map<Index, SharedFactor> factors_;  ///< by design
};

}  // namespace tamarack::internal
