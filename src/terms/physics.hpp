#pragma once

#include "terms/bspline.hpp"
#include "terms/harmonics.hpp"
#include "terms/kronecker.hpp"
#include "terms/layer.hpp"

namespace tamarack::internal {

/// `phys(x)`: a basis whose penalty is the mean square of a linear differential operator, in the inputs' own units.
/// With several inputs, the basis is the tensor product of one per input.
struct Physics : Effect {
  static constexpr const char* name = "phys";
  static constexpr int most_inputs = 3;
  static constexpr int most_derivatives = 20;
  enum class Family : std::uint8_t { spline, fourier, neural };

  struct Derivative {
    double weight;
    std::uint8_t orders[most_inputs];
  };

  int dimensions;
  Family family;
  int count = 0;  ///< per input: intervals, harmonics or neurons
  int degree = 3;
  Activation activation = Activation::tanh;
  int seed = 0;
  int derivative_count = 0;
  Derivative derivatives[most_derivatives]{};

  explicit Physics(Declaration& term);

  [[nodiscard]] constexpr Layer layer() const { return {count, 1, activation}; }

  [[nodiscard]] constexpr Shape factor_shape() const {
    if (family == Family::spline) return {count + degree, 1, degree + 1};
    return Shape::dense(family == Family::fourier ? 2 * count : count);
  }

  /// Of the product of the first `factors` inputs.
  [[nodiscard]] constexpr Shape product_shape(int factors) const {
    Shape shape = factor_shape();
    for (int i = 1; i < factors; ++i) shape = kronecker(shape, factor_shape());
    return shape;
  }

  [[nodiscard]] constexpr Shape shape() const { return product_shape(dimensions); }
  [[nodiscard]] constexpr bool penalty_varies() const { return true; }

  /// Two factors, and with three inputs the product of two.
  [[nodiscard]] constexpr int temporaries() const {
    if (dimensions == 1) return 0;
    return static_cast<int>(2 * factor_shape().nonzeros() + (dimensions > 2 ? product_shape(2).nonzeros() : 0));
  }

  [[nodiscard]] std::vector<double> constants() const;
  [[nodiscard]] UnitPenalty penalty(const PenaltyContext& context) const;

  template <class T>
  KOKKOS_INLINE_FUNCTION void evaluate(const Worker& worker, const EffectTile<T>& tile) const {
    const NonzerosOf<T> result{tile.values, tile.starts};
    const auto spare = [&](int index) {
      const Index first = index * factor_shape().nonzeros() * tile.stride;
      return NonzerosOf<T>{tile.temporaries + first, tile.temporary_starts + first};
    };
    NonzerosOf<T> product = dimensions == 1 ? result : spare(0);
    evaluate_factor(worker, tile, 0, product);
    for (int axis = 1; axis < dimensions; ++axis) {
      const NonzerosOf<T> next = axis + 1 == dimensions ? result : spare(2);
      evaluate_factor(worker, tile, axis, spare(1));
      multiply_rows(worker, tile.rows, tile.stride, product, product_shape(axis), spare(1), factor_shape(), next);
      product = next;
    }
  }

 private:
  void read_operator(Declaration& term);

  template <class T>
  KOKKOS_INLINE_FUNCTION void evaluate_factor(const Worker& worker, EffectTile<T> tile, int axis,
                                              NonzerosOf<T> out) const {
    const T* u = tile.input(axis);
    if (family == Family::spline) {
      return evaluate_bsplines(worker, tile.rows, count, degree, u, out.values, tile.stride, out.starts);
    }
    worker.lanes(tile.rows, [=](int row) { out.starts[row] = 0; });
    tile.inputs = u;
    tile.values = out.values;
    if (family == Family::fourier)
      return evaluate_harmonics(worker, tile, count, [=](int row) { return 0.25 * u[row]; });
    tile.constants += axis * layer().constant_count();
    layer().evaluate(worker, tile, 1 / math::sqrt(static_cast<double>(count)));
  }
};

}  // namespace tamarack::internal
