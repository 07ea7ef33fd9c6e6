#pragma once

#include "terms/effect.hpp"

namespace tamarack::internal {

/// `w(x)`: Ricker wavelets on a grid of scales and locations, the locations varying fastest.
struct Wavelet : Effect {
  static constexpr const char* name = "w";
  int scales;
  int locations;

  explicit Wavelet(Declaration& term)
      : scales(term.integer("n_scales", 1, 40).value_or(5)),
        locations(term.integer("n_locations", 1, most_columns).value_or(20)) {
    term.take_number();
  }

  [[nodiscard]] constexpr Shape shape() const { return Shape::dense(Index{scales} * locations); }

  [[nodiscard]] UnitPenalty penalty(const PenaltyContext& /*context*/) const {
    return diagonal_penalty(shape().columns, [&](int i) { return std::ldexp(1.0, 2 * (i / locations)); });
  }

  template <class T>
  KOKKOS_INLINE_FUNCTION void evaluate(const Worker& worker, const EffectTile<T>& tile) const {
    const double spacing = locations > 1 ? 2.0 / (locations - 1) : 0;
    const double first = locations > 1 ? -1 : 0;
    double sharpness = 1 / 0.4;
    for (int scale = 0; scale < scales; ++scale, sharpness *= 2) {
      T* values = tile.value(scale * locations);
      worker.grid(locations, tile.rows, [=, height = math::sqrt(sharpness)](int j, int row) {
        const T z = sharpness * (tile.input(0)[row] - (first + j * spacing));
        values[j * tile.stride + row] = height * (1.0 - z * z) * decay(0.5 * z * z);
      });
    }
  }
};

}  // namespace tamarack::internal
