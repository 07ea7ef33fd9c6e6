#pragma once

#include "core/kokkos.hpp"

namespace tamarack::internal {

struct Tracker;

/// A Tracker's numbers for each of some groups. All have room for as many waiting rows.
struct AdaptiveStates {
  HostMatrix<double> values{};
  int inputs = 0;  ///< 1 and the terms; 0 for a model that does not adapt

  /// All zeros, as for groups with no fit.
  static AdaptiveStates blank(Index groups, int inputs, Index capacity);
  /// A group's numbers.
  static Index width_for(int inputs, Index capacity);

  [[nodiscard]] Index groups() const { return static_cast<Index>(values.extent(0)); }
  [[nodiscard]] Index width() const { return static_cast<Index>(values.extent(1)); }
  [[nodiscard]] Index capacity() const;
  [[nodiscard]] Tracker tracker(Index group, double* scratch = nullptr) const;

  /// A copy of some groups, with at least this much room.
  [[nodiscard]] AdaptiveStates part(Span span, Index least_capacity = 0) const;
  /// Itself, if it has that room.
  [[nodiscard]] AdaptiveStates with_capacity(Index least) const {
    return least > capacity() ? part({0, groups()}, least) : *this;
  }

  /// Overwrites the groups from `first` on.
  void put(Index first, const AdaptiveStates& others);

  /// Whether its rings are such that no Tracker would reach outside it.
  [[nodiscard]] bool is_sound() const;
};

}  // namespace tamarack::internal
