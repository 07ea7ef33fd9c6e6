#pragma once

#include "terms/effect.hpp"

namespace tamarack::internal {

/// Writes cos(j·a) for j = 1..count and then sin(j·a), where `turns(row)` is a/2π.
/// Each harmonic is the one before turned by the first, so the error grows only in proportion to j.
template <class T, class Turns>
KOKKOS_INLINE_FUNCTION void evaluate_harmonics(const Worker& worker, const EffectTile<T>& tile, int count,
                                               const Turns& turns) {
  if (count == 0) return;
  T* cosines = tile.value(0);
  T* sines = tile.value(count);
  worker.lanes(tile.rows, [=](int row) {
    const SineCosine<T> first = sincos_turns(turns(row));
    cosines[row] = first.cosine;
    sines[row] = first.sine;
  });
  for (int j = 1; j < count; ++j) {
    const Index here = j * tile.stride;
    const Index before = here - tile.stride;
    worker.lanes(tile.rows, [=](int row) {
      const T cosine = cosines[before + row];
      const T sine = sines[before + row];
      cosines[here + row] = cosine * cosines[row] - sine * sines[row];
      sines[here + row] = sine * cosines[row] + cosine * sines[row];
    });
  }
}

/// 1 + j^2s, the weight of the j-th harmonic or degree.
inline double sobolev_weight(int j, double smoothness) { return 1 + std::pow(j, 2 * smoothness); }

inline double read_smoothness(Declaration& term, double fallback) {
  return term.number("s", -10, 10).value_or(fallback);
}

}  // namespace tamarack::internal
