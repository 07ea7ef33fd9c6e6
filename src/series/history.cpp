#include "series/history.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "data/reshape.hpp"
#include "time/derive.hpp"

namespace tamarack::internal {
namespace {

using Moments = std::span<const Timeline::Moment>;

std::string tail_name(const std::string& label) { return "input:" + label; }

/// How much of a series the rows after it read.
struct Reach {
  Index values = 0;
  std::vector<Duration> lags;
};

/// By label.
std::map<std::string, Reach> reaches_of(const Formula& formula) {
  std::map<std::string, Reach> reaches;
  const auto need = [&](const std::string& label, Index values) {
    reaches[label].values = std::max(reaches[label].values, values);
  };
  for (const Input& input : formula.inputs) {
    for (std::size_t i = 0; i < input.variable.steps.size(); ++i) {
      const Step& step = input.variable.steps[i];
      if (step.kind == Step::Kind::lag) reaches[input.variable.label(i)].lags.push_back(step.by);
      if (step.kind == Step::Kind::ewm) need(step.label, 1);
    }
    if (input.window > 0) need(input.name(), input.window);
  }
  return reaches;
}

/// The moments that hold a series' last `count` finite values, and its last value, which an ewm keeps if it is
/// infinite.
std::vector<Index> last_values(Moments moments, const Column& series, Index count) {
  std::vector<Index> found;
  for (Index at = std::ssize(moments) - 1; at >= 0 && count > 0; --at) {
    const double value = series.value(moments[at].row);
    if (std::isfinite(value) || (found.empty() && std::isinf(value))) found.push_back(at);
    count -= std::isfinite(value) ? 1 : 0;
  }
  return found;
}

/// With room for rounding, for longer months and for clocks that change.
double time_to_keep(const Times& times, Duration by) {
  const double margin = by.unit == Duration::Unit::months ? 5 * day_seconds : 0;
  return 1.001 * length_on(times, by, "lag()") + margin + (by.is_on_wall() ? day_seconds : 0);
}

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

}  // namespace

Column History::values_of(const Variable& variable) {
  if (!series_.contains(variable.label(0))) {
    const bool stored = table_.has(variable.column);
    Column column = stored ? table_[variable.column] : TextColumnBuilder::missing_rows(table_.rows());
    // The tail has a column's numbers in the units of training.
    series_[variable.label(0)] = column.is_text() ? column : time_encoding_.numbers(column, variable.column);
  }
  for (std::size_t i = 0; i < variable.steps.size(); ++i) {
    const Step& step = variable.steps[i];
    if (series_.contains(step.label)) continue;
    Column values;
    if (step.reads_history()) {
      values = step.kind == Step::Kind::lag ? lag_of(variable, i) : ewm_of(variable, i);
    } else {
      values = apply_step(variable, i, series_.at(variable.label(i)), time_encoding_.as_trained());
    }
    values.set_origin(table_.origin());
    series_[step.label] = values;
  }
  return series_.at(variable.label());
}

Column History::with_tail(const std::string& label) const {
  const Column& own = series_.at(label);
  if (timeline_.tail().rows() == 0) return own;
  const bool all_missing = own.is_text() && own.texts().empty();
  Column joined =
      concatenate({all_missing ? Column(std::vector(own.size(), missing)) : own, timeline_.tail()[tail_name(label)]});
  joined.set_origin(table_.origin());
  return joined;
}

Column History::lag_of(const Variable& variable, std::size_t step) const {
  Column operand = with_tail(variable.label(step)).as_labels();
  if (!operand.is_text() && operand.storage() > Storage::float32) operand = map_values(operand, std::identity());
  return take_rows(operand, timeline_.earlier_rows(variable.steps[step].by, variable.steps[step].label));
}

Column History::ewm_of(const Variable& variable, std::size_t step) const {
  const Column operand = numbers_after(variable, step, series_.at(variable.label(step)), time_encoding_.as_trained());
  const Step& own = variable.steps[step];
  const Column before = timeline_.tail().rows() > 0 ? timeline_.tail()[tail_name(own.label)] : Column();
  std::vector<double> means(table_.rows(), missing);
  for_host_items("ewm", timeline_.groups(), [&](Index group) {
    double mean = missing;
    for (const Timeline::Moment& now : timeline_.of(group)) {
      const bool stored = now.row >= table_.rows();
      const double value = stored ? before.value(now.row - table_.rows()) : operand.value(now.row);
      if (std::isnan(value)) continue;
      // An infinite mean stays so, that the rows which use it are rejected.
      if (!std::isinf(mean)) mean = stored || std::isnan(mean) ? value : own.alpha * value + (1 - own.alpha) * mean;
      if (!stored) means[now.row] = mean;
    }
  });
  return Column(std::move(means));
}

Column History::window_of(const Input& input) {
  values_of(input.variable);
  const Column values =
      numbers_after(input.variable, input.variable.steps.size(), with_tail(input.name()), time_encoding_.as_trained());
  std::vector<double> derived(table_.rows(), missing);
  for_host_items("history", timeline_.groups(), [&](Index group) {
    std::vector<double> series;
    std::vector<Index> rows;
    for (const Timeline::Moment& now : timeline_.of(group)) {
      if (!std::isfinite(values.value(now.row))) continue;
      series.push_back(values.value(now.row));
      rows.push_back(now.row);
    }
    series =
        input.kind == Input::Kind::previous ? previous_values(std::move(series)) : recent_means(series, input.window);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (rows[i] < table_.rows()) derived[rows[i]] = series[i];
    }
  });
  return Column(std::move(derived));
}

