// An accumulator's file, whose layout docs/library.md describes.
#pragma once

#include "fit/accumulator.hpp"

namespace tamarack::internal {

void save_accumulator(const ExecutionSpace& space, const Accumulator& accumulator, const std::string& path);

/// Trusts nothing in the file: a damaged or foreign one is an Error.
Accumulator load_accumulator(const ExecutionSpace& space, const std::string& path);

}  // namespace tamarack::internal
