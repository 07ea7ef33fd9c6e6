#include "solve/iterative/banded.hpp"

#include "core/lapack.hpp"

namespace tamarack::internal {
namespace {

HostMatrix<double> factor_band(const Stencil& stencil, const std::vector<Index>& place_of, double data_level) {
  const auto bandwidth = static_cast<int>(stencil.grid().bandwidth());
  auto band = allocate<HostMatrix<double>>("band", stencil.nodes(), bandwidth + 1);
  const std::vector<Index> offsets = box_offsets(neighbour_box(stencil.grid()), stencil.grid().band_strides());
  for (const double shift : {4e-15, 1e-13, 1e-11, 1e-8}) {
    for_host_parts("fill_band", stencil.nodes(), [&](int /*part*/, Span nodes) {
      for (Index node = nodes.begin; node < nodes.end; ++node) {
        double* column = row_of(band, place_of[node]);
        std::fill_n(column, bandwidth + 1, 0);
        for (Index entry = 0; entry < stencil.width(); ++entry) {
          if (offsets[entry] >= 0 && offsets[entry] <= bandwidth) column[offsets[entry]] += stencil.row(node)[entry];
        }
        column[0] += shift * (column[0] + data_level);
      }
    });
    if (lapack::factor_banded(static_cast<int>(stencil.nodes()), bandwidth, band.data())) return band;
  }
  band(0, 0) = missing;
  return band;
}

/// Solves L·Lᵀ·x = b in place. Each step needs the one before, so it takes one worker.
struct SubstitutionTask : WithoutScratch {
  Matrix<double> band;
  double* vector;

  KOKKOS_FUNCTION void operator()(const Worker& worker, Scratch /*scratch*/, Index /*item*/) const {
    const auto size = static_cast<Index>(band.extent(0));
    const auto below = [&](Index node) { return static_cast<int>(lesser<Index>(band.extent(1), size - node) - 1); };
    for (Index node = 0; node < size; ++node) {
      const double* column = row_of(band, node);
      double* x = vector + node;
      worker.lanes(below(node), [=, solved = x[0] / column[0]](int i) { x[i + 1] -= column[i + 1] * solved; });
    }
    for (Index node = size - 1; node >= 0; --node) {
      const double* column = row_of(band, node);
      double* x = vector + node;
      const double known = worker.sum(below(node), [=](int i) { return column[i + 1] * x[i + 1]; });
      worker.once([=] { x[0] = (x[0] / column[0] - known) / column[0]; });
    }
  }
};

}  // namespace

BandedFactor::BandedFactor(const ExecutionSpace& space, const Stencil& stencil, double data_level)
    : ordered_(allocate<DeviceVector>("band_vector", stencil.nodes())) {
  const std::vector<Index> place_of = box_offsets(node_box(stencil.grid()), stencil.grid().band_strides());
  place_of_ = upload(space, "band_places", place_of);
  band_ = on_device(space, factor_band(stencil, place_of, data_level));
}

// NOLINTNEXTLINE(readability-non-const-parameter): a kernel writes it
void BandedFactor::solve(Workers& workers, const double* right, double* result) const {
  const auto size = static_cast<Index>(ordered_.size());
  const Index* place_of = place_of_.data();
  double* ordered = ordered_.data();
  for_entries(workers, "order_for_band", size, KOKKOS_LAMBDA(Index node) { ordered[place_of[node]] = right[node]; });
  workers.run("solve_band", 1, SubstitutionTask{{}, band_, ordered});
  for_entries(workers, "order_from_band", size, KOKKOS_LAMBDA(Index node) { result[node] = ordered[place_of[node]]; });
}

}  // namespace tamarack::internal
