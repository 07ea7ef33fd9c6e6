#include "forecast/stepper.hpp"

#include <tamarack/error.hpp>

#include "adapt/tracker.hpp"
#include "core/text.hpp"
#include "forecast/distributions.hpp"
#include "forecast/group_response.hpp"
#include "forecast/predictive.hpp"

namespace tamarack::internal {
namespace {

Times clock_of(const Model& model) {
  if (!model.options.adapt) throw UsageError("a stepper needs a model that was fitted with the option adapt");
  if (model.basis.formula().scale)
    throw UsageError("a stepper cannot take a model with a scale; update it with tables");
  const std::string& time = model.options.time;
  TimeEncoding encoding{.time = time, .zone = TimeZone(model.options.time_zone)};
  if (const auto units = model.units.find(time); units != model.units.end())
    encoding.own[time] =
        units->second.is_text() ? TimeUnits{"seconds since 1970-01-01", units->second.calendar} : units->second;
  const Times clock = encoding.times(Column(std::vector{0.0}), time);
  if (clock.are_dates() && std::isnan(clock.unit)) throw UsageError("a stepper cannot count time in months or years");
  return clock;
}

/// Numbers on the stack, or for a model with very many terms in memory that its thread keeps.
class Workspace {
 public:
  explicit Workspace(Index count) {
    thread_local std::vector<double> wide;
    if (count > std::ssize(stack_) && std::ssize(wide) < count) wide.resize(count);
    values_ = count > std::ssize(stack_) ? wide.data() : stack_.data();
  }
  ~Workspace() = default;
  TAMARACK_PINNED(Workspace);

  [[nodiscard]] double* data() const { return values_; }

 private:
  std::array<double, 4096> stack_;
  double* values_;
};

}  // namespace

Stepper::Stepper(const Model& model, const RowPredictor& rows, Index least_capacity)
    : model_(model),
      rows_(rows),
      clock_(clock_of(model)),
      horizon_(Horizon::stated(model.options.horizon, clock_)),
      // A day is an hour longer where the clocks go back.
      states_(
          model.adaptive.part({0, model.groups()}, std::max(least_capacity, model.adaptive.capacity() * 9 / 8 + 1))) {}

RowTime Stepper::place(const Tracker& tracker, double time) const {
  if (!std::isfinite(time)) throw Error("the time is " + format_number(time));
  if (clock_.are_dates()) time = clock_.instants.value(0) + time * clock_.unit;
  // With no zone, the wall clock keeps the offset that it last had.
  const double offset = tracker.state[Tracker::last_stamp] - tracker.state[Tracker::last_time];
  const double wall = clock_.zone.is_stated() ? clock_.zone.wall_at(time) : time + (std::isfinite(offset) ? offset : 0);
  return {time, horizon_.stamp(time, wall), horizon_.cutoff(time, wall)};
}

double Stepper::weight_or_usual(Index group, double weight) const {
  if (weight < 0 || weight == infinity) throw Error("the weight is " + format_number(weight));
  return std::isnan(weight) ? model_.fits.mean_weight(group) : weight;
}

double Stepper::predict(Index group, double time, const double* values, std::optional<double> level,
                        double weight) const {
  const Family& family = model_.basis.formula().family;
  if (level && !(*level > 0 && *level < 1))
    throw UsageError("a quantile's level is between 0 and 1, not " + format_number(*level));
  if (level && family.traits().distribution == Distribution::none)
    throw UsageError("the family " + family.name() + " has no distribution to take quantiles from");
  const Index size = Tracker::state_size(states_.inputs);
  const Workspace room(size + states_.inputs + Tracker::scratch_size(states_.inputs));
  double* terms = room.data() + size;
  NewRow row{rows_.linear(group, values, terms), 0, weight_or_usual(group, weight), 0, 0};
  // Learning for a later time would tell the rows before it too much, so that is done on a copy.
  Tracker tracker = states_.tracker(group, terms + states_.inputs);
  std::copy_n(std::exchange(tracker.state, room.data()), size, room.data());
  const RowTime now = place(tracker, time);
  if (std::isnan(row.linear)) return missing;
  if (tracker.has_passed(now.time))
    throw Error("group " + in_quotes(model_.keys.name(group)) + " has learnt from targets after the time " +
                format_number(time));
  tracker.advance_to(now, family);
  std::array<double, Tracker::filters> forecasts{};
  row.linear += tracker.shift_of(terms, 1, forecasts.data());
  if (!level) return response_of(model_, group).mean(row.linear);
  set_adapted_noise(model_, group, tracker.noise(tracker.bounds().scale()), tracker.doubt_at(now.time), row);
  return adapted_bound(model_, group, row, tracker.bounds().bound(ConformalBounds::Place::of(normal_quantile(*level))));
}

bool Stepper::update(Index group, double time, const double* values, double target, double weight) {
  const Formula& formula = model_.basis.formula();
  if (std::isinf(target)) throw Error("the target is infinite");
  if (!std::isnan(target) && !formula.family.targets.has(target))
    formula.family.reject_target(formula.target, target, "1");
  weight = weight_or_usual(group, weight);
  const Workspace room(states_.inputs + Tracker::scratch_size(states_.inputs));
  const Tracker tracker = states_.tracker(group, room.data() + states_.inputs);
  const RowTime now = place(tracker, time);
  const double linear = rows_.linear(group, values, room.data());
  if (std::isnan(linear + target) || weight == 0 || !(now.time > tracker.state[Tracker::last_time])) return false;
  const double* oldest = tracker.waiting_row(0);
  if (tracker.waiting_rows() == tracker.capacity &&
      !Tracker::is_due(oldest[Tracker::row_time], oldest[Tracker::row_stamp], now))
    throw Error("the stepper has room for " + counted(tracker.capacity, "row") +
                " of a group within one horizon; make it with more");
  tracker.advance_to(now, formula.family);
  std::array<double, Tracker::filters> forecasts{};
  const double shift = tracker.shift_of(room.data(), 1, forecasts.data());
  tracker.add(now, {formula.family, model_.fits.dispersion(group)}, {target, weight, linear, shift, forecasts.data()});
  return true;
}

}  // namespace tamarack::internal
