#include "passes/serial_sums.hpp"

#include "design/design.hpp"
#include "design/tile_products.hpp"

namespace tamarack::internal {
namespace {

/// The rows so far of a time that may have more.
struct OpenTime {
  double sum;
  double weight;

  KOKKOS_INLINE_FUNCTION void close(SerialSums& sums) {
    const double value = sum / math::sqrt(weight);
    if (weight > 0) sums.append({1, value, value, value * value});
    *this = {0, 0};
  }
};

struct SerialTask {
  Design design;
  Array<Segment> segments;
  Array<std::uint8_t> repeats;
  Matrix<double> fits;
  Matrix<SerialSums> results;

  struct Scratch {
    Tile tile;
    double* values;  ///< √w·v, with a row for each series
    OpenTime* open;
  };

  [[nodiscard]] KOKKOS_FUNCTION int series() const { return design.layout.term_count() + 1; }
  [[nodiscard]] KOKKOS_FUNCTION bool repeats_at(Index position) const {
    return repeats.size() > 0 && repeats(position) != 0;
  }

  KOKKOS_FUNCTION Scratch scratch(Arena& arena) const {
    return {Tile(design.layout, arena), arena.take<double>(series() * design.layout.stride()),
            arena.take<OpenTime>(series())};
  }

  KOKKOS_FUNCTION void operator()(const Worker& worker, const Scratch& scratch, Index item) const {
    Segment segment = segments(item);
    // A time belongs to the segment in which it begins.
    while (repeats_at(segment.positions.begin)) ++segment.positions.begin;
    while (repeats_at(segment.positions.end)) ++segment.positions.end;
    SerialSums* sums = row_of(results, segment.output);
    worker.each(series(), [=](int i) {
      sums[i] = {};
      scratch.open[i] = {0, 0};
    });
    design.for_tiles(segment, [&](Index first, int count) {
      design.load_training(worker, scratch.tile, segment.group, first, count);
      find_values(worker, scratch, row_of(fits, segment.member), round_up(count, lane_count));
      const bool is_plain = repeats.size() == 0 &&
                            worker.max(count, [roots = scratch.tile.root_weights](int row) { return -roots[row]; }) < 0;
      is_plain ? add_plain(worker, scratch, count, sums) : add_by_time(worker, scratch, first, count, sums);
    });
    worker.each(series(), [=](int i) { scratch.open[i].close(sums[i]); });
  }

  KOKKOS_FUNCTION void find_values(const Worker& worker, const Scratch& scratch, const double* fit, int rows) const {
    const Layout& layout = design.layout;
    const double* roots = scratch.tile.root_weights;
    double* errors = scratch.values + layout.term_count() * layout.stride();
    worker.lanes(rows, [=, y = scratch.tile.slot(layout.target_slot())](int row) { errors[row] = y[row] - fit[0]; });
    for (int t = 0; t < layout.term_count(); ++t) {
      double* part = scratch.values + t * layout.stride();
      worker.lanes(rows, [=](int row) { part[row] = 0; });
      add_term_values(worker, scratch.tile, layout.terms(t), rows, fit, part);
      worker.lanes(rows, [=, mean = fit[layout.size + t]](int row) {
        errors[row] -= part[row];
        part[row] = roots[row] * (part[row] - mean);
      });
    }
    worker.lanes(rows, [=](int row) { errors[row] *= roots[row]; });
  }

  /// Every row is usable, and has a time of its own.
  KOKKOS_FUNCTION void add_plain(const Worker& worker, const Scratch& scratch, int count, SerialSums* sums) const {
    for (int i = 0; i < series(); ++i) {
      const double* v = scratch.values + i * design.layout.stride();
      const double squares = worker.sum(count, [=](int row) { return v[row] * v[row]; });
      const double products = worker.sum(count - 1, [=](int row) { return v[row] * v[row + 1]; });
      worker.once([&] {
        scratch.open[i].close(sums[i]);
        sums[i].append({static_cast<double>(count), v[0], v[count - 1], squares, products, squares});
      });
    }
  }

  KOKKOS_FUNCTION void add_by_time(const Worker& worker, const Scratch& scratch, Index first, int count,
                                   SerialSums* sums) const {
    const double* roots = scratch.tile.root_weights;
    worker.each(series(), [&](int i) {
      const double* v = scratch.values + i * design.layout.stride();
      SerialSums own = sums[i];
      OpenTime open = scratch.open[i];
      for (int row = 0; row < count; ++row) {
        if (!repeats_at(first + row)) open.close(own);
        own.row_squares += v[row] * v[row];
        own.shared += 2 * open.sum * roots[row] * v[row];
        open = {open.sum + roots[row] * v[row], open.weight + roots[row] * roots[row]};
      }
      sums[i] = own;
      scratch.open[i] = open;
    });
  }
};

}  // namespace

Matrix<SerialSums> find_serial_sums(Workers& workers, const Design& design, const Segments& segments,
                                    const Array<std::uint8_t>& repeats, const Matrix<double>& fits) {
  auto results = allocate<Matrix<SerialSums>>("serial_sums", segments.size(), design.layout.term_count() + 1);
  SerialTask task{design.lean(), segments.on_device(), repeats, fits, results};
  task.design.uses_expected_weights = true;
  workers.run("serial_sums", segments.size(), task);
  return results;
}

}  // namespace tamarack::internal
