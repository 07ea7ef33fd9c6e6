// ML-Poly (Gaillard, Stoltz and van Erven, 2014): weights for experts, from how much better each would have done.
#pragma once

#include "core/worker.hpp"

namespace tamarack::internal {

/// A view of `size(experts)` numbers, which start at 0. No scale of the errors changes its weights.
struct Mixture {
  double* values;
  int experts;

  static constexpr int size(int experts) { return 2 * experts + 1; }

  /// An expert that is not `awake(expert)` gets 0. If none is, the weights are NaN.
  template <class Awake>
  KOKKOS_INLINE_FUNCTION void find_weights(double* weights, const Awake& awake) const {
    const double* regrets = values;
    const double* squares = values + experts;
    const double largest = squares[experts] + 1e-300;
    Worker::inner(experts,
                  [=](int k) { weights[k] = awake(k) ? greater(0.0, regrets[k]) / (squares[k] + largest) : 0.0; });
    double total = 0;
    for (int k = 0; k < experts; ++k) total += weights[k];
    // While none has done better than the mixture, all weigh alike.
    for (int k = 0, is_even = total > 0 ? 0 : 1; is_even != 0 && k < experts; ++k)
      total += weights[k] = awake(k) ? 1 : 0;
    Worker::inner(experts, [=, factor = 1 / total](int k) { weights[k] *= factor; });
  }

  /// A row's `gains` are the mixture's error times its distance from each expert: by how much the loss would have
  /// fallen, to first order, on the way there. One that was not awake has 0.
  KOKKOS_INLINE_FUNCTION void learn(const double* gains) const {
    double* regrets = values;
    double* squares = values + experts;
    Worker::inner(experts, [=](int k) {
      regrets[k] += gains[k];
      squares[k] += gains[k] * gains[k];
    });
    double largest = squares[experts];
    for (int k = 0; k < experts; ++k) largest = greater(largest, gains[k] * gains[k]);
    squares[experts] = largest;
  }
};

}  // namespace tamarack::internal
