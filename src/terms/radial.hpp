#pragma once

#include "terms/effect.hpp"
#include "terms/matern.hpp"

namespace tamarack::internal {

/// `rbf(x)`: a Gaussian or Matérn kernel around some of the group's own points.
/// Its state is the number of centres, γ, and then each centre's u. Columns past that number are zero.
struct Radial : Effect {
  static constexpr const char* name = "rbf";
  enum State : std::uint8_t { found_at, gamma_at, centres_at };
  int dimensions;
  int centres;
  double gamma;
  double order;  ///< ν; NaN for the Gaussian
  int seed;

  explicit Radial(Declaration& term)
      : dimensions(term.take_numbers()),
        centres(term.integer("n_centers", 1, 20'000).value_or(50)),
        gamma(term.positive("gamma").value_or(missing)),
        order(term.positive("nu").value_or(missing)),
        seed(term.seed()) {}

  [[nodiscard]] constexpr Shape shape() const { return Shape::dense(centres); }
  [[nodiscard]] constexpr Index state_size() const { return centres_at + Index{centres} * dimensions; }
  [[nodiscard]] UnitPenalty penalty(const PenaltyContext& /*context*/) const { return ridge_penalty(centres); }

  [[nodiscard]] KOKKOS_INLINE_FUNCTION bool is_tabulated() const {
    return !is_missing(order) && order != 0.5 && order != 1.5 && order != 2.5;
  }

  [[nodiscard]] std::vector<double> constants() const {
    return is_tabulated() ? MaternTable::build(order) : std::vector<double>();
  }

  void learn(const GroupSample& sample, double* state) const;
  void thin(GroupSample& sample) const;
  [[nodiscard]] std::vector<Index> choose_centres(const GroupSample& sample) const;

  template <class T>
  KOKKOS_INLINE_FUNCTION void evaluate(const Worker& worker, const EffectTile<T>& tile) const {
    worker.spread(centres, tile.rows, [&](const auto& own, int centre) {
      T* values = tile.value(centre);
      if (centre >= tile.state[found_at]) return own.lanes(tile.rows, [=](int row) { values[row] = 0.0; });
      const double* place = tile.state + centres_at + centre * dimensions;
      own.lanes(tile.rows,
                [=, u = tile.input(0), at = place[0]](int row) { values[row] = (u[row] - at) * (u[row] - at); });
      for (int axis = 1; axis < dimensions; ++axis) {
        own.lanes(tile.rows, [=, u = tile.input(axis), at = place[axis]](int row) {
          values[row] = values[row] + (u[row] - at) * (u[row] - at);
        });
      }
      apply_kernel(own, tile, values);
    });
  }

 private:
  /// From squared distances to the kernel's values.
  template <class Lanes, class T>
  KOKKOS_INLINE_FUNCTION void apply_kernel(const Lanes& worker, const EffectTile<T>& tile, T* values) const {
    const double rate = tile.state[gamma_at];
    if (is_missing(order)) {
      worker.lanes(tile.rows, [=](int row) { values[row] = decay(rate * values[row]); });
    } else if (is_tabulated()) {
      worker.each(tile.rows, [=](int row) { values[row] = MaternTable::evaluate(tile.constants, rate * values[row]); });
    } else {
      const double linear = order > 1 ? 1 : 0;
      const double quadratic = order > 2 ? 1.0 / 3 : 0;
      worker.lanes(tile.rows, [=, factor = 2 * order * rate](int row) {
        const T s = root(factor * values[row]);
        values[row] = (1.0 + s * (linear + quadratic * s)) * decay(s);
      });
    }
  }
};

}  // namespace tamarack::internal
