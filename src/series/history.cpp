#include "series/history.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <tuple>

#include "data/reshape.hpp"
#include "time/derive.hpp"

namespace tamarack::internal {
namespace {

using Moments = Timeline::Moments;

std::string tail_name(const std::string& label) { return "input:" + label; }

/// The variables that a tail keeps: those that later rows read, and those from which an overlap derives them anew.
std::set<std::string> kept_labels(const Formula& formula) {
  std::set<std::string> labels;
  for (const Input& input : formula.inputs) {
    const Variable& variable = input.variable;
    if (input.window > 0) labels.insert(input.name());
    bool is_kept = input.window > 0;
    for (std::size_t i = variable.steps.size(); i-- > 0;) {
      const Step& step = variable.steps[i];
      if (step.kind == Step::Kind::ewm) labels.insert(step.label);
      is_kept = step.kind == Step::Kind::lag ||
                (formula.rules > 1 && (step.kind == Step::Kind::ewm || (is_kept && step.kind == Step::Kind::log)));
      if (is_kept) labels.insert(variable.label(i));
    }
  }
  return labels;
}

/// The last finite values of a variable that later rows read.
struct LastValues {
  Column values;
  Index count;
  double span = infinity;  ///< of time, beyond which one is enough
  bool of_series = false;  ///< or else of each group

