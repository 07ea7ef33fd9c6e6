#include "series/history.hpp"

#include <algorithm>
#include <cmath>

#include "data/reshape.hpp"
#include "time/derive.hpp"

namespace tamarack::internal {
namespace {

/// A sum with so many digits that it is nearly always exact, and so does not depend on where the series was cut.
struct LongSum {
  double high = 0;
  double low = 0;

  LongSum operator+(const LongSum& other) const {
    const double sum = high + other.high;
    const double taken = sum - high;
    return {sum, low + other.low + ((high - (sum - taken)) + (other.high - taken))};
  }
};

/// Each window is the end of one block of `window` values and the start of the next. Nothing is ever subtracted, so an
/// outlier leaves no trace once it has passed.
std::vector<double> recent_means(const std::vector<double>& values, Index window) {
  // A power of two, so that no sum overflows and no digit is lost.
  const double scale = std::ldexp(1.0, -1 - std::ilogb(static_cast<double>(window)));
  std::vector<double> means(values.size());
  std::vector<LongSum> block_ends(std::min(window, std::ssize(values)) + 1);
  LongSum block_start;
  for (Index i = 0; i < std::ssize(values); ++i) {
    if (i >= window && i % window == 0) {
      block_start = {};
      for (Index j = window - 1; j >= 0; --j)
        block_ends[j] = block_ends[j + 1] + LongSum{scale * values[i - window + j]};
    }
    block_start = block_start + LongSum{scale * values[i]};
    const LongSum sum = block_ends[i % window + 1] + block_start;
    means[i] = (sum.high + sum.low) / (scale * static_cast<double>(std::min(i + 1, window)));
  }
  return means;
}

std::vector<double> previous_values(std::vector<double> values) {
  if (!values.empty()) std::ranges::copy_backward(values.begin(), values.end() - 1, values.end());
  return values;
}

/// Tells where an ewm's stored means still hold. Training saw rows that the tail lacks, so they are better than any
/// that could be found anew, until a row that is given changes something.
struct StoredMeans {
  /// Of each row in turn: its place in the tail, its operand, the mean before it with the time of that, and its own
  /// time.
  bool stands(Index old, double operand, double mean, double time, double now) {
    if (timeline.rules() < 3 || old < 0 || !timeline.is_stored(old) || std::isnan(means.value(old))) return false;
    const bool follows =
        last >= 0 && std::fabs(mean - means.value(last)) <= 1e-13 * std::fabs(mean) && time == last_time;
    last = old;
    last_time = now;
    return (std::exchange(awaits_first, false) || follows) && !operands.is_text() && operand == operands.value(old);
  }

