#include "passes/residual.hpp"

#include "design/design.hpp"
#include "design/tile_products.hpp"

namespace tamarack::internal {
namespace {

struct ResidualTask {
  Design design;
  Array<Segment> segments;
  Matrix<double> vectors;
  Matrix<double> products;
  Array<double> largest_errors;
  Array<double> by_row;
  Index first_position;

  struct Scratch {
    Tile tile;
    double* errors;
  };

  KOKKOS_FUNCTION Scratch scratch(Arena& arena) const {
    return {Tile(design.layout, arena), arena.take<double>(design.layout.stride())};
  }

  KOKKOS_FUNCTION void operator()(const Worker& worker, const Scratch& scratch, Index item) const {
    const Segment segment = segments(item);
    const Layout& layout = design.layout;
    const double* vector = row_of(vectors, segment.member);
    double* product = row_of(products, segment.output);
    double* errors = scratch.errors;
    const double* roots = scratch.tile.root_weights;
    const double* y = scratch.tile.slot(layout.target_slot());
    const int size = layout.size;
    if (!segment.adds) worker.lanes(static_cast<int>(products.extent(1)), [=](int i) { product[i] = 0; });
    double largest = 0;
    design.for_tiles(segment, [&](Index first, int count) {
      const int rows = round_up(count, lane_count);
      design.load_training(worker, scratch.tile, segment.group, first, count);
      find_linear_predictor(worker, layout, scratch.tile, rows, vector, errors);
      double* carried = by_row.size() > 0 ? by_row.data() + (first - first_position) : nullptr;
      if (carried != nullptr) worker.lanes(count, [=](int row) { errors[row] += carried[row]; });
      worker.lanes(rows, [=](int row) { errors[row] = roots[row] * (vector[size] * y[row] - errors[row]); });

      const double squares = worker.sum(rows, [=](int row) { return errors[row] * errors[row]; });
      worker.once([=] { product[size] += squares; });
      largest = greater(largest, worker.max(rows, [=](int row) { return math::fabs(errors[row]); }));
      worker.lanes(rows, [=](int row) { errors[row] *= roots[row]; });
      if (carried != nullptr) worker.lanes(count, [=](int row) { carried[row] = errors[row]; });
      add_moments(worker, layout, scratch.tile, rows, errors, product);
    });
    worker.once([&] { largest_errors(item) = largest; });
  }
};

}  // namespace

double residual_products(Workers& workers, const Design& design, const Segments& segments,
                         const Matrix<double>& vectors, const Matrix<double>& products, const Array<double>& by_row) {
  const auto largest = allocate<Array<double>>("largest_errors", segments.size());
  workers.run(
      "residual", segments.size(),
      ResidualTask{design.lean(), segments.on_device(), vectors, products, largest, by_row, segments.first_position()});
  segments.add_extras(workers, products);
  const auto found = on_host(workers.space(), largest);
  return found.size() == 0 ? 0 : *std::max_element(found.data(), found.data() + found.size());
}

}  // namespace tamarack::internal
