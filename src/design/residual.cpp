#include "design/residual.hpp"

#include "design/design.hpp"

namespace tamarack {
namespace {

struct ResidualTask {
  Design design;
  Array<Segment> segments;
  Matrix<double> vectors;
  Matrix<double> products;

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
    const double* intercept = scratch.tile.slot(0);
    const double* y = scratch.tile.slot(layout.target_slot());
    const int size = layout.size;
    worker.lanes(static_cast<int>(products.extent(1)), [=](int i) { product[i] = 0; });
    design.for_tiles(segment, [&](Index first, int count) {
      const int rows = round_up(count, lane_count);
      design.load_weighted(worker, scratch.tile, segment.group, first, count);
      worker.lanes(rows, [=](int row) { errors[row] = vector[0] * intercept[row]; });
      for (int i = 0; i < layout.term_count(); ++i) {
        add_term_values(worker, scratch.tile, layout.terms(i), rows, vector, errors);
      }
      worker.lanes(rows, [=](int row) { errors[row] = vector[size] * y[row] - errors[row]; });
      for (int i = 0; i < layout.term_count(); ++i) {
        add_term_moments(worker, scratch.tile, layout.terms(i), rows, errors, product);
      }
      const double total = worker.sum(rows, [=](int row) { return intercept[row] * errors[row]; });
      const double squares = worker.sum(rows, [=](int row) { return errors[row] * errors[row]; });
      worker.once([=] {
        product[0] += total;
        product[size] += squares;
      });
    });
  }
};

}  // namespace

void residual_products(Workers& workers, const Design& design, const Segments& segments, const Matrix<double>& vectors,
                       const Matrix<double>& products) {
  workers.run("residual", segments.size(), ResidualTask{design, segments.on_device(), vectors, products});
  segments.add_extras(workers, products);
}

}  // namespace tamarack
