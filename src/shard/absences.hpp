// Makes listed values and blanks missing, alike for every kind of dataset.
#pragma once

#include "shard/dataset.hpp"

namespace tamarack::internal {

/// A grid's axes keep all their values.
void mark_listed(Source& source, const MissingValues& listed);

/// Makes empty texts missing, but for the requested columns in which they are a level, which it returns. They never
/// are in `others`. Every rank takes part.
std::vector<std::string> mark_blanks(Source& source, const std::vector<ColumnRequest>& requests,
                                     const std::vector<std::string>& others, const Communicator& ranks);

}  // namespace tamarack::internal
