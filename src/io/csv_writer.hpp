#pragma once

#include "io/descriptor.hpp"
#include "table/table.hpp"

namespace tamarack {

/// Numbers read back exactly, a missing value is an empty cell, and no text runs as a formula in a spreadsheet.
void write_csv(const Table& table, const Descriptor& file);

}  // namespace tamarack
