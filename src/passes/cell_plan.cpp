#include "passes/cell_plan.hpp"

#ifndef TAMARACK_TEAM_WORKERS

#include <set>

#include "core/bytes.hpp"

namespace tamarack::internal {
namespace {

// Costs are in cycles, as measured on a Xeon. Only their ratios matter.

double row_cost(const Layout& layout) {
  const double dense = layout.dense_slots;
  const double sparse = layout.slots - layout.dense_slots;
  double pieces = 0;
  for (const TermLayout& term : terms_of(layout)) {
    if (term.slot >= layout.dense_slots)
      pieces += static_cast<double>(term.shape.runs * divide_up(term.shape.width, Piece::widest));
  }
  // A sparse slot makes one update for each piece up to its own, and a cheaper one for each eight dense slots.
  return dense * dense / 20 + sparse * (2 + std::ceil(dense / lane_count) + 1.5 * (pieces + 1)) + 3 * (dense + sparse);
}

double ordering_cost(const CellPlan& plan) { return 20 + 6 * std::popcount(plan.keys) + 3 * plan.narrow.inputs; }

double cell_cost(const CellPlan& plan) {
  const double entries = plan.most_entries;
  const double size = plan.narrow.size;
  const double dense = plan.narrow.dense_slots;
  return 1500 + 5 * dense * dense + 3 * static_cast<double>(plan.moving.size()) * size + entries * (size / 2 + entries);
}

void add_moving(CellPlan& plan, int column, Index count) {
  for (int i = 0; i < count; ++i) plan.moving.push_back(column + i);
}

/// `moving` has columns of the narrow design, until `order_plan`.
CellPlan by_values(const ExecutionSpace& space, const Layout& whole, InputSet keys) {
  CellPlan plan{keys, {}, {}};
  plan.moving = {0};
  std::vector<std::vector<int>> narrow;
  std::vector<std::vector<int>> fixed;
  int column = 1;
  for (const TermLayout& term : terms_of(whole)) {
    CellPlan::Term own{term, {}, 0, 0};
    std::vector<int> varying;
    Index columns = 1;
    Index copies = 1;
    for (const int margin : margins_of(term)) {
      const bool is_fixed = (inputs_of(whole, margin) & ~keys) == 0;
      const Shape shape = whole.margins(margin).shape;
      own.fixed.push_back(is_fixed ? static_cast<int>(fixed.size()) : -1);
      is_fixed ? fixed.push_back({margin}) : varying.push_back(margin);
      is_fixed ? copies *= shape.nonzeros() : columns *= shape.columns;
    }
    if (!varying.empty()) {
      own.narrow_columns = static_cast<int>(columns);
      own.narrow_column = std::exchange(column, column + own.narrow_columns);
      narrow.push_back(varying);
    }
    if (std::ssize(varying) == term.margins) continue;
    add_moving(plan, own.narrow_column, own.narrow_columns);
    plan.most_entries += static_cast<int>(columns * copies);
    plan.terms.push_back(own);
  }
  plan.narrow = partial_layout(space, whole, narrow, true);
  // An input can make a row unusable without being in any term.
  plan.narrow.unread_inputs &= keys;
  plan.fixed = partial_layout(space, whole, fixed, false);
  return plan;
}

CellPlan by_start(const ExecutionSpace& space, const Layout& whole, int pinned) {
  std::vector<std::vector<int>> all;
  for (const TermLayout& term : terms_of(whole)) all.push_back(margins_of(term));
  const TermLayout& term = whole.terms(pinned);
  CellPlan plan{0, partial_layout(space, whole, all, true, pinned), partial_layout(space, whole, {all[pinned]}, false)};
  plan.narrow.unread_inputs = 0;
  // Most cells then take one tile.
  if (whole.slots + whole.most_temporaries <= 128) plan.narrow.tile_rows = 512;
  plan.terms = {{term, {}, term.column, static_cast<int>(term.shape.columns)}};
  plan.most_entries += static_cast<int>(term.shape.nonzeros());
  plan.moving = {0};
  add_moving(plan, term.column, term.shape.nonzeros());
  return plan;
}

/// How many first columns a term's rows can have; 0 unless the first tells all the others. Rows are placed once to
/// order them and once to sum them, so these effects also have no rounding that could differ between the two.
double count_starts(const Layout& layout, const TermLayout& term) {
  double starts = 1;
  for (const int index : margins_of(term)) {
    const MarginLayout& margin = layout.margins(index);
    const AnyEffect& effect = margin.margin.effect;
    if (!margin.shape.is_dense() && !std::holds_alternative<Spline>(effect) &&
        !std::holds_alternative<Category>(effect))
      return 0;
    starts *= static_cast<double>(margin.shape.columns - margin.shape.width + 1);
  }
  return term.shape.is_dense() ? 0 : starts;
}

/// How many combinations of these inputs' values a sample of the rows has; infinite if they seldom repeat.
double count_values(const RowSource& source, Span positions, InputSet keys) {
  constexpr Index sample = 2048;
  constexpr std::size_t slots = 4 * sample;
  const Index count = std::min(sample, positions.size());
  std::vector<bool> is_taken(slots);
  Index found = 0;
  for (Index i = 0; i < count; ++i) {
    const Index row = source.row(positions.begin + static_cast<Index>((mix_bits(1, i) >> 32U) % positions.size()));
    std::uint64_t hash = 0;
    for (InputSet rest = keys; rest != 0; rest &= rest - 1)
      hash = mix_bits(hash, bits_of(source.inputs(std::countr_zero(rest)).values.value(row)));
    auto taken = is_taken[(hash >> 32U) % slots];
    found += taken ? 0 : 1;
    taken = true;
    if (4 * found > count) return infinity;
  }
  return static_cast<double>(found);
}

void order_plan(const ExecutionSpace& space, const Layout& whole, CellPlan& plan) {
  // Those that stand for the same column in every cell keep their order.
  std::vector<bool> stays(whole.size + 1, true);
  for (const CellPlan::Term& term : plan.terms)
    std::fill_n(stays.begin() + term.whole.column, term.whole.shape.columns, false);
  std::vector<int> whole_columns(plan.narrow.size + 1);
  std::vector<bool> narrow_stays(whole_columns.size(), true);
  for (const CellPlan::Term& term : plan.terms)
    std::fill_n(narrow_stays.begin() + term.narrow_column, term.narrow_columns, false);
  const std::vector<Index> from = rows_in(narrow_stays);
  const std::vector<Index> to = rows_in(stays);
  for (std::size_t i = 0; i < from.size(); ++i) whole_columns[from[i]] = static_cast<int>(to[i]);
  plan.order = {space, terms_of(plan.narrow), plan.narrow};
  std::vector<int> positions(whole_columns.size());
  for (int position = 0; position < static_cast<int>(plan.order.columns.size()); ++position) {
    int& column = plan.order.columns(position);
    positions[column] = position;
    // A moving position gets the intercept's, to which it adds nothing once its cell is spread.
    column = whole_columns[column];
  }
  plan.moving_places.resize(positions.size());
  for (int place = 0; place < std::ssize(plan.moving); ++place) {
    plan.moving_places[plan.moving[place]] = place;
    plan.moving[place] = positions[plan.moving[place]];
  }
  for (int index = 0; index < std::min(64, plan.order.wide_pieces); ++index) {
    const Piece piece = plan.order.pieces(index);
    const Span own{piece.position, piece.position + piece.starts + piece.width - 1};
    if (std::ranges::any_of(plan.moving, [&](int position) { return own.holds(position); }))
      plan.moving_pieces |= std::uint64_t{1} << index;
  }
  for (int column = 0; column < whole.size; ++column) {
    plan.column_places.push_back(static_cast<int>(plan.columns.size()));
    if (column == 0 || !stays[column]) plan.columns.push_back(column);
  }
}

}  // namespace

std::optional<CellPlan> plan_cells(const ExecutionSpace& space, const Design& design, const Segment& sample) {
  constexpr int largest = 1500;
  constexpr Index fewest_rows = 256;
  const Layout& whole = design.layout;
  constexpr Index most_copied_values = 1 << 18;
  const Index most_rows = std::min(CellPlan::most_rows, most_copied_values / (whole.inputs + 2));
  const Span positions = sample.positions.part(0, 1 + sample.positions.size() / (most_rows + 1));
  const auto rows = static_cast<double>(positions.size());
  const auto is_empty = [](const TermLayout& term) { return term.shape.columns == 0; };
  const double plain = row_cost(whole);
  if (whole.size > largest || positions.size() < fewest_rows || std::ranges::any_of(terms_of(whole), is_empty))
    return std::nullopt;

  std::optional<CellPlan> best;
  double least = 0.9 * plain;
  const auto consider = [&](CellPlan plan, double cells) {
    const double by_row = row_cost(plan.narrow) + ordering_cost(plan);
    const double cost = by_row + (cells * cell_cost(plan) + 2.0 * whole.size * whole.size) / rows;
    if (!(cost < least)) return;
    least = cost;
    plan.rows = most_rows;
    plan.rows_per_cell = cell_cost(plan) / (plain - by_row);
    best = std::move(plan);
  };
  // Working weights need the whole predictor of each row.
  for (InputSet keys = 0; !whole.family.reweights(); keys = best->keys) {
    std::set<InputSet> wider;
    for (int margin = 0; margin < static_cast<int>(whole.margins.size()); ++margin)
      wider.insert(keys | inputs_of(whole, margin));
    wider.erase(keys);
    wider.erase(~InputSet{0});
    for (const InputSet more : wider) {
      if (const double cells = count_values(design.source, positions, more); cells < infinity)
        consider(by_values(space, whole, more), cells);
    }
    if (!best || best->keys == keys) break;
  }
  for (int term = 0; term < whole.term_count(); ++term) {
    const double starts = count_starts(whole, whole.terms(term));
    if (starts > 0 && whole.terms(term).shape.nonzeros() > Piece::widest)
      consider(by_start(space, whole, term), starts);
  }
  if (best) order_plan(space, whole, *best);
  return best;
}

}  // namespace tamarack::internal

#endif
