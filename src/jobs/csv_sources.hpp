#pragma once

#include <tamarack/options.hpp>

#include "shard/dataset.hpp"

namespace tamarack::internal {

/// Whether it is standard input or a pipe, which can be read only once.
bool is_stream(const std::string& path);

/// Reads each file into memory, or past the budget into scratch space. With `all_columns`, they give every column, in
/// the type that it proves to have in all of them. Rows that are passed over get `notes`.
std::vector<Source> open_csv(const std::vector<std::string>& paths, DataRequest request, const TextOptions& text,
                             bool all_columns, const Communicator& ranks, std::vector<std::string>& notes);

}  // namespace tamarack::internal
