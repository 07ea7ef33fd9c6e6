// From a tile's observed rows to the weighted least-squares problem of one step of IRLS.
#pragma once

#include "design/iterate.hpp"
#include "design/tile_products.hpp"
#include "families/registry.hpp"

namespace tamarack::internal {

struct WorkingRows {
  const Worker& worker;
  const Layout& layout;
  const Tile& tile;
  Iterate iterate;
  int rows;  ///< padded to whole lanes

  /// Replaces the tile's y and the roots of its weights. `uses_expected` makes the residuals Pearson's.
  KOKKOS_FUNCTION void replace(double scale, bool uses_expected) const {
    if (!iterate.is_first()) find_linear_predictor(worker, layout, tile, rows, iterate.coefficients(), tile.linear);
    const bool is_plain = iterate.is_first() && layout.family.link == Link::identity;
    Families::visit(is_plain ? Family() : layout.family, [&](const auto& family) {
      if (iterate.is_first()) start(family.first_share(iterate.first_mean()));
      replace_for(family, 1 / scale, uses_expected || iterate.is_first());
    });
  }

  KOKKOS_FUNCTION void start(double share) const {
    worker.lanes(rows, [=, y = tile.slot(layout.target_slot()), linear = tile.linear, offsets = tile.offsets,
                        link = layout.family.link, mean = iterate.first_mean()](int row) {
      linear[row] = link_of(link, mean + share * (y[row] - mean)) - offsets[row];
    });
  }

  template <class Own>
  KOKKOS_FUNCTION void replace_for(const Own family, double factor, bool uses_expected) const {
    double* y = tile.slot(layout.target_slot());
    double* roots = tile.root_weights;
    const double* linear = tile.linear;
    const double* offsets = tile.offsets;
    const Nuisance nuisance{iterate.dispersion(), iterate.caution()};
    worker.lanes(rows, [=, centre = iterate.centre(), least = iterate.least_weight()](int row) TAMARACK_INLINED {
      const Slopes slopes = family.slopes(y[row], linear[row] + offsets[row], nuisance);
      const double weight = greater(least, uses_expected ? slopes.expected : slopes.weight);
      const double working = (linear[row] - centre + slopes.score / weight) * factor;
      y[row] = roots[row] > 0 ? working : 0.0;
      roots[row] *= math::sqrt(weight);
    });
  }
};

}  // namespace tamarack::internal
