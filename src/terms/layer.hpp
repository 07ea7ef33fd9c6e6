#pragma once

#include "core/random.hpp"
#include "terms/effect.hpp"

namespace tamarack::internal {

enum class Activation : std::uint8_t { relu, tanh, cos };

/// One layer of a frozen random network. Its constants are the biases, and then the weights by neuron.
struct Layer {
  int neurons;
  int inputs;
  Activation activation;

  [[nodiscard]] constexpr Index constant_count() const { return Index{neurons} * (inputs + 1); }

  /// `stream` tells apart the layers of one seed.
  void draw(int seed, int stream, double weight_scale, std::vector<double>& constants) const {
    const RandomStream biases(seed, Index{2} * stream);
    const RandomStream weights(seed, Index{2} * stream + 1);
    for (Index i = 0; i < neurons; ++i) {
      constants.push_back(activation == Activation::cos ? 2 * pi * biases.uniform(i) : biases.normal(i));
    }
    for (Index i = 0; i < Index{neurons} * inputs; ++i) constants.push_back(weight_scale * weights.normal(i));
  }

  /// For a few inputs: values = factor · activation(weights · u + bias).
  template <class T>
  KOKKOS_INLINE_FUNCTION void evaluate(const Worker& worker, const EffectTile<T>& tile, double factor) const {
    worker.spread(neurons, tile.rows, [&](const auto& own, int neuron) {
      T* values = tile.value(neuron);
      const double* weights = tile.constants + neurons + Index{neuron} * inputs;
      own.lanes(tile.rows, [=, weight = weights[0]](int row) { values[row] = weight * tile.input(0)[row]; });
      for (int axis = 1; axis < inputs; ++axis) {
        own.lanes(tile.rows,
                  [=, weight = weights[axis]](int row) { values[row] = values[row] + weight * tile.input(axis)[row]; });
      }
      activate(own, tile.rows, values, tile.constants[neuron], factor);
    });
  }

  template <class Lanes, class T>
  KOKKOS_INLINE_FUNCTION void activate(const Lanes& worker, int rows, T* values, double bias, double factor) const {
    if (activation == Activation::relu) {
      worker.lanes(rows, [=](int row) { values[row] = factor * positive_part(values[row] + bias); });
    } else if (activation == Activation::tanh) {
      worker.lanes(rows, [=](int row) { values[row] = factor * hyperbolic_tangent(values[row] + bias); });
    } else {
      worker.lanes(rows, [=](int row) { values[row] = factor * sincos_turns(0.5 / pi * (values[row] + bias)).cosine; });
    }
  }
};

}  // namespace tamarack::internal
