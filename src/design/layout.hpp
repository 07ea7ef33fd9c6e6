#pragma once

#include "terms/basis.hpp"

namespace tamarack::internal {

struct MarginLayout {
  Margin margin;
  Shape shape;
  Index constants = 0;
  Index state = 0;
  double height = 0;  ///< see Effect::height
  PenaltyBlock penalty{};
};

struct TermLayout {
  int first_margin = 0;
  int margins = 0;
  int first_axis = 0;
  int axes = 0;
  Shape shape;
  int column = 0;     ///< its first coefficient
  int slot = 0;       ///< its first non-zero in a tile
  int run = 0;        ///< its first run in a tile, unless it is dense
  double height = 0;  ///< if it is not 0, all the term's non-zeros have this value
};

/// The sizes of a Basis's tiles.
///
/// A tile has one slot per non-zero of a row. The dense ones come first and together, as a panel for BLAS: the
/// intercept, the dense terms, and one for the target.
struct TileShape {
  TileShape() = default;
  explicit TileShape(const Basis& basis);

  int size = 1;  ///< D
  int inputs = 0;
  int dense_slots = 0;
  int slots = 0;
  int runs = 0;
  int tile_rows = 0;

  // A lean tile has no slots for indicators, which come last.
  bool is_lean = false;
  int lean_slots = 0;
  int lean_tile_rows = 0;

  // The most that any one margin or term needs.
  int most_axes = 0;
  int most_temporaries = 0;
  int most_sloped = 0;  ///< non-zeros of a margin that extrapolates along its slope
  int most_factor = 0;  ///< non-zeros of a tensor's margin, or of the product of all but its last

  void make_lean() {
    is_lean = true;
    tile_rows = lean_tile_rows;
  }

  /// Sets the numbers of slots, runs and rows, once `most_temporaries` is known.
  void count_slots(const std::vector<TermLayout>& terms, int pinned = -1);

  [[nodiscard]] KOKKOS_INLINE_FUNCTION int target_slot() const { return dense_slots - 1; }

  /// The padding keeps a tile's slots out of each other's cache sets, and its starts on whole cache lines.
  [[nodiscard]] KOKKOS_INLINE_FUNCTION Index stride() const { return tile_rows + 2 * lane_count; }
};

/// A Basis as kernels read it, with the place of each term's non-zeros in a tile.
struct Layout : TileShape {
  Layout() = default;
  Layout(const ExecutionSpace& space, const Basis& basis);

  Array<Axis> axes;
  Array<MarginLayout> margins;
  Array<TermLayout> terms;
  Array<double> constants;
  Array<int> offsets;  ///< as in Formula
  Family family;
  std::uint64_t unread_inputs = 0;  ///< a bit for each that no term needs, in a layout with only some terms

  [[nodiscard]] KOKKOS_INLINE_FUNCTION int term_count() const { return static_cast<int>(terms.size()); }
};

/// The bytes of one worker's Tile, lean or not.
double tile_memory(const Basis& basis);

/// Gives each term its slot and its run. The `pinned` one, if any, has its slots among the dense ones.
void place_terms(std::vector<TermLayout>& terms, int pinned = -1);

/// The terms of `Layout`, on the host.
std::vector<TermLayout> lay_out_terms(const Basis& basis);

}  // namespace tamarack::internal
