#include "passes/own_products.hpp"

#ifndef TAMARACK_TEAM_WORKERS

#include <map>

#include "passes/octet_products.hpp"

namespace tamarack::internal {
namespace {

// Products have a line for each own column of each sharer: those with the shared columns, and then with its own ones.
// A sharer's first line ends with the number of rows whose weight is not the reference's.
constexpr int most_lines = 32;

/// Some rows of a few adjacent sharers, which evaluate the shared terms once between them.
struct Share {
  Span sharers;
  Span rows;    ///< counted from each group's first
  Index first;  ///< of its lines
};

struct OwnProductsTask {
  Design own;
  Design shared;
  const Sharer* sharers;
  std::span<const Share> shares;
  Matrix<double> products;

  struct Scratch {
    Tile own;
    Tile shared;
    double* expected;  ///< the roots of the reference's weights
    double* roots;     ///< the same, but 0 where a shared input is missing
    double* columns;   ///< the own ones, times the weights
    Octet* octets;     ///< those by eight, then row
    double* sums;      ///< by shared column, then line
  };

  Scratch scratch(Arena& arena) const {
    const Index stride = shared.layout.stride();
    return {Tile(own.layout, arena),
            Tile(shared.layout, arena),
            arena.take<double>(stride),
            arena.take<double>(stride),
            arena.take<double>(most_lines * stride),
            arena.take<Octet>(most_lines / lane_count * stride),
            arena.take<double>(Index{most_lines} * shared.layout.size)};
  }

  [[nodiscard]] int own_count() const { return own.layout.dense_slots - 1; }

  void operator()(const Worker& worker, const Scratch& scratch, Index item) const {
    constexpr int tiles_per_flush = 32;
    const Share& share = shares[item];
    const int lines = static_cast<int>(share.sharers.size()) * own_count();
    const int size = shared.layout.size;
    const int tile_rows = shared.layout.tile_rows;
    std::fill(row_of(products, share.first), row_of(products, share.first + lines), 0.0);
    for (const Span& rows : cut_evenly(share.rows, Index{tiles_per_flush} * tile_rows)) {
      std::fill_n(scratch.sums, most_lines * size, 0.0);
      for (Index first = rows.begin; first < rows.end; first += tile_rows)
        add_tile(worker, scratch, share, first, static_cast<int>(lesser<Index>(tile_rows, rows.end - first)));
      for (int line = 0; line < lines; ++line) {
        double* totals = row_of(products, share.first + line);
        for (Index i = 0; i < size; ++i) totals[i] += scratch.sums[i * most_lines + line];
      }
    }
  }

  void add_tile(const Worker& worker, const Scratch& scratch, const Share& share, Index first, int count) const {
    const int rows = round_up(count, lane_count);
    const Index stride = scratch.shared.stride;
    const Segment& reference = *sharers[share.sharers.begin].reference;
    const double* faults = scratch.shared.faults;
    const double* own_roots = scratch.own.root_weights;
    double* roots = scratch.roots;
    double* expected = scratch.expected;
    own.load_observed(worker, scratch.own, reference.group, reference.positions.begin + first, count);
    // The inputs of an unusable row can be so far out that its columns would overflow.
    std::copy_n(scratch.own.faults, rows, scratch.shared.faults);
    shared.load_inputs(worker, scratch.shared, reference.group, reference.positions.begin + first, count);
    worker.lanes(rows, [=](int row) {
      expected[row] = own_roots[row];
      roots[row] = faults[row] == Fault::none ? expected[row] : 0.0;
    });

    int line = 0;
    for (Index index = share.sharers.begin; index < share.sharers.end; ++index) {
      const Segment& sharer = sharers[index].rows;
      own.load_training(worker, scratch.own, sharer.group, sharer.positions.begin + first, count);
      row_of(products, share.first + line + 1)[-1] +=
          worker.sum(rows, [=](int row) { return own_roots[row] == expected[row] ? 0.0 : 1.0; });
      for (int i = 0; i < own_count(); ++i, ++line) {
        double* weighted = scratch.columns + line * stride;
        worker.lanes(rows, [=, values = scratch.own.slot(1 + i)](int row) {
          const double value = values[row];
          values[row] = roots[row] > 0 ? value : 0.0;
          weighted[row] = roots[row] * values[row] * roots[row];
        });
        for (int j = 0; j <= i; ++j) {
          products(share.first + line, shared.layout.size + j) +=
              worker.sum(rows, [=, other = scratch.own.slot(1 + j)](int row) { return weighted[row] * other[row]; });
        }
      }
    }
    add_shared_products(worker, scratch, rows, line);
  }

