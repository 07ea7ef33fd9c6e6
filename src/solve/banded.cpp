#include "solve/banded.hpp"

#include "core/lapack.hpp"

namespace tamarack::internal {

BandedFactor::BandedFactor(const Stencil& stencil, double data_level)
    : place_of_(box_offsets(node_box(stencil.grid()), stencil.grid().band_strides())),
      bandwidth_(static_cast<int>(stencil.grid().bandwidth())),
      band_(allocate<HostMatrix<double>>("band", stencil.nodes(), bandwidth_ + 1)) {
  const std::vector<Index> offsets = box_offsets(neighbour_box(stencil.grid()), stencil.grid().band_strides());
  for (const double shift : {4e-15, 1e-13, 1e-11, 1e-8}) {
    for_host_parts("fill_band", stencil.nodes(), [&](int /*part*/, Span nodes) {
      for (Index node = nodes.begin; node < nodes.end; ++node) {
        double* column = row_of(band_, place_of_[node]);
        std::fill_n(column, bandwidth_ + 1, 0);
        for (Index entry = 0; entry < stencil.width(); ++entry) {
          if (offsets[entry] >= 0 && offsets[entry] <= bandwidth_) column[offsets[entry]] += stencil.row(node)[entry];
        }
        column[0] += shift * (column[0] + data_level);
      }
    });
    if (lapack::factor_banded(static_cast<int>(stencil.nodes()), bandwidth_, band_.data())) return;
  }
  band_(0, 0) = missing;
}

void BandedFactor::solve(double* vector) const {
  Vector ordered(place_of_.size());
  for (std::size_t node = 0; node < ordered.size(); ++node) ordered[place_of_[node]] = vector[node];
  lapack::solve_banded(static_cast<int>(ordered.size()), bandwidth_, band_.data(), ordered.data());
  for (std::size_t node = 0; node < ordered.size(); ++node) vector[node] = ordered[place_of_[node]];
}

}  // namespace tamarack::internal
