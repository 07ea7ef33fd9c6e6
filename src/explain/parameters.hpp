// Which terms have parameters that people read, what those are called, and where to probe for them.
#pragma once

#include "explain/probes.hpp"

namespace tamarack::internal {

/// Of a term whose margins are lines, categories and at most one cycle, each of its own variable.
struct TermParameters {
  /// Where a harmonic is probed, in turns: there it is a, (a + b)/√2 and b, for a·cos + b·sin.
  static constexpr std::array<double, 3> phases{0, 0.125, 0.25};

  /// None for any other term.
  static std::optional<TermParameters> of(const Model& model, Index term);

  /// The combinations of its levels.
  [[nodiscard]] Index cells() const { return probes.size() / std::max<Index>(1, std::ssize(phases) * harmonics); }

  /// Each cell has an amplitude and a peak for each harmonic, or else one slope or effect.
  [[nodiscard]] Index per_cell() const { return std::max<Index>(1, 2 * harmonics); }
  [[nodiscard]] Index size() const { return cells() * per_cell(); }
  [[nodiscard]] bool is_peak(Index parameter) const { return harmonics > 0 && parameter % 2 == 1; }

  /// Such as "slope", "mon" or "amplitude_1:mon".
  [[nodiscard]] std::string name(const Basis& basis, Index parameter) const;

  /// What turns a probe into a slope, for a group. NaN where a line's or the cycle's input is constant.
  [[nodiscard]] double scale(const double* ranges) const;

  Probes probes;            ///< the cycle's sweep is the last
  std::vector<Axis> lines;  ///< each is probed where its u is 1, or a multiplier where it is 1 itself
  double step = 1;          ///< the product of the lengths that their slopes are given per
  std::string units;

  Index harmonics = 0;
  double period = missing;
  double cycle_start = 0;
  std::string peak_units;
};

}  // namespace tamarack::internal
