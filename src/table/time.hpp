#pragma once

#include <string>

#include "table/column.hpp"

namespace tamarack {

/// A time column as numbers: its own, or seconds since 1970 for ISO 8601 text (in UTC where it has offsets).
/// An error names `name` and the row of a value that is no time.
Column as_times(const Column& column, const std::string& name);

}  // namespace tamarack
