// What only the whole table tells of its times. Every rank takes part, and learns the same.
#pragma once

#include "shard/dataset.hpp"

namespace tamarack::internal {

/// Whether the time column has values, and all are dates written YYYYMMDD.
bool has_eight_digit_dates(const Source& source, const Communicator& ranks);

/// The offsets from UTC of the times in these columns, for those that have any.
OffsetsByColumn offsets_in(const Source& source, const std::vector<std::string>& columns, const Communicator& ranks);

/// Throws if a column's times are on another wall clock than they were in training.
void require_offsets_like(const OffsetsByColumn& trained, const Source& source, const Communicator& ranks);

}  // namespace tamarack::internal
