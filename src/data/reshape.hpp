// New tables from the rows of others.
#pragma once

#include <span>

#include "core/bytes.hpp"
#include "data/table.hpp"

namespace tamarack::internal {

/// A copy of the listed rows, with only the texts that they use. In a column of floats or text, row -1 is missing.
Column take_rows(const Column& column, std::span<const Index> rows);
Table take_rows(const Table& table, std::span<const Index> rows);

/// The same for each point of a box, with the axes gone through in `order`. See `ArrayGrid::offsets_in`.
Column take_box(const Column& column, const std::vector<Span>& box, std::vector<int> order,
                const std::vector<Index>& strides);

/// Whether the values of `part` can join those of `whole` as they are.
bool stored_alike(const Column& whole, const Column& part);

/// The parts end to end. Where they store their values differently, the result is doubles, or else text.
Column concatenate(const std::vector<Column>& parts);

/// The parts have the same columns, or none.
Table concatenate(const std::vector<Table>& parts);

/// The named columns, which share their values with `table`.
Table select_columns(const Table& table, const std::vector<std::string>& names);

/// A column for each name, which shares the values of that row of the matrix.
Table table_of(const HostMatrix<double>& columns, const std::vector<std::string>& names);

/// About what the table takes in memory.
double bytes_of(const Table& table);

void pack_table(const Table& table, Packer& packer);
Bytes pack_table(const Table& table);

/// Its columns lie in the unpacker's bytes.
Table unpack_table(Unpacker& unpacker);
Table unpack_table(Bytes bytes);

}  // namespace tamarack::internal
