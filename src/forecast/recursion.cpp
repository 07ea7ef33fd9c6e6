#include "forecast/recursion.hpp"

namespace tamarack::internal {
namespace {

struct Pending {
  double time;
  Index group;
  Index row;
};

/// Of the target.
double shortest_lag(const Formula& formula, const Times& times) {
  double shortest = infinity;
  for (const Input& input : formula.inputs) {
    if (input.variable.column != formula.target) continue;
    double lags = 0;
    for (const Step& step : input.variable.steps)
      lags += step.kind == Step::Kind::lag ? length_on(times, step.by, step.label) : 0;
    shortest = std::min(shortest, lags);
  }
  return shortest;
}

/// Whether the prediction is linear in the targets that it reads, so that a trend may go on through them.
bool is_linear_in_target(const Formula& formula) {
  const auto only_shifts = [](const Variable& variable) {
    return std::ranges::all_of(variable.steps, [](const Step& step) { return step.reads_history(); });
  };
  const auto is_linear_offset = [&](int input) {
    return formula.inputs[input].variable.column != formula.target || only_shifts(formula.inputs[input].variable);
  };
  if (!formula.family.is_linear() || !std::ranges::all_of(formula.offsets, is_linear_offset)) return false;
  return std::ranges::all_of(formula.terms, [&](const Term& term) {
    int readers = 0;
    bool linear = true;
    for (const Margin& margin : std::span(formula.margins).subspan(term.first_margin, term.margins)) {
      bool reads = false;
      for (const Axis& axis : std::span(formula.axes).subspan(margin.first_axis, margin.axes)) {
        const Variable& variable = formula.inputs[axis.input].variable;
        if (variable.column != formula.target) continue;
        reads = true;
        linear = linear && only_shifts(variable);
      }
      if (!reads) continue;
      ++readers;
      linear = linear && (std::holds_alternative<Linear>(margin.effect) || std::holds_alternative<Pid>(margin.effect) ||
                          std::holds_alternative<Multiplier>(margin.effect));
    }
    return linear && readers <= 1;
  });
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

/// `past` goes on to the last step, or with `to_the_end` past it.
HostMatrix<double> forecast_block(BlockPredictor& predictor, const Model& model, const Shard& shard, const Block& block,
                                  const Times& times, Duration horizon, Past& past, bool to_the_end) {
  const Formula& formula = model.basis.formula();
  HostMatrix<double> forecasts = no_forecasts(block);

  std::vector<Pending> pending;
  block.grouping.for_rows([&](Index group, Index row) { pending.push_back({times.instants.value(row), group, row}); });
  std::ranges::stable_sort(pending, {}, &Pending::time);
  const double lag = shortest_lag(formula, times);
  // No row reads a target that is less than this before it, though days and months differ in length.
  const double step = 0.7 * lag;
  // A curve says nothing beyond its data, and its own forecasts would carry it ever further.
  const bool holds_range = formula.rules > 1 && !is_linear_in_target(formula);
  const bool feeds_back = lag < length_on(times, horizon, "the horizon");

  for (auto first = pending.begin(); first != pending.end();) {
    const auto last = std::ranges::upper_bound(first, pending.end(), first->time + step, {}, &Pending::time);
    std::vector<Pending> rows(std::exchange(first, last), last);
    std::ranges::stable_sort(rows, {}, &Pending::group);
    const auto with_targets = [&](std::vector<double> targets) {
      return InputBlock(part_of(block, rows, formula.target, std::move(targets)), shard, formula, past);
    };
    const HostMatrix<double> values =
        predictor.predict(predictor.load(with_targets(std::vector(rows.size(), missing))));
    std::vector<double> fed(values.data(), values.data() + rows.size());
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const double* range = row_of(model.fits.target_ranges, block.groups.begin + rows[i].group);
      if (holds_range && !std::isnan(fed[i])) fed[i] = clamped(fed[i], range[0], range[1]);
      forecasts(0, rows[i].row) = feeds_back ? fed[i] : values(0, i);
    }
    if (first == pending.end() && !to_the_end) break;
    if (const InputBlock known = with_targets(std::move(fed)); known.history)
      past.handed = known.history->short_tail(formula);
  }
  return forecasts;
}

}  // namespace

bool reads_own_target(const Formula& formula) {
  return std::ranges::any_of(formula.inputs,
                             [&](const Input& input) { return input.variable.column == formula.target; });
}

Recursion::Recursion(const ExecutionSpace& space, const Model& model, Blocks& blocks, Duration horizon)
    : model_(model), blocks_(blocks), horizon_(horizon), tails_(blocks.shard(), past_of(model)) {
  tails_.relay([&](Index number, Past past) {
    const LoadedBlock& block = blocks.load(number);
    const Span bundle = blocks.shard().last_bundle(number);
    const Block last = block.last_groups(bundle.size());
    // Outside the span of the forecasts, the end of training is as good a start as any.
    if (!block.history || std::ranges::all_of(last.grouping.groups, [](Span rows) { return rows.size() == 0; }))
      return Table();
    BlockPredictor uncounted(space, model, {});
    forecast_block(uncounted, model, blocks.shard(), last, block.history->timeline().times(), horizon, past, true);
    return past.handed;
  });
}

HostMatrix<double> Recursion::forecast(BlockPredictor& predictor, Index block) const {
  const LoadedBlock& loaded = blocks_.load(block);
  if (!loaded.history) return no_forecasts(loaded);
  Past past = tails_.of(block);
  return forecast_block(predictor, model_, blocks_.shard(), loaded, loaded.history->timeline().times(), horizon_, past,
                        false);
}

}  // namespace tamarack::internal
