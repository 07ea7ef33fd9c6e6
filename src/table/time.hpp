#pragma once

#include <optional>
#include <string>

#include "table/grouping.hpp"

namespace tamarack::internal {

/// A time column as numbers: its own, or seconds since 1970 for ISO 8601 text (in UTC where it has offsets).
/// An error names `name` and the row of a value that is no time.
Column as_times(const Column& column, const std::string& name);

/// The rows with a time from `from` on and before `until`. A bound with no offset is on the column's wall clock.
RowSelection rows_between(const Column& column, const std::string& name, const std::optional<std::string>& from,
                          const std::optional<std::string>& until);

}  // namespace tamarack::internal
