// Times that are not ISO 8601: by strptime's formats, and in several columns.
#pragma once

#include <optional>
#include <string>

#include "data/column.hpp"

namespace tamarack::internal {

/// Throws a UsageError for a format that cannot tell a time.
void check_date_format(const std::string& format);

/// A text as a number or ISO 8601: read by strptime's `format` where there is one that fits, else as it is.
std::optional<std::string> restate_time(const std::string& text, const std::string& format);

/// The same for a whole column. An error names `source` and the row of a value that is no time.
Column restate_times(const Column& column, const std::string& name, const std::string& format,
                     const std::string& source);

/// Each row's texts with spaces between them, for `format` to read. With none, a day and a clock become ISO 8601.
Column join_time_parts(const std::vector<Column>& parts, const std::string& format);

/// Ends a message about a text that is no time.
std::string why_no_time(const std::string& text, const std::string& format);

}  // namespace tamarack::internal
