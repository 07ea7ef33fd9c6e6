#include "forecast/recursion.hpp"

namespace tamarack::internal {
namespace {

struct Pending {
  double time;
  Index group;
  Index row;
};

/// No row reads a target that is less than this before it, though days and months differ in length.
double safe_step(const Formula& formula, const Times& times) {
  double shortest = infinity;
  for (const Input& input : formula.inputs) {
    if (input.variable.column != formula.target) continue;
    double lags = 0;
    for (const Step& step : input.variable.steps)
      lags += step.kind == Step::Kind::lag ? length_on(times, step.by, step.label) : 0;
    shortest = std::min(shortest, lags);
  }
  return 0.7 * shortest;
}

/// Some of a block's rows, which are sorted by group, with `targets` in place of their own.
Block part_of(const Block& block, const std::vector<Pending>& rows, const std::string& target,
              std::vector<double> targets) {
  std::vector<Index> taken;
  std::vector<Index> origins;
  Block part{block.groups, Table(), {std::vector<Span>(block.groups.size()), {}}};
  for (const Pending& own : rows) {
    Span& positions = part.grouping.groups[own.group];
    positions = {positions.size() == 0 ? std::ssize(taken) : positions.begin, std::ssize(taken) + 1};
    taken.push_back(own.row);
    origins.push_back(block.table.origin().of(own.row));
  }
  part.table.add(target, Column(std::move(targets)));
  for (const auto& [name, column] : block.table.columns()) {
    if (name != target) part.table.add(name, take_rows(column, taken));
  }
  part.table.set_origin({0, std::make_shared<const Column>(std::move(origins))});
  return part;
}

HostMatrix<double> no_forecasts(const Block& block) {
  auto forecasts = allocate<HostMatrix<double>>("forecasts", 1, block.table.rows());
  std::fill_n(forecasts.data(), forecasts.size(), missing);
  return forecasts;
}

/// `tail` goes on to the last step, or with `to_the_end` past it.
HostMatrix<double> forecast_block(BlockPredictor& predictor, const Model& model, const Shard& shard, const Block& block,
                                  const Times& times, Table& tail, bool to_the_end) {
  const Formula& formula = model.basis.formula();
  HostMatrix<double> forecasts = no_forecasts(block);

  std::vector<Pending> pending;
  block.grouping.for_rows([&](Index group, Index row) { pending.push_back({times.instants.value(row), group, row}); });
  std::ranges::stable_sort(pending, {}, &Pending::time);
  const double step = safe_step(formula, times);

  for (auto first = pending.begin(); first != pending.end();) {
    const auto last = std::ranges::upper_bound(first, pending.end(), first->time + step, {}, &Pending::time);
    std::vector<Pending> rows(std::exchange(first, last), last);
    std::ranges::stable_sort(rows, {}, &Pending::group);
    const auto with_targets = [&](std::vector<double> targets) {
      return InputBlock(part_of(block, rows, formula.target, std::move(targets)), shard, formula, tail);
    };
    const HostMatrix<double> values =
        predictor.predict(predictor.load(with_targets(std::vector(rows.size(), missing))));
    for (std::size_t i = 0; i < rows.size(); ++i) forecasts(0, rows[i].row) = values(0, i);
    if (first == pending.end() && !to_the_end) break;
    if (const InputBlock known = with_targets({values.data(), values.data() + rows.size()}); known.history)
      tail = known.history->tail(formula);
  }
  return forecasts;
}

}  // namespace

bool reads_own_target(const Formula& formula) {
  return std::ranges::any_of(formula.inputs,
                             [&](const Input& input) { return input.variable.column == formula.target; });
}

Recursion::Recursion(const ExecutionSpace& space, const Model& model, Blocks& blocks)
    : model_(model), blocks_(blocks), tails_(blocks.shard(), model.history) {
  tails_.relay([&](Index number, Table tail) {
    const LoadedBlock& block = blocks.load(number);
    const Block last = block.last_group();
    const Index group = model.held.begin + last.groups.begin;
    // Outside the span of the forecasts, the end of training is as good a start as any.
    if (!block.history || last.grouping.groups[0].size() == 0) return tail_of_groups(model.history, {group, group + 1});
    BlockPredictor uncounted(space, model, {});
    forecast_block(uncounted, model, blocks.shard(), last, block.history->timeline().times(), tail, true);
    return tail;
  });
}

HostMatrix<double> Recursion::forecast(BlockPredictor& predictor, Index block) const {
  const LoadedBlock& loaded = blocks_.load(block);
  if (!loaded.history) return no_forecasts(loaded);
  Table tail = tails_.of(block);
  return forecast_block(predictor, model_, blocks_.shard(), loaded, loaded.history->timeline().times(), tail, false);
}

}  // namespace tamarack::internal