std::vector<std::string> History::tail_columns(const Formula& formula) {
  std::vector<std::string> names{"group", "time", "wall", "trained"};
  for (const auto& entry : reaches_of(formula)) names.push_back(tail_name(entry.first));
  return names;
}

Table History::tail(const Formula& formula, const std::vector<Part>& parts) const {
  std::vector<std::pair<Column, Index>> series;
  double reach = 0;
  for (const auto& [label, own] : reaches_of(formula)) {
    series.emplace_back(with_tail(label), own.values);
    for (const Duration& by : own.lags) reach = std::max(reach, time_to_keep(timeline_.times(), by));
  }
  std::array<std::vector<double>, 4> places;
  std::vector<Index> rows;
  for (Index group = 0; group < timeline_.groups(); ++group) {
    const Moments own = timeline_.of(group);
    const auto is_own = [&](const Timeline::Moment& moment) { return moment.row < table_.rows(); };
    const auto end_of = [&](Part least) {
      Index end = std::ssize(own);
      while (end > 0 && !parts.empty() && !(is_own(own[end - 1]) && parts[own[end - 1].row] >= least)) --end;
      return end;
    };
    const Moments trained = own.first(end_of(Part::trained));
    if (trained.empty() && (own.empty() || is_own(own[0]))) continue;
    // With no trained row of its own, a group that goes on from another block adds to that block's tail.
    const Index first =
        trained.empty() ? std::ranges::find_if(own, is_own) - own.begin()
                        : std::ranges::lower_bound(trained, trained.back().time - reach, {}, &Timeline::Moment::time) -
                              trained.begin();
    std::vector<Index> kept = list_of({first, std::max(first, end_of(Part::selected))});
    for (const auto& [values, count] : series)
      std::ranges::copy(last_values(trained, values, count), std::back_inserter(kept));
    if (!std::ranges::is_sorted(kept)) std::ranges::sort(kept);
    drop_repeats(kept);
    for (const Index at : kept) {
      rows.push_back(own[at].row);
      places[0].push_back(static_cast<double>(timeline_.first_group() + group));
      places[1].push_back(own[at].time);
      places[2].push_back(own[at].wall);
      places[3].push_back(at < std::ssize(trained) ? 1 : 0);
    }
  }
  const std::vector<std::string> names = tail_columns(formula);
  Table tail;
  for (std::vector<double>& values : places) tail.add(names[tail.columns().size()], Column(std::move(values)));
  for (const auto& entry : series) {
    const Column kept = take_rows(entry.first, rows).as_labels();
    tail.add(names[tail.columns().size()], kept.is_text() ? kept : map_values(kept, std::identity()));
  }
  return tail;
}

}  // namespace tamarack::internal
