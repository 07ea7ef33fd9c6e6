#pragma once

#include <vector>

#include "core/index.hpp"

namespace tamarack {

/// A penalty matrix as a diagonal, or as a sparse root R with P = RᵀR. The root keeps the small eigenvalues, which
/// forming P would round away.
struct UnitPenalty {
  struct Entry {
    int column;
    double value;
  };

  int size = 0;
  bool is_diagonal = true;
  std::vector<double> diagonal{};
  std::vector<std::vector<Entry>> root{};
  int null_dimension = 0;  ///< of a root, where it is known exactly

  /// P, row-major.
  [[nodiscard]] std::vector<double> dense() const;
};

template <class Weight>
UnitPenalty diagonal_penalty(Index size, const Weight& weight) {
  UnitPenalty penalty{static_cast<int>(size)};
  for (int column = 0; column < size; ++column) penalty.diagonal.push_back(weight(column));
  return penalty;
}

inline UnitPenalty ridge_penalty(Index size, double weight = 1) {
  return diagonal_penalty(size, [=](int) { return weight; });
}

/// ΔᵀΔ, for differences of the given order between neighbouring coefficients.
UnitPenalty difference_penalty(Index size, int order);

inline constexpr int highest_difference = 8;

}  // namespace tamarack
