#include "passes/tile_sums.hpp"

#include "core/dense.hpp"
#include "design/tile_products.hpp"

namespace tamarack::internal {
namespace {

struct RootMomentsBody {
  Array<double> values;
  Index first_position;

  [[nodiscard]] KOKKOS_FUNCTION int spare_per_row() const { return 1; }

  KOKKOS_FUNCTION void load(const Worker& worker, Index first, int count, double* by_row) const {
    worker.each(round_up(count, lane_count),
                [&](int row) { by_row[row] = row < count ? values(first - first_position + row) : 0; });
  }

  KOKKOS_FUNCTION void operator()(const Worker& worker, const Layout& layout, const Tile& tile, int rows,
                                  double* by_row, double* sums) const {
    worker.lanes(rows, [=, roots = tile.root_weights](int row) { by_row[row] *= roots[row]; });
    add_moments(worker, layout, tile, rows, by_row, sums);
  }
};

/// Adds `body`'s share of each tile to the segment's row of `sums`. A lean tile is not weighted; any other is.
template <class Body>
struct SumTask {
  Design design;
  Array<Segment> segments;
  Matrix<double> sums;
  Body body;

  struct Scratch {
    Tile tile;
    double* spare;
  };

  KOKKOS_FUNCTION Scratch scratch(Arena& arena) const {
    return {Tile(design.layout, arena), arena.take<double>(Index{body.spare_per_row()} * design.layout.tile_rows)};
  }

  KOKKOS_FUNCTION void operator()(const Worker& worker, const Scratch& scratch, Index item) const {
    constexpr int block = 1 << 20;
    const Segment segment = segments(item);
    double* own = row_of(sums, segment.output);
    for (Index first = 0; !segment.adds && first < static_cast<Index>(sums.extent(1)); first += block) {
      worker.lanes(static_cast<int>(lesser<Index>(block, sums.extent(1) - first)), [=](int i) { own[first + i] = 0; });
    }
    design.for_tiles(segment, [&](Index first, int count) {
      if (design.layout.is_lean) {
        design.load_training(worker, scratch.tile, segment.group, first, count);
      } else {
        design.load_weighted(worker, scratch.tile, segment.group, first, count);
      }
      if constexpr (std::is_same_v<Body, RootMomentsBody>) body.load(worker, first, count, scratch.spare);
      body(worker, design.layout, scratch.tile, round_up(count, lane_count), scratch.spare, own);
    });
  }
};

struct MomentsBody {
  [[nodiscard]] KOKKOS_FUNCTION int spare_per_row() const { return 1; }

  KOKKOS_FUNCTION void operator()(const Worker& worker, const Layout& layout, const Tile& tile, int rows,
                                  double* weights, double* sums) const {
    double* y = tile.slot(layout.target_slot());
    const Index size = layout.size;
    worker.lanes(rows, [=, roots = tile.root_weights](int row) { weights[row] = roots[row] * roots[row]; });
    const double squares = worker.sum(rows, [=](int row) { return weights[row] * y[row] * y[row]; });
    worker.once([=] { sums[3 * size] += squares; });
    worker.lanes(rows, [=](int row) { y[row] *= weights[row]; });
    add_moments(worker, layout, tile, rows, weights, sums);
    add_moments(worker, layout, tile, rows, y, sums + size);
    worker.grid(layout.lean_slots, rows, [&](int slot, int row) { tile.slot(slot)[row] *= tile.slot(slot)[row]; });
    worker.once([=] { sums[2 * size] = sums[0]; });
    for (int i = 0; i < layout.term_count(); ++i) {
      TermLayout squared = layout.terms(i);
      squared.height *= squared.height;
      add_term_moments(worker, tile, squared, rows, weights, sums + 2 * size);
    }
  }
};

/// ΦV on a tile, by row. Then either the sums are ΦᵀW(ΦV), laid out as the parts' values are, or (ΦV)ᵀW(ΦV).
struct ColumnsBody {
  Array<PartView> parts;
  Array<double> values;
  int columns;
  bool project;

  [[nodiscard]] KOKKOS_FUNCTION int spare_per_row() const { return columns; }

  KOKKOS_FUNCTION void operator()(const Worker& worker, const Layout& layout, const Tile& tile, int rows,
                                  double* images, double* sums) const {
    const int width = columns;
    worker.lanes(rows * width, [=](int i) { images[i] = 0; });
    for (std::size_t i = 0; i < parts.size(); ++i)
      exchange<true>(worker, layout, tile, rows, parts(i), values.data(), images);
    if (project) worker.each(rows, [=](int row) { images[Index{row} * width] = 1; });
    worker.grid(rows, width, [=, roots = tile.root_weights, once = project](int row, int j) {
      images[Index{row} * width + j] *= once ? roots[row] : roots[row] * roots[row];
    });
    if (project) {
      const MatrixView all{images, rows, width, width};
      return multiply(worker, all.transposed(), all, sums, width, true);
    }
    for (std::size_t i = 0; i < parts.size(); ++i) exchange<false>(worker, layout, tile, rows, parts(i), sums, images);
  }

