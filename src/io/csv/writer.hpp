#pragma once

#include "core/descriptor.hpp"
#include "data/table.hpp"

namespace tamarack::internal {

/// Numbers read back exactly, a missing value is an empty cell, and no text runs as a formula in a spreadsheet.
void write_csv_rows(const Table& table, const Descriptor& file);

void write_csv_header(const std::vector<std::string>& names, const Descriptor& file);

}  // namespace tamarack::internal
