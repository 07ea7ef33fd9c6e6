#include "passes/tree_cells.hpp"

#include "passes/residual.hpp"

namespace tamarack::internal {
namespace {

/// So that a few groves' sums stay in the fastest cache.
constexpr Index most_cells = 3000;
/// One grove alone would leave the processor waiting on its own stores.
constexpr int groves_together = 4;

bool is_forest(const TermLayout& term) {
  constexpr Index fewest_trees = 8;
  return term.height != 0 && term.shape.runs >= fewest_trees && term.shape.columns <= most_cells * term.shape.runs;
}

struct LeavesTask {
  Design design;
  Array<Segment> segments;
  Index first_position;
  Matrix<std::uint16_t> leaves;

  KOKKOS_FUNCTION Tile scratch(Arena& arena) const { return {design.layout, arena}; }

  KOKKOS_FUNCTION void operator()(const Worker& worker, const Tile& tile, Index item) const {
    design.for_tiles(segments(item), [&](Index first, int count) {
      design.load(worker, tile, segments(item).group, first, count);
      Index next = 0;
      for (int t = 0; t < design.layout.term_count(); ++t) {
        const TermLayout& term = design.layout.terms(t);
        const auto each = static_cast<int>(term.shape.columns / term.shape.runs);
        for (int tree = 0; tree < term.shape.runs; ++tree) {
          worker.lanes(count,
                       [=, from = tile.run(term.run + tree), to = row_of(leaves, next++) + first - first_position](
                           int row) { to[row] = static_cast<std::uint16_t>(from[row] - tree * each); });
        }
      }
    });
  }
};

/// Calls `body(first, count)` for some groves at a time, where `count` is a constant.
template <class Body>
void for_some_groves(Span groves, const Body& body) {
  Index first = groves.begin;
  for (; first + groves_together <= groves.end; first += groves_together)
    body(first, std::integral_constant<int, groves_together>());
  for (; first < groves.end; ++first) body(first, std::integral_constant<int, 1>());
}

}  // namespace

double TreeCells::row_bytes(const Basis& basis) {
  if (!device_is_host || team_threads > 1) return 0;
  Index trees = 0;
  for (const TermLayout& term : lay_out_terms(basis)) trees += is_forest(term) ? term.shape.runs : 0;
  return trees == 0 ? 0 : 4 * static_cast<double>(trees) + 8;
}

TreeCells::TreeCells(Workers& workers, const Basis& basis, const Design& design, const Segments& segments)
    : by_row_(allocate<Array<double>>("tree_products", segments.rows())) {
  std::vector<TermLayout> forests;
  std::vector<TermLayout> others;
  std::vector<Span> runs;  // whose groves one thread grows. They are the same on any number of threads
  for (const TermLayout& term : lay_out_terms(basis)) {
    (is_forest(term) ? forests : others).push_back(term);
    if (!is_forest(term)) continue;
    constexpr Index longest_run = 24;
    const Span own{std::ssize(trees_), std::ssize(trees_) + term.shape.runs};
    const auto leaves = static_cast<int>(term.shape.columns / term.shape.runs);
    for (int tree = 0; tree < own.size(); ++tree) trees_.push_back({term.column + tree * leaves, leaves, term.height});
    for (Index first = own.begin; first < own.end; first += longest_run)
      runs.push_back({first, std::min(first + longest_run, own.end)});
  }
  other_terms_ = upload(workers.space(), "terms", others);
  leaves_ = allocate<Matrix<Cell>>("leaves", trees_.size(), segments.rows());
  LeavesTask task{design.lean(), segments.on_device(), segments.first_position(), leaves_};
  task.design.layout.terms = upload(workers.space(), "terms", forests);
  workers.run("leaves", segments.size(), task);
  std::vector<std::vector<Grove>> grown(runs.size());
  for_host_tasks("grow_groves", std::ssize(runs), [&](Index run) {
    for (Span left = runs[run]; left.size() > 0;) left.begin = grown[run].emplace_back(grow(left)).trees.end;
  });
  for (std::vector<Grove>& own : grown) std::ranges::move(own, std::back_inserter(groves_));
}

/// Takes the first of these trees, and more while the cells stay far fewer than the rows.
TreeCells::Grove TreeCells::grow(Span trees) const {
  constexpr Index rows_per_cell = 16;
  constexpr Cell unseen = std::numeric_limits<Cell>::max();
  const auto rows = static_cast<Index>(by_row_.size());
  const Index limit = std::min(most_cells, rows / rows_per_cell);
  const int leaves = trees_[trees.begin].leaves;
  Cell* cells = row_of(leaves_, trees.begin);
  Grove grove{{trees.begin, trees.begin + 1}, cells, std::vector<int>(leaves)};
  std::iota(grove.columns.begin(), grove.columns.end(), trees_[trees.begin].column);
  std::vector<Cell> finer(rows);
  for (Index count = leaves; grove.trees.end < trees.end && count * leaves <= 8 * rows; ++grove.trees.end) {
    const Index size = grove.trees.size();
    const Cell* next = row_of(leaves_, grove.trees.end);
    std::vector<Cell> numbers(count * leaves, unseen);
    std::vector<int> columns;
    count = 0;
    for (Index row = 0; row < rows && count <= limit; ++row) {
      Cell& number = numbers[Index{cells[row]} * leaves + next[row]];
      if (number == unseen) {
        number = static_cast<Cell>(count++);
        std::copy_n(grove.columns.begin() + cells[row] * size, size, std::back_inserter(columns));
        columns.push_back(trees_[grove.trees.end].column + next[row]);
      }
      finer[row] = number;
    }
    if (count > limit) break;
    std::ranges::copy(finer, cells);
    grove.columns = std::move(columns);
  }
  grove.sums.resize(grove.columns.size() / grove.trees.size());
  return grove;
}

void TreeCells::multiply(const double* vector) {
  for_host_items("sum_cells", std::ssize(groves_), [&](Index item) {
    Grove& grove = groves_[item];
    const int* column = grove.columns.data();
    for (double& sum : grove.sums) {
      double total = 0;
      for (Index tree = 0; tree < grove.trees.size(); ++tree) total += vector[*column++];
      sum = total * trees_[grove.trees.begin].height;
    }
  });
  double* by_row = by_row_.data();
  for_host_parts("multiply_cells", static_cast<Index>(by_row_.size()), [&](int /*part*/, Span rows) {
    std::fill(by_row + rows.begin, by_row + rows.end, 0);
    for_some_groves({0, std::ssize(groves_)}, [&](Index first, auto count) {
      const Grove* own = &groves_[first];
      for (Index row = rows.begin; row < rows.end; ++row) {
        double total = by_row[row];
        for (int i = 0; i < count; ++i) total += own[i].sums[own[i].cells[row]];
        by_row[row] = total;
      }
    });
  });
}

void TreeCells::add_moments(double* product) {  // NOLINT(readability-non-const-parameter): a lambda writes it
  const double* by_row = by_row_.data();
  const auto rows = static_cast<Index>(by_row_.size());
  for_host_parts("cell_moments", std::ssize(groves_), [&](int /*part*/, Span groves) {
    for_some_groves(groves, [&](Index first, auto count) {
      Grove* own = &groves_[first];
      for (int i = 0; i < count; ++i) std::ranges::fill(own[i].sums, 0);
      for (Index row = 0; row < rows; ++row) {
        const double share = by_row[row];
        for (int i = 0; i < count; ++i) own[i].sums[own[i].cells[row]] += share;
      }
      for (int i = 0; i < count; ++i) {
        const int* column = own[i].columns.data();
        for (const double sum : own[i].sums) {
          const double share = sum * trees_[own[i].trees.begin].height;
          for (Index tree = 0; tree < own[i].trees.size(); ++tree) product[*column++] += share;
        }
      }
    });
  });
}

double TreeCells::residuals(Workers& workers, Design design, const Segments& segments, const Matrix<double>& vectors,
                            const Matrix<double>& products) {
  design.layout.terms = other_terms_;
  multiply(vectors.data());
  const double largest = residual_products(workers, design, segments, vectors, products, by_row_);
  add_moments(products.data());
  return largest;
}

}  // namespace tamarack::internal
