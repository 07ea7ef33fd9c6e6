// What the host must know of a column on the device, found without fetching it.
#pragma once

#include <span>

#include "data/column.hpp"

namespace tamarack::internal {

/// The rows whose stored value differs from the one before, in order.
std::vector<Index> find_changes(const Column& column);

/// On the host.
Column fetch_rows(const Column& column, std::span<const Index> rows);

double largest_magnitude(const Column& column);

/// The distinct values of the rows whose flag is not 0, in no order.
std::vector<double> find_distinct(const ExecutionSpace& space, const ColumnView& column,
                                  const Array<std::uint8_t>& flags);

}  // namespace tamarack::internal
