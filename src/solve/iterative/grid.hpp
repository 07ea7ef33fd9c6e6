#pragma once

#include <optional>
#include <vector>

#include "terms/basis.hpp"

namespace tamarack::internal {

struct GridAxis {
  int size;
  int width;       ///< of a row's non-zeros
  int reach;       ///< how far apart two coupled coefficients can be
  int margin;      ///< within the term
  int null_count;  ///< how many polynomials its penalty leaves free, or nearly
  bool can_coarsen;
};

/// The coefficients of a term that couples only neighbours, as splines, categories and their tensors do. The last axis
/// varies fastest.
struct Grid {
  std::vector<GridAxis> axes;

  [[nodiscard]] Index nodes() const;
  /// Coupled nodes per node.
  [[nodiscard]] Index stencil_size() const;

  /// Each axis's step in the numbering that has the narrowest band.
  [[nodiscard]] std::vector<Index> band_strides() const;
  [[nodiscard]] Index bandwidth() const;
  [[nodiscard]] double band_flops() const;
  [[nodiscard]] double band_bytes() const;
  [[nodiscard]] double stencil_bytes() const;
};

/// None if the term has no such structure.
std::optional<Grid> grid_of(const Basis& basis, Index term);

}  // namespace tamarack::internal