  /// Calls `keep(moment)` for each, and for the very last value if it is infinite, since an ewm stays so.
  template <class Visitor>
  void find(Moments moments, const Visitor& keep) const {
    Index left = count;
    bool is_last = true;
    for (Index at = std::ssize(moments) - 1; at >= 0 && left > 0; --at) {
      const double value = values.value(moments[at].row);
      if (std::isnan(value)) continue;
      if (std::exchange(is_last, false) || std::isfinite(value)) keep(moments[at]);
      if (std::isfinite(value)) left = moments.back().time - moments[at].time > span ? 0 : left - 1;
    }
  }
};

/// Rows that overlap a tail take an ewm up from before their start. So for those it keeps the values of ten half-lives,
/// after which a fresh start weighs under a thousandth.
LastValues last_means(const Step& step, Column means, const Times& times, bool for_overlaps) {
  constexpr double half_lives = 10;
  const double most = for_overlaps ? 1000 : 1;
  if (step.has_half_life())
    return {std::move(means), static_cast<Index>(most), half_lives * length_on(times, step.by, step.label), true};
  const double count = 1 + std::ceil(half_lives * std::log(0.5) / std::log1p(-step.alpha));
  return {std::move(means), static_cast<Index>(std::min(most, count))};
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

/// The rows of a tail, as they are chosen.
class KeptRows {
 public:
  /// What of the last trained rows later ones read.
  struct Reach {
    double time = 0;
    std::vector<LastValues> values;
  };

  KeptRows(const Timeline& timeline, Reach reach) : timeline_(timeline), reach_(std::move(reach)) {}

  /// `trained` are a series' moments up to its last trained one, and `later` those to keep after that.
  void add(Index series, Moments trained, Moments later) {
    const Index first = std::ssize(kept_);
    const auto keep = [&](const Timeline::Moment& now, bool is_trained = true) {
      kept_.push_back({timeline_.first_group() + timeline_.group_of(series, now.row), now, is_trained});
    };
    if (!trained.empty()) keep_trained(series, trained, keep);
    for (const Timeline::Moment& now : later) keep(now, false);
    const auto place = [](const Kept& own) { return std::tuple(own.group, own.moment.time); };
    if (!std::ranges::is_sorted(kept_.begin() + first, kept_.end(), {}, place))
      std::ranges::sort(kept_.begin() + first, kept_.end(), {}, place);
    // NOLINTNEXTLINE(modernize-use-ranges): the clang of ROCm 5 cannot compile libstdc++'s subrange
    kept_.erase(std::unique(kept_.begin() + first, kept_.end()), kept_.end());
  }

  /// In the timeline's numbers.
  [[nodiscard]] std::vector<Index> rows() const {
    std::vector<Index> rows(kept_.size());
    std::ranges::transform(kept_, rows.begin(), [](const Kept& own) { return own.moment.row; });
    return rows;
  }

  /// The columns that every tail has.
  [[nodiscard]] Table places() const {
    Table table;
    const auto add = [&](const std::string& name, const auto& value) {
      std::vector<double> values(kept_.size());
      std::ranges::transform(kept_, values.begin(), value);
      table.add(name, Column(std::move(values)));
    };
    add("group", [](const Kept& own) { return static_cast<double>(own.group); });
    add("time", [](const Kept& own) { return own.moment.time; });
    add("wall", [](const Kept& own) { return own.moment.wall; });
    add("trained", [](const Kept& own) { return own.is_trained ? 1.0 : 0.0; });
    return table;
  }

 private:
  struct Kept {
    Index group;
    Timeline::Moment moment;
    bool is_trained;
    bool operator==(const Kept& other) const { return moment.row == other.moment.row; }
  };

  template <class Visitor>
  void keep_trained(Index series, Moments trained, const Visitor& keep) const {
    const double last = trained.back().time;
    const auto recent = std::ranges::lower_bound(trained, last - reach_.time, {}, &Timeline::Moment::time);
    std::for_each(recent, trained.end(), keep);
    for (const LastValues& wanted : reach_.values) {
      if (wanted.of_series) {
        wanted.find(trained, keep);
        continue;
      }
      timeline_.for_members(series, [&](Index group) {
        const Moments own = timeline_.of_group(group);
        wanted.find(own.first(std::ranges::upper_bound(own, last, {}, &Timeline::Moment::time) - own.begin()), keep);
      });
    }
  }

  const Timeline& timeline_;
  Reach reach_;
  std::vector<Kept> kept_;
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

History::Values History::lag_of(const Variable& variable, std::size_t step) const {
  const Step& own = variable.steps[step];
  Column operand = with_tail(variable.label(step)).as_labels();
  if (!operand.is_text() && operand.storage() > Storage::float32) operand = map_values(operand, std::identity());
  std::vector<Index> earlier = timeline_.earlier_rows(own.by, own.label);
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
  const double half_life = own.has_half_life() ? length_on(timeline_.times(), own.by, own.label) : missing;
  const auto weight_after = [&](double gap, Index group) {
    if (own.has_half_life()) return -std::expm1(std::log(0.5) * gap / half_life);
    const double steps = timeline_.steps_in(gap, group);
    return steps == 1 ? own.alpha : -std::expm1(steps * std::log1p(-own.alpha));
  };
  const Index rows = table_.rows();
  const Index given_rows = table_.has(variable.column) ? rows : 0;
  std::vector<double> means(rows, missing);
  std::vector<double> recalled(before.size(), missing);
  for_host_items("ewm", timeline_.groups(), [&](Index run) {
    double mean = missing;
    double time = missing;
    for (const Timeline::Moment& now : own.has_half_life() ? timeline_.of_series(run) : timeline_.of_group(run)) {
      const Index old = now.row < given_rows ? -1 : timeline_.tail_row(now.row);
      const bool resumes = old >= 0 && (std::isnan(mean) || timeline_.is_settled(now.row));
      const double value = resumes ? before.value(old) : operand.value(now.row);
      if (std::isnan(value)) continue;
      // An infinite mean stays so, that the rows which use it are rejected.
      if (std::isnan(mean) || (resumes && !std::isinf(mean))) {
        mean = value;
      } else if (!std::isinf(mean)) {
        const double weight = weight_after(now.time - time, run);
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
      if (!std::isfinite(values.value(now.row))) continue;
      if (timeline_.steps_in(now.time - std::exchange(time, now.time), group) > input.window) end_run();
      run.push_back(values.value(now.row));
      rows.push_back(now.row);
    }
    end_run();
  });
  return Column(std::move(derived));
}

std::vector<std::string> History::tail_columns(const Formula& formula) {
  std::vector<std::string> names{"group", "time", "wall", "trained"};
  for (const std::string& label : kept_labels(formula)) names.push_back(tail_name(label));
  return names;
}

Table History::tail(const Formula& formula, const std::vector<Part>& parts, bool for_overlaps) const {
  Table variables;
  for (const std::string& label : kept_labels(formula)) variables.add(label, with_tail(label));
  KeptRows::Reach reach;
  for (const Input& input : formula.inputs) {
    for (const Step& step : input.variable.steps) {
      if (step.kind == Step::Kind::lag) reach.time = std::max(reach.time, time_to_keep(timeline_.times(), step.by));
      if (step.kind == Step::Kind::ewm)
        reach.values.push_back(last_means(step, variables[step.label], timeline_.times(), for_overlaps));
    }
    if (input.window > 0) reach.values.push_back({variables[input.name()], input.window});
  }
  KeptRows kept(timeline_, std::move(reach));
  const auto is_own = [&](const Timeline::Moment& moment) { return moment.row < table_.rows(); };
  for (Index series = 0; series < timeline_.groups(); ++series) {
    const Moments own = timeline_.of_series(series);
    const auto end_of = [&](Part least) {
      Index end = std::ssize(own);
      while (end > 0 && !parts.empty() && !(is_own(own[end - 1]) && parts[own[end - 1].row] >= least)) --end;
      return end;
    };
    const Moments trained = own.first(end_of(Part::trained));
    if (trained.empty() && (own.empty() || is_own(own[0]))) continue;
    // With no trained row of its own, a series that goes on from another block adds to that block's tail.
    const Index first = trained.empty() ? std::ranges::find_if(own, is_own) - own.begin() : std::ssize(trained);
    kept.add(series, trained, own.subspan(first, std::max(first, end_of(Part::selected)) - first));
  }
  Table tail = kept.places();
  const std::vector<Index> rows = kept.rows();
  for (const auto& [label, values] : variables.columns()) {
    const Column taken = take_rows(values, rows).as_labels();
    tail.add(tail_name(label), taken.is_text() ? taken : map_values(taken, std::identity()));
  }
  return sorted_by_group(tail);
}

}  // namespace tamarack::internal
