#pragma once

#include <string>

#include "fit/trainer.hpp"
#include "support/published.hpp"

namespace tamarack::internal::test {

/// Each fuzzer defines this. Any exception but an Error is a fault.
void try_input(const std::string& input);

/// Two groups `g`, with dates `t`, numbers `x`, `z` and `y`, and text `c`.
Table small_table();

}  // namespace tamarack::internal::test
