#include "time/zone.hpp"

#include <cmath>

#include <absl/time/time.h>
#include <tamarack/error.hpp>

#include "core/text.hpp"
#include "time/calendar.hpp"

namespace tamarack::internal {

struct TimeZone::Rules {
  absl::TimeZone zone;
};

TimeZone::TimeZone(std::string name) : name_(std::move(name)) {
  if (name_.empty()) return;
  // Abseil also takes paths and "localtime", which would mean another zone on the next machine.
  const bool is_name = name_[0] >= 'A' && name_[0] <= 'Z' && name_.find_first_of(".:") == std::string::npos;
  Rules rules;
  if (!is_name || !absl::LoadTimeZone(name_, &rules.zone)) {
    throw UsageError("the time zone " + in_quotes(name_) +
                     " is unknown; --time-zone takes a name such as Europe/Paris or UTC, from the package tzdata");
  }
  rules_ = std::make_shared<const Rules>(rules);
}

double TimeZone::wall_at(double instant) const {
  if (!(std::fabs(instant) <= furthest_date)) return instant;
  return instant + rules_->zone.At(absl::FromUnixSeconds(static_cast<Index>(std::floor(instant)))).offset;
}

TimeZone::Showings TimeZone::showings_of(double wall) const {
  if (!(std::fabs(wall) <= furthest_date)) return {wall, wall};
  const double whole = std::floor(wall);
  const absl::TimeZone::TimeInfo found = rules_->zone.At(absl::CivilSecond(1970) + static_cast<Index>(whole));
  const auto seconds = [](absl::Time time) { return static_cast<double>(absl::ToUnixSeconds(time)); };
  if (found.kind == absl::TimeZone::TimeInfo::SKIPPED) return {seconds(found.trans), seconds(found.trans), true};
  return {seconds(found.pre) + (wall - whole), seconds(found.post) + (wall - whole)};
}

}  // namespace tamarack::internal