  const Timeline& timeline;
  const Column& means;
  const Column& operands;
  bool awaits_first;
  Index last = -1;
  double last_time = missing;
};

/// Whether a lag always finds a row with the same value of a calendar key.
bool keeps_part(Duration by, Step::Kind part) {
  const bool in_days = by.unit == Duration::Unit::days;
  if (part == Step::Kind::weekday) return in_days && std::fmod(by.amount, 7) == 0;
  return part == Step::Kind::hour && by.is_on_wall() && by.amount == std::floor(by.amount);
}

}  // namespace

bool reads_across_groups(const Formula& formula, const FitOptions& options) {
  if (formula.rules == 1 || !formula.reads_history()) return false;
  return std::ranges::any_of(options.group, [&](const std::string& key) {
    const std::optional<Step::Kind> part = calendar_key(key, options.time);
    if (!part) return false;
    const auto leaves = [kind = *part](const Step& step) {
      return step.has_half_life() || (step.kind == Step::Kind::lag && !keeps_part(step.by, kind));
    };
    return std::ranges::any_of(formula.inputs,
                               [&](const Input& input) { return std::ranges::any_of(input.variable.steps, leaves); });
  });
}

Column History::values_of(const Variable& variable) {
  if (!values_.contains(variable.label(0))) values_[variable.label(0)] = column_named(variable);
  for (std::size_t i = 0; i < variable.steps.size(); ++i) {
    const Step& step = variable.steps[i];
    if (values_.contains(step.label)) continue;
    Values values;
    if (step.reads_history()) {
      values = step.kind == Step::Kind::lag ? lag_of(variable, i) : ewm_of(variable, i);
    } else {
      values = function_of(variable, i);
    }
    values.own.set_origin(table_.origin());
    values_[step.label] = values;
  }
  return values_.at(variable.label()).own;
}

Column History::stored(const std::string& label) const {
  const Table& tail = timeline_.tail();
  return tail.has(tail_name(label)) ? tail[tail_name(label)] : Column();
}

Column History::with_tail(const std::string& label) const {
  const auto& [own, recalled] = values_.at(label);
  if (recalled.size() == 0) return own;
  const bool all_missing = own.is_text() && own.texts().empty();
  Column joined = concatenate({all_missing ? Column(std::vector(own.size(), missing)) : own, recalled});
  joined.set_origin(table_.origin());
  return joined;
}

History::Values History::column_named(const Variable& variable) const {
  const Column recalled = stored(variable.label(0));
  if (table_.has(variable.column)) {
    const Column& column = table_[variable.column];
    // The tail has a column's numbers in the units of training.
    return {column.is_text() ? column : time_encoding_.numbers(column, variable.column), recalled};
  }
  if (recalled.size() == 0 || !timeline_.overlaps()) return {TextColumnBuilder::missing_rows(table_.rows()), recalled};
  std::vector<Index> rows = list_of({0, table_.rows()});
  for (Index& row : rows) row = timeline_.tail_row(row);
  return {take_rows(recalled, rows), recalled};
}

History::Values History::function_of(const Variable& variable, std::size_t step) const {
  const Values& operand = values_.at(variable.label(step));
  const auto apply = [&](const Column& values) {
    return apply_step(variable, step, values, time_encoding_.as_trained());
  };
  const Column recalled = stored(variable.steps[step].label);
  const bool may_change = timeline_.overlaps() && recalled.size() > 0 && !variable.steps[step].is_calendar_part();
  return {apply(operand.own), may_change ? apply(operand.recalled) : recalled};
}

History::Values History::lag_of(const Variable& variable, std::size_t step) {
  const Step& own = variable.steps[step];
  Column operand = with_tail(variable.label(step)).as_labels();
  if (!operand.is_text() && operand.storage() > Storage::float32) operand = map_values(operand, std::identity());
  std::vector<Index> earlier = timeline_.earlier_rows(own.by, own.label);
  if (variable.column == target_) rows_read_[own.label] = earlier;
  const std::span<const Index> rows(earlier);
  const Column recalled = stored(own.label);
  if (recalled.size() == 0 || !timeline_.overlaps()) return {take_rows(operand, rows.first(table_.rows())), recalled};
  // Training saw rows that the tail no longer has.
  for (Index row = 0; row < std::ssize(earlier); ++row) {
    if (earlier[row] < 0 && timeline_.tail_row(row) >= 0) earlier[row] = operand.size() + timeline_.tail_row(row);
  }
  operand = concatenate({operand, recalled});
  return {take_rows(operand, rows.first(table_.rows())), take_rows(operand, rows.subspan(table_.rows()))};
}

History::Values History::ewm_of(const Variable& variable, std::size_t step) const {
  const Step& own = variable.steps[step];
  const std::string label = variable.label(step);
  const Column operand = numbers_after(variable, step, timeline_.overlaps() ? with_tail(label) : values_.at(label).own,
                                       time_encoding_.as_trained());
  const Column before = stored(own.label);
  const Column operand_before = stored(label);
  const Forgetting forgetting = forgetting_of(own, timeline_.times());
  const Index rows = table_.rows();
  const Index given_rows = table_.has(variable.column) ? rows : 0;
  std::vector<double> means(rows, missing);
  std::vector<double> recalled(before.size(), missing);
  for_host_items("ewm", timeline_.groups(), [&](Index run) {
    double mean = missing;
    double time = missing;
    StoredMeans kept{timeline_, before, operand_before, !timeline_.resumes_stored(run)};
    for (const Timeline::Moment& now : own.has_half_life() ? timeline_.of_series(run) : timeline_.of_group(run)) {
      const Index old = timeline_.tail_row(now.row);
      const bool stands = timeline_.overlaps() && kept.stands(old, operand.value(now.row), mean, time, now.time);
      const bool resumes =
          stands || (old >= 0 && now.row >= given_rows && (std::isnan(mean) || timeline_.is_settled(now.row)));
      const double value = resumes ? before.value(old) : operand.value(now.row);
      if (std::isnan(value)) continue;
      // An infinite mean stays so, that the rows which use it are rejected.
      if (std::isnan(mean) || (resumes && !std::isinf(mean))) {
        mean = value;
      } else if (!std::isinf(mean)) {
        const double weight = forgetting.weight_after(now.time - time, timeline_.usual_step(run));
        mean = weight * value + (1 - weight) * mean;
      }
      time = now.time;
      (now.row < rows ? means[now.row] : recalled[now.row - rows]) = mean;
    }
  });
  return {Column(std::move(means)), Column(std::move(recalled))};
}

Column History::window_of(const Input& input) {
  values_of(input.variable);
  const Column values =
      numbers_after(input.variable, input.variable.steps.size(), with_tail(input.name()), time_encoding_.as_trained());
  std::vector<double> derived(table_.rows(), missing);
  for_host_items("history", timeline_.groups(), [&](Index group) {
    std::vector<double> run;
    std::vector<Index> rows;
    run.reserve(timeline_.of_group(group).size());
    rows.reserve(run.capacity());
    const auto end_run = [&] {
      run = input.kind == Input::Kind::previous ? previous_values(std::move(run)) : recent_means(run, input.window);
      for (std::size_t i = 0; i < rows.size(); ++i) {
        if (rows[i] < table_.rows()) derived[rows[i]] = run[i];
      }
      run.clear();
      rows.clear();
    };
    double time = missing;
    for (const Timeline::Moment& now : timeline_.of_group(group)) {
      const double value = values.value(now.row);
      if (!std::isfinite(value)) continue;
      if (steps_in(now.time - std::exchange(time, now.time), timeline_.usual_step(group)) > input.window) end_run();
      run.push_back(value);
      rows.push_back(now.row);
    }
    end_run();
  });
  return Column(std::move(derived));
}

}  // namespace tamarack::internal
