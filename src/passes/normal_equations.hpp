#pragma once

#include "passes/group_statistics.hpp"
#include "passes/passes.hpp"

namespace tamarack::internal {

/// The Gram matrices [Φ, y]ᵀW[Φ, y] of some groups, on the device. Each has its own centre and scale of y, and is
/// converted whenever it meets another.
class NormalEquations {
 public:
  explicit NormalEquations(int coefficients = 0) : coefficients_(coefficients) {}

  /// Over matrices that exist already: the first of `grams`, one for each of the `units`.
  NormalEquations(const ExecutionSpace& space, int coefficients, Matrix<double> grams,
                  const std::vector<GroupTotals>& units);

  [[nodiscard]] Index size() const { return std::ssize(has_); }
  [[nodiscard]] bool has(Index group) const { return has_[group]; }
  void forget(Index group) { has_[group] = false; }

  // These may have spare rows.
  [[nodiscard]] const Matrix<double>& grams() const { return grams_; }
  [[nodiscard]] const Array<GroupTotals>& units() const { return units_; }

  [[nodiscard]] std::vector<double> weight_sums(Workers& workers) const;

  /// The new groups have no matrix yet.
  void grow(const ExecutionSpace& space, Index groups);

  /// Adds each of the other's matrices to the group at its place. No place is listed twice.
  void add(Workers& workers, const NormalEquations& other, const std::vector<Index>& places);

  /// The same for the rows of some groups, summed `batch` at a time with `spare` matrices for partial sums.
  void add_rows(Workers& workers, Blocks& blocks, const Basis& basis, const GroupStatistics& statistics,
                const std::vector<Index>& groups, const std::vector<Index>& places, Index batch, Index spare);

  /// Copies the listed groups' matrices over those of `batch`, in its units.
  void copy_to(Workers& workers, const std::vector<Index>& groups, const NormalEquations& batch) const;

  void pack_into(const ExecutionSpace& space, Packer& packer) const;
  static NormalEquations unpack(const ExecutionSpace& space, int coefficients, Unpacker& unpacker);

 private:
  [[nodiscard]] Index entries() const { return Index{gram_side(coefficients_)} * gram_side(coefficients_); }

  int coefficients_;
  std::vector<bool> has_;
  Matrix<double> grams_;
  Array<GroupTotals> units_;
};

inline std::vector<GroupTotals> totals_of(const HostArray<GroupTotals>& all, const std::vector<Index>& groups) {
  std::vector<GroupTotals> listed(groups.size());
  std::ranges::transform(groups, listed.begin(), [&](Index group) { return all(group); });
  return listed;
}

}  // namespace tamarack::internal