  /// images += Φ·matrix going forward, else matrix += Φᵀ·images.
  template <bool Forward>
  KOKKOS_FUNCTION void exchange(const Worker& worker, const Layout& layout, const Tile& tile, int rows, PartView part,
                                double* matrix, double* images) const {
    const TermLayout& term = layout.terms(part.term);
    const Nonzeros own = tile.of(term);
    const int size = static_cast<int>(term.shape.columns);
    const Index width = columns;
    matrix += part.values;
    images += part.first;
    if (term.shape.is_dense()) {
      const MatrixView panel{own.values, size, rows, static_cast<int>(tile.stride)};
      return Forward
                 ? multiply(worker, panel.transposed(), {matrix, size, part.count, part.count}, images, columns, true)
                 : multiply(worker, panel, {images, rows, part.count, columns}, matrix, part.count, true);
    }
    if (tile.omits_values(term)) {
      return for_indicators(tile, term, [&](const auto some) {
        worker.each(rows, [=, height = term.height](int row) {
          exchange_row<Forward>(some, row, height, matrix, images + row * width, part.count);
        });
      });
    }
    for (Index i = 0; i < term.shape.nonzeros(); ++i) {
      const double* factors = own.values + i * tile.stride;
      const int* starts = own.starts + i / term.shape.width * tile.stride;
      double* lines = matrix + i % term.shape.width * part.count;
      worker.each(rows, [=](int row) {
        exchange_row<Forward>(Indicators<1>{starts, 0}, row, factors[row], lines, images + row * width, part.count);
      });
    }
  }

  template <bool Forward, int Count>
  KOKKOS_FORCEINLINE_FUNCTION static void exchange_row(Indicators<Count> some, int row, double factor, double* matrix,
                                                       double* image, int count) {
    double* lines[Count];
    for (int i = 0; i < Count; ++i) lines[i] = matrix + some.column(i, row) * count;
    Worker::inner(count, [=](int j) {
      if (Forward) {
        double total = lines[0][j];
        for (int i = 1; i < Count; ++i) total += lines[i][j];
        image[j] += factor * total;
      } else {
        const double share = factor * image[j];
        for (int i = 0; i < Count; ++i) Worker::add(lines[i][j], share);
      }
    });
  }
};

struct PairsBody {
  /// A cubic spline's non-zeros are four in a row, and so are their sums with any one other.
  static constexpr int together = 4;
  int term;
  int width;
  int nonzeros = 0;
  Array<NonzeroPair> runs;  ///< the first pair of each such four
  Array<NonzeroPair> singles;

  PairsBody(const ExecutionSpace& space, const TileSum& sum) : term(sum.shape.term), width(sum.shape.width) {
    const std::vector<NonzeroPair>& pairs = sum.pairs;
    const auto breaks = [](NonzeroPair a, NonzeroPair b) {
      return b.left != a.left || b.right != a.right + 1 || b.place != a.place + 1;
    };
    std::vector<NonzeroPair> firsts;
    std::vector<NonzeroPair> rest;
    for (auto pair = pairs.begin(); pair != pairs.end();) {
      const bool is_run =
          pairs.end() - pair >= together && std::adjacent_find(pair, pair + together, breaks) == pair + together;
      (is_run ? firsts : rest).push_back(*pair);
      nonzeros = std::max(nonzeros, pair->left + 1);
      pair += is_run ? together : 1;
    }
    runs = upload(space, "pairs", firsts);
    singles = upload(space, "pairs", rest);
  }

  [[nodiscard]] KOKKOS_FUNCTION int spare_per_row() const { return nonzeros; }

  KOKKOS_FUNCTION void operator()(const Worker& worker, const Layout& layout, const Tile& tile, int rows,
                                  double* by_row, double* sums) const {
    const Nonzeros own = tile.of(layout.terms(term));
    const Index count = nonzeros;
    worker.grid(rows, nonzeros,
                [=, stride = tile.stride](int row, int i) { by_row[row * count + i] = own.values[i * stride + row]; });
    worker.each(rows, [&](int row) {
      double* corner = sums + own.starts[row] * Index{width};
      const double* values = by_row + row * count;
      for (const NonzeroPair* pair = runs.data(); pair != runs.data() + runs.size(); ++pair) {
        Worker::inner(together, [to = corner + pair->place, left = values[pair->left],
                                 right = values + pair->right](int j) { Worker::add(to[j], left * right[j]); });
      }
      for (const NonzeroPair* pair = singles.data(); pair != singles.data() + singles.size(); ++pair)
        Worker::add(corner[pair->place], values[pair->left] * values[pair->right]);
    });
  }
};

}  // namespace

void sum_tiles(Workers& workers, const Design& design, const Segments& segments, const TileSum& sum,
               const Matrix<double>& sums) {
  using Kind = TileSum::Kind;
  const ExecutionSpace& space = workers.space();
  const TileSum::Shape& shape = sum.shape;
  const auto run = [&]<class Body>(const char* label, const Body& body) {
    workers.run(label, segments.size(),
                SumTask<Body>{shape.kind == Kind::pairs ? design : design.lean(), segments.on_device(), sums, body});
  };
  const Array<double> values = upload(space, "tile_sum_values", sum.values);
  if (shape.kind == Kind::moments) {
    run("moments", MomentsBody{});
  } else if (shape.kind == Kind::root_moments) {
    run("root_moments", RootMomentsBody{values, shape.first_position});
  } else if (shape.kind == Kind::pairs) {
    run("pair_sums", PairsBody(space, sum));
  } else {
    run("columns", ColumnsBody{upload(space, "parts", sum.parts), values, shape.width, shape.kind == Kind::project});
  }
  segments.add_extras(workers, sums);
}

}  // namespace tamarack::internal
