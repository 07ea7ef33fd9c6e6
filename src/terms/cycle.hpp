#pragma once

#include "terms/effect.hpp"

namespace tamarack::internal {

/// Whether `period=` or `cyclic=True` makes a term cyclic.
inline bool read_cyclic(Parameters& term) {
  const bool has_period = term.text("period").has_value();
  const bool cyclic = term.flag("cyclic").value_or(has_period);
  if (!cyclic && has_period) term.reject("cyclic", "period= makes the term cyclic; drop one of the two");
  return cyclic;
}

/// Takes the call's own input as one that repeats. Returns its period, or NaN if the calendar or the data must tell it.
inline double take_cycle(Declaration& term) {
  const double period = term.text("period") == "auto" ? missing : term.positive("period").value_or(missing);
  term.take_number(Axis::Scale::own, is_missing(period) ? Input::Kind::cycle : Input::Kind::number);
  return period;
}

}  // namespace tamarack::internal
