#pragma once

#include "terms/harmonics.hpp"

namespace tamarack::internal {

/// `c(x)`: one indicator per level, or harmonics of the levels laid on a circle.
///
/// With `own_levels`, the state lists a group's levels in rising order, and a level's column is its place in that list.
struct Category : Effect {
  static constexpr const char* name = "c";
  enum class Topology : std::uint8_t { nominal, ordinal, fourier };
  Topology topology = Topology::nominal;
  int difference = 1;
  int levels = 2;  ///< until the data are known
  /// One more column, the last, serves every new level. No training row has it, so it keeps its prior.
  bool takes_unseen = false;
  bool is_by = false;  ///< it gives each level a copy of a term, and adds no penalty to that term's
  int own_levels = 0;  ///< as in LevelsAndPeriod
  int listed_levels = 0;
  static constexpr double no_level = most_columns + 1;  ///< fills the rest of the list

  explicit Category(Declaration& term, bool as_by = false) : is_by(as_by) {
    if (!is_by) {
      topology = term.choice<Topology>("topo", {"nominal", "ordinal", "fourier"}).value_or(topology);
      difference = term.integer("p_order", 0, highest_difference).value_or(difference);
      takes_unseen = term.choice<int>("unseen", {"nan", "zero"}) == 1;
    }
    const bool is_nominal = topology == Topology::nominal;
    if (takes_unseen && !is_nominal)
      term.reject("unseen", "unseen='zero' needs topo='nominal', since a new level has no place among ordered ones");
    std::vector<std::string> stated = term.list("levels");
    const int most = term.integer("n_cat", 1, most_columns).value_or(0);
    if (most > 0 && std::ssize(stated) > most) term.reject("n_cat", "levels= lists more levels than n_cat");
    term.take_levels(is_nominal ? Input::Kind::level : Input::Kind::ordered_level, std::move(stated), most,
                     takes_unseen);
  }

  void bind(const LevelsAndPeriod& found) {
    levels = static_cast<int>(found.levels.size());
    own_levels = found.own_levels;
    listed_levels = found.listed_levels;
  }

  [[nodiscard]] constexpr Index state_size() const { return listed_levels; }
  /// The list comes from `find_own_levels`, since the size of the basis depends on it.
  void learn(const GroupSample& /*sample*/, double* state) const { std::fill_n(state, listed_levels, no_level); }
  [[nodiscard]] bool needs_rows(const GroupSample& /*sample*/) const { return false; }

  [[nodiscard]] KOKKOS_INLINE_FUNCTION int own_column(const double* state, double level) const {
    int place = 0;
    for (int length = own_levels; length > 1; length -= length / 2)
      place += state[place + length / 2] <= level ? length / 2 : 0;
    return state[place] == level ? place : own_levels;
  }

  [[nodiscard]] constexpr Shape shape() const {
    if (own_levels > 0) return {own_levels + 1, 1, 1};
    return topology == Topology::fourier ? Shape::dense(Index{2} * (levels / 2))
                                         : Shape{levels + (takes_unseen ? 1 : 0), 1, 1};
  }

  [[nodiscard]] constexpr double height() const { return topology == Topology::fourier ? 0 : 1; }

  [[nodiscard]] UnitPenalty penalty(const PenaltyContext& /*context*/) const {
    if (is_by) return no_penalty(static_cast<int>(shape().columns));
    if (topology == Topology::ordinal) return difference_penalty(levels, difference);
    return ridge_penalty(shape().columns, topology == Topology::fourier ? 2 : 1);
  }

  template <class T>
  KOKKOS_INLINE_FUNCTION void evaluate(const Worker& worker, const EffectTile<T>& tile) const {
    const T* level = tile.input(0);
    if (topology == Topology::fourier) {
      const double count = levels;
      evaluate_harmonics(worker, tile, levels / 2, [=](int row) { return level[row] / count; });
      return;
    }
    if (own_levels > 0)
      return worker.each(tile.rows,
                         [&](int row) { tile.start(0)[row] = own_column(tile.state, value_of(level[row])); });
    worker.lanes(tile.rows, [=](int row) { tile.start(0)[row] = static_cast<int>(value_of(level[row])); });
  }
};

}  // namespace tamarack::internal
