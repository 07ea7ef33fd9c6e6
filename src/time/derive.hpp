// The functions of a derived input that read one row at a time.
#pragma once

#include "formula/variable.hpp"
#include "time/time.hpp"

namespace tamarack::internal {

/// The values that a calendar part goes through, from `first` on.
struct Cycle {
  double first;
  double period;
};

/// Of a variable that is an hour, a weekday, a yearday or a month.
std::optional<Cycle> cycle_of(const Variable& variable, const TimeEncoding& time_encoding);

/// What the first `count` steps gave, as numbers.
Column numbers_after(const Variable& variable, std::size_t count, const Column& values,
                     const TimeEncoding& time_encoding);

/// A step that reads no history. The logarithm of a value that is not above 0 is -∞, so that a row which uses it is
/// rejected.
Column apply_step(const Variable& variable, std::size_t step, const Column& operand, const TimeEncoding& time_encoding);

/// A variable that reads no history.
Column derive(const Variable& variable, const Table& table, const TimeEncoding& time_encoding);

/// What a job asks of a variable's column, where it takes the variable itself as `use` says.
ColumnRequest request_for(const Variable& variable, ColumnRequest::Use use);

}  // namespace tamarack::internal