  void add_shared_products(const Worker& worker, const Scratch& scratch, int rows, int lines) const {
    const Tile& tile = scratch.shared;
    const OctetProducts octets{scratch.octets, round_up(lines, lane_count) / lane_count, rows, tile.stride, most_lines};
    for (int i = 0; i < octets.count; ++i) {
      pack_rows(worker, rows, scratch.columns + i * tile.stride * lane_count, tile.stride,
                lesser(lane_count, lines - i * lane_count), scratch.octets + i * tile.stride);
    }
    octets.add(tile.slot(0), 1, tile.zeros, 1, scratch.sums);
    for (int index = 0; index < shared.layout.term_count(); ++index) {
      const TermLayout& term = shared.layout.terms(index);
      const Nonzeros nonzeros = tile.of(term);
      const auto width = static_cast<int>(term.shape.width);
      for (Index run = 0; run < term.shape.runs; ++run) {
        octets.add(nonzeros.values + run * width * tile.stride, width, nonzeros.starts + run * tile.stride,
                   static_cast<int>(term.shape.columns) - width + 1, scratch.sums + Index{term.column} * most_lines);
      }
    }
  }
};

/// Where a sharer's lines are: once for each part of its rows, `step` apart.
struct Lines {
  Index first;
  Index step;
  Index parts;
};

/// Puts the own columns' products in the place of the reference's.
struct CompleteTask {
  const Sharer* sharers;
  const Lines* lines;
  Matrix<double> products;
  Matrix<double> grams;
  Index side;
  std::uint8_t* agrees;

  double* scratch(Arena& arena) const { return arena.take<double>(side * side); }

  void operator()(const Worker& worker, double* spare, Index item) const {
    const Sharer& sharer = sharers[item];
    const OwnTerms& terms = *sharer.terms;
    const auto length = static_cast<int>(products.extent(1));
    double* own = row_of(products, lines[item].first);
    for (Index part = 1; part < lines[item].parts; ++part) {
      worker.lanes(terms.count() * length,
                   [=, more = own + part * lines[item].step * length](int i) { own[i] += more[i]; });
    }
    agrees[item] = own[length - 1] == 0 ? 1 : 0;
    if (agrees[item] == 0) return;
    double* result = row_of(grams, sharer.rows.output);
    if (sharer.defers) {
      std::copy_n(own, terms.shared.size + 1, result + terms.shared.size * side);
      return;
    }
    double* gram = sharer.rows.adds ? spare : result;
    std::copy_n(sharer.reference_gram, side * side, gram);
    for (int i = 0; i < terms.count(); ++i) {
      const double* next = own + Index{i} * length;
      const auto put = [&, line = terms.own_columns[i]](Index column) {
        gram[line * side + column] = gram[column * side + line] = *next++;
      };
      std::ranges::for_each(terms.shared_columns, put);
      std::for_each_n(terms.own_columns.begin(), i + 1, put);
    }
    if (sharer.rows.adds) std::transform(gram, gram + side * side, result, result, std::plus());
  }
};

}  // namespace

OwnTerms::OwnTerms(const ExecutionSpace& space, const Layout& whole, InputSet own_inputs) : shared_columns{0} {
  std::vector<std::vector<int>> own_terms;
  std::vector<std::vector<int>> shared_terms;
  for (const TermLayout& term : terms_of(whole)) {
    const bool is_own = (inputs_of(whole, term) & own_inputs) != 0;
    (is_own ? own_terms : shared_terms).push_back(margins_of(term));
    for (int i = 0; i < term.shape.columns; ++i) (is_own ? own_columns : shared_columns).push_back(term.column + i);
  }
  own_columns.push_back(whole.size);
  own = partial_layout(space, whole, own_terms, true);
  shared = partial_layout(space, whole, shared_terms, false);
  // An input can make a row unusable without being in any term.
  own.unread_inputs &= ~own_inputs;
  shared.unread_inputs = own_inputs;
  own.tile_rows = shared.tile_rows = std::min(own.tile_rows, shared.tile_rows);
}

std::vector<bool> complete_grams(Workers& workers, const Design& design, const std::vector<Sharer>& sharers,
                                 const Matrix<double>& grams) {
  constexpr Index shortest = 1024;
  const Index count = std::ssize(sharers);
  std::map<const OwnTerms*, std::vector<Share>> shares;
  std::vector<Lines> lines;
  Index line_count = 0;
  for (Span some; some.end < count;) {
    const Sharer& first = sharers[some.begin = some.end];
    const Index each = first.terms->count();
    while (some.end < count && (some.size() + 1) * each <= most_lines && sharers[some.end].terms == first.terms &&
           sharers[some.end].reference == first.reference)
      ++some.end;
    const Span rows{0, first.rows.positions.size()};
    const Index parts = std::min(divide_up(rows.size(), shortest), 1 + ample_spare(workers) * some.size() / count);
    for (Index i = 0; i < some.size(); ++i) lines.push_back({line_count + i * each, some.size() * each, parts});
    for (Index part = 0; part < parts; ++part, line_count += some.size() * each)
      shares[first.terms].push_back({some, rows.part(part, parts), line_count});
  }

  const auto products = allocate<Matrix<double>>("own_products", line_count, design.layout.size + 2);
  for (const auto& [terms, own_shares] : shares) {
    OwnProductsTask task{design, design, sharers.data(), own_shares, products};
    task.own.layout = terms->own;
    task.shared.layout = terms->shared;
    workers.run("own_products", std::ssize(own_shares), task);
  }
  std::vector<std::uint8_t> agrees(count);
  workers.run(
      "complete_grams", count,
      CompleteTask{sharers.data(), lines.data(), products, grams, gram_side(design.layout.size), agrees.data()});
  return {agrees.begin(), agrees.end()};
}

}  // namespace tamarack::internal

#endif
