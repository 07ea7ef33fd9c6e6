// What columns from NumPy and from Arrow have in common.
#pragma once

#include "data/column.hpp"
#include "time/time.hpp"

namespace tamarack::internal::python {

/// What a column's numbers stand for, where they are times.
struct Clock {
  double per_second = 0;  ///< above 0 for counts that become seconds
  bool is_date = false;   ///< since 1970, and not a length of time
  std::string zone{};     ///< a name, or an offset such as +02:00; empty for a wall clock
  TimeUnits units{};      ///< CF's, for numbers that stay as they are
};

/// The value that stands for "missing" in a column of T.
template <class T>
constexpr T gap() {
  if constexpr (std::is_floating_point_v<T>)
    return std::numeric_limits<T>::quiet_NaN();
  else
    return std::is_signed_v<T> ? std::numeric_limits<T>::min() : std::numeric_limits<T>::max();
}

/// A column of `value(row)`, which may be a `gap`.
template <class T, class Value>
Column gathered(Index rows, const Value& value) {
  const auto values = allocate<HostArray<T>>("imported", rows);
  for (Index row = 0; row < rows; ++row) values(row) = value(row);
  return column_of(values, static_cast<double>(gap<T>()));
}

/// The entries of a dictionary that some codes pick. A code that is negative or missing picks none.
Column decoded(const Column& dictionary, const Column& codes, const std::string& name);

/// How a job reads one column's dates.
struct DateUse {
  bool as_labels = false;
  bool has_zone = false;  ///< the job states one
};

/// The units of the column that `with_times` gives; empty if it has none.
TimeUnits units_of(const Clock& clock, DateUse use);

/// Counts of time as seconds. Dates become ISO 8601 where only the rules for text give their meaning.
Column with_times(const Column& column, const Clock& clock, DateUse use);

}  // namespace tamarack::internal::python
