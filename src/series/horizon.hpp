// Lengths of time on a table's own times: how far back a lag reads, and which targets a forecast may use.
#pragma once

#include "terms/formula.hpp"
#include "time/time.hpp"

namespace tamarack::internal {

/// What `by` amounts to on these times: their own units or seconds, with a month as a twelfth of a year. Throws if it
/// does not suit them.
double length_on(const Times& times, Duration by, const std::string& user);

/// How far a time may be from the one wanted, by rounding alone: 0.3 - 0.1 is not 0.2.
double slack_at(double time, double length, bool narrow);

/// From a month's last day, the same time on the last day of an earlier month. NaN from any other day.
double earlier_month_end(double wall, double months, Calendar calendar);

/// A row is old enough for a later one if its `stamp` is at most that one's `cutoff`.
class Horizon {
 public:
  /// With no length, any earlier row is.
  Horizon(std::optional<Duration> by, const Times& times);
  /// From an option's text, which may be empty.
  static Horizon stated(const std::string& text, const Times& times) {
    return {text.empty() ? std::nullopt : std::optional(Duration::parse(text)), times};
  }

  [[nodiscard]] double length() const { return length_; }
  [[nodiscard]] double stamp(double time, double wall) const { return by_.is_on_wall() ? wall : time; }
  [[nodiscard]] double cutoff(double time, double wall) const;

 private:
  Duration by_;
  double length_;
  Calendar calendar_;
  bool is_narrow_;
};

/// The option `horizon`, as a model keeps it: that which is stated, or if it adapts the target's shortest lag. Throws a
/// UsageError if a lag would read a target inside it.
std::string settle_horizon(const Formula& formula, const FitOptions& options, const TimeEncoding& time_encoding);

}  // namespace tamarack::internal
