#pragma once

#include "design/layout.hpp"
#include "terms/kronecker.hpp"

namespace tamarack::internal {

using Nonzeros = NonzerosOf<double>;

/// Why a row has no design, in rising priority. Stored as doubles, to share SIMD lanes with the values.
struct Fault {
  static constexpr double none = 0;
  static constexpr double far_input = 1;  ///< only in predictions
  static constexpr double unseen_level = 2;
  static constexpr double missing_input = 3;
  static constexpr double infinite_input = 4;
};

/// A worker's memory for a few rows of Φ in compact form. It is the only part of Φ that ever exists.
struct Tile {
  Index stride;
  bool is_lean;
  double* inputs;
  double* faults;
  double* root_weights;
  double* offsets;
  double* linear;  ///< the predictor, less the offsets
  Nonzeros design;
  int* zeros;  ///< the starts of a dense effect

  // For evaluating one margin or term.
  double* coordinates;
  double* steps;
  Nonzeros factors[3];  // NOLINT(modernize-use-default-member-init): they come from the arena
  Dual* dual_coordinates;
  Dual* dual_values;
  Dual* temporaries;
  int* temporary_starts;

  KOKKOS_FUNCTION Tile(const TileShape& layout, Arena& arena)
      : stride(layout.stride()),
        is_lean(layout.is_lean),
        inputs(arena.take<double>(layout.inputs * stride)),
        faults(arena.take<double>(stride)),
        root_weights(arena.take<double>(stride)),
        offsets(arena.take<double>(stride)),
        linear(arena.take<double>(stride)),
        design(take(arena, layout.is_lean ? layout.lean_slots : layout.slots, layout.runs)),
        zeros(arena.take<int>(stride)),
        coordinates(arena.take<double>(layout.most_axes * stride)),
        steps(arena.take<double>(layout.most_axes * stride)),
        factors{take(arena, layout.most_factor, layout.most_factor),
                take(arena, layout.most_factor, layout.most_factor),
                take(arena, layout.most_factor, layout.most_factor)},
        dual_coordinates(arena.take<Dual>(layout.most_axes * stride)),
        dual_values(arena.take<Dual>(layout.most_sloped * stride)),
        temporaries(arena.take<Dual>(layout.most_temporaries * stride)),
        temporary_starts(arena.take<int>(layout.most_temporaries * stride)) {}

  [[nodiscard]] KOKKOS_INLINE_FUNCTION double* slot(int index) const { return design.values + index * stride; }
  [[nodiscard]] KOKKOS_INLINE_FUNCTION int* run(int index) const { return design.starts + index * stride; }

  [[nodiscard]] KOKKOS_INLINE_FUNCTION bool omits_values(const TermLayout& term) const {
    return is_lean && term.height != 0;
  }

  [[nodiscard]] KOKKOS_INLINE_FUNCTION Nonzeros of(const TermLayout& term) const {
    return {omits_values(term) ? nullptr : slot(term.slot), term.shape.is_dense() ? zeros : run(term.run)};
  }

  /// Calls `visit(column, value)` for each non-zero of one row of a tile that is not lean.
  template <class Visitor>
  KOKKOS_INLINE_FUNCTION void for_nonzeros(const Layout& layout, int row, const Visitor& visit) const {
    visit(0, slot(0)[row]);
    for (int t = 0; t < layout.term_count(); ++t) {
      const TermLayout& term = layout.terms(t);
      for (Index i = 0; i < term.shape.nonzeros(); ++i) {
        const int start = term.shape.is_dense() ? 0 : run(term.run)[i / term.shape.width * stride + row];
        visit(term.column + start + i % term.shape.width, slot(term.slot)[i * stride + row]);
      }
    }
  }

 private:
  KOKKOS_FUNCTION Nonzeros take(Arena& arena, int values, int starts) const {
    return {arena.take<double>(values * stride), arena.take<int>(starts * stride)};
  }
};

/// What a group's basis depends on.
struct GroupFrame {
  const double* ranges;
  const double* state;
};

}  // namespace tamarack::internal
