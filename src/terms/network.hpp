#pragma once

#include "core/dense.hpp"
#include "terms/layer.hpp"

namespace tamarack::internal {

/// `n(x)`: the last layer of a frozen random network, over √n_neurons.
struct Network : Effect {
  static constexpr const char* name = "n";
  Layer first;
  int layers;
  int seed;

  explicit Network(Declaration& term)
      : first{term.integer("n_neurons", 1, most_columns).value_or(500), term.take_numbers(),
              term.choice<Activation>("act", {"relu", "tanh", "cos"}).value_or(Activation::relu)},
        layers(term.integer("n_hidden_layers", 1, 100).value_or(1)),
        seed(term.seed()) {
    term.extrapolation = Extrapolation::linear;
    term.limit_draws("n_neurons", first.constant_count() + (layers - 1) * later().constant_count());
  }

  [[nodiscard]] constexpr Layer later() const { return {first.neurons, first.neurons, first.activation}; }
  [[nodiscard]] constexpr Shape shape() const { return Shape::dense(first.neurons); }
  [[nodiscard]] constexpr int temporaries() const { return layers > 1 ? first.neurons : 0; }
  [[nodiscard]] UnitPenalty penalty(const PenaltyContext& /*context*/) const { return ridge_penalty(first.neurons); }

  [[nodiscard]] std::vector<double> constants() const {
    std::vector<double> drawn;
    first.draw(seed, 0, 1, drawn);
    for (int layer = 1; layer < layers; ++layer) later().draw(seed, layer, 1 / std::sqrt(first.neurons), drawn);
    return drawn;
  }

  template <class T>
  KOKKOS_INLINE_FUNCTION void evaluate(const Worker& worker, const EffectTile<T>& tile) const {
    constexpr int doubles = std::is_same_v<T, Dual> ? 2 : 1;  // the weights act on values and slopes alike
    const int neurons = first.neurons;
    const double last_factor = 1 / math::sqrt(static_cast<double>(neurons));
    // Layers alternate between two buffers, so that the last lands in the tile's values.
    EffectTile<T> current = tile;
    current.values = layers % 2 == 1 ? tile.values : tile.temporaries;
    first.evaluate(worker, current, layers == 1 ? last_factor : 1);
    for (int layer = 1; layer < layers; ++layer) {
      const double* biases = tile.constants + first.constant_count() + (layer - 1) * later().constant_count();
      T* next = current.values == tile.values ? tile.temporaries : tile.values;
      const int stride = static_cast<int>(doubles * tile.stride);
      multiply(worker, {biases + neurons, neurons, neurons, neurons},
               {reinterpret_cast<double*>(current.values), neurons, doubles * tile.rows, stride},
               reinterpret_cast<double*>(next), stride);
      current.values = next;
      worker.spread(neurons, tile.rows, [&](const auto& own, int neuron) {
        first.activate(own, tile.rows, current.value(neuron), biases[neuron], layer + 1 == layers ? last_factor : 1);
      });
    }
  }
};

}  // namespace tamarack::internal
