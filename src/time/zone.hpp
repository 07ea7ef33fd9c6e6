#pragma once

#include <memory>
#include <string>

namespace tamarack::internal {

/// A zone of the system's time zone database, or none. Times are in seconds since 1970.
class TimeZone {
 public:
  /// The instants at which clocks showed a time. They differ where clocks went back over it.
  struct Showings {
    double first;
    double last;
    bool skipped = false;  ///< clocks jumped over it, and both are the instant of that jump
  };

  TimeZone() = default;

  /// An empty name is none. Throws a UsageError for one that is unknown.
  explicit TimeZone(std::string name);

  [[nodiscard]] bool is_stated() const { return rules_ != nullptr; }
  [[nodiscard]] const std::string& name() const { return name_; }

  // Of a zone that is stated.
  [[nodiscard]] double wall_at(double instant) const;
  [[nodiscard]] Showings showings_of(double wall) const;

 private:
  struct Rules;

  std::string name_;
  std::shared_ptr<const Rules> rules_;
};

}  // namespace tamarack::internal
