// Which rows a History keeps for those that come later.
#include <cmath>
#include <set>
#include <tuple>

#include "core/text.hpp"
#include "data/reshape.hpp"
#include "series/history.hpp"

namespace tamarack::internal {
namespace {

using Moments = Timeline::Moments;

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

/// The rows of a tail, as they are chosen.
class KeptRows {
 public:
  /// What of the last trained rows later ones read.
  struct Reach {
    double time = 0;
    std::vector<LastValues> values;
    Index rows = 0;  ///< of each group, whatever they lack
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
    const auto trained_in = [&](Index group) {
      const Moments own = timeline_.of_group(group);
      return own.first(std::ranges::upper_bound(own, last, {}, &Timeline::Moment::time) - own.begin());
    };
    timeline_.for_members(series, [&](Index group) {
      const Moments own = trained_in(group);
      std::for_each(own.end() - std::min(reach_.rows, std::ssize(own)), own.end(), keep);
    });
    for (const LastValues& wanted : reach_.values) {
      if (wanted.of_series) {
        wanted.find(trained, keep);
        continue;
      }
      timeline_.for_members(series, [&](Index group) { wanted.find(trained_in(group), keep); });
    }
  }

  const Timeline& timeline_;
  Reach reach_;
  std::vector<Kept> kept_;
};

KeptRows::Reach reach_of(const Formula& formula, const Table& variables, const Times& times, bool keeps_forecasts) {
  KeptRows::Reach reach;
  for (const Input& input : formula.inputs) {
    for (const Step& step : input.variable.steps) {
      if (step.kind == Step::Kind::lag) reach.time = std::max(reach.time, time_to_keep(times, step.by));
      if (step.kind == Step::Kind::ewm)
        reach.values.push_back(last_means(step, variables[step.label], times, formula.rules > 1));
    }
    if (input.window > 0) reach.values.push_back({variables[input.name()], input.window});
    // A recursion goes on from its last forecasts, in rows that have no values of their own.
    if (keeps_forecasts && input.variable.column == formula.target)
      reach.rows = std::max(reach.rows, Index{input.window > 0 ? input.window : 1});
  }
  return reach;
}

}  // namespace

bool History::corrects_tail(const Formula& formula, Index row) const {
  const Index old = timeline_.tail_row(row);
  if (old < 0 || !timeline_.is_stored(old) || timeline_.tail()["trained"].value(old) == 0) return false;
  const auto cell = [](const Column& column, Index at) {
    const double value = column.value(at);
    if (std::isnan(value)) return std::string();
    return column.is_text() ? column.texts()[static_cast<std::size_t>(value)] : format_number(value);
  };
  return std::ranges::any_of(formula.inputs, [&](const Input& input) {
    const auto found = values_.find(input.variable.label(0));
    if (found == values_.end() || found->second.recalled.size() == 0) return false;
    const Values& both = found->second;
    if (both.own.is_text() || both.recalled.is_text()) return cell(both.own, row) != cell(both.recalled, old);
    return !is_same_number(both.own.value(row), both.recalled.value(old));
  });
}

std::vector<std::string> History::tail_columns(const Formula& formula) {
  std::vector<std::string> names{"group", "time", "wall", "trained"};
  for (const std::string& label : kept_labels(formula)) names.push_back(tail_name(label));
  return names;
}

Table History::tail(const Formula& formula, const std::vector<Part>& parts) const {
  Table variables;
  for (const std::string& label : kept_labels(formula)) variables.add(label, with_tail(label));
  KeptRows kept(timeline_, reach_of(formula, variables, timeline_.times(), parts.empty()));
  const bool has_stored = timeline_.tail().rows() > 0;
  const Column was_trained = has_stored ? timeline_.tail()["trained"] : Column();
  const auto part_of = [&](const Timeline::Moment& now) {
    const Index old = timeline_.tail_row(now.row);
    const Part own = now.row < table_.rows() ? parts[now.row] : Part::none;
    if (old < 0 || !timeline_.is_stored(old)) return own;
    return was_trained.value(old) != 0 ? Part::trained : std::max(own, Part::selected);
  };
  const auto is_own = [&](const Timeline::Moment& now) {
    return now.row < table_.rows() || timeline_.is_stored(now.row - table_.rows());
  };
  for (Index series = 0; series < timeline_.groups(); ++series) {
    const Moments own = timeline_.of_series(series);
    const auto end_of = [&](Part least) {
      Index end = std::ssize(own);
      while (end > 0 && !parts.empty() && part_of(own[end - 1]) < least) --end;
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
