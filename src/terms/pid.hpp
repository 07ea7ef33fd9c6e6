#pragma once

#include "terms/effect.hpp"

namespace tamarack::internal {

/// `pid(x)`: u, its recent mean, and its last change. The history comes in as two more inputs, on x's scale.
struct Pid : Effect {
  static constexpr const char* name = "pid";
  double change_weight;

  explicit Pid(Declaration& term) : change_weight(term.number("d_pen", 0, 1e30).value_or(10)) {
    term.take_number();
    const int window = term.integer("w", 1, most_columns).value_or(7);
    term.take_history(Input::Kind::recent_mean, window);
    term.take_history(Input::Kind::previous, term.rules == 1 ? 2 : window);
  }

  [[nodiscard]] constexpr Shape shape() const { return Shape::dense(3); }

  [[nodiscard]] UnitPenalty penalty(const PenaltyContext& /*context*/) const {
    return diagonal_penalty(3, [&](int column) { return column == 2 ? change_weight : 1; });
  }

  template <class T>
  KOKKOS_INLINE_FUNCTION void evaluate(const Worker& worker, const EffectTile<T>& tile) const {
    worker.lanes(tile.rows, [=](int row) {
      tile.value(0)[row] = tile.input(0)[row];
      tile.value(1)[row] = tile.input(1)[row];
      tile.value(2)[row] = tile.input(0)[row] - tile.input(2)[row];
    });
  }
};

}  // namespace tamarack::internal
