#pragma once

#include "cluster/communicator.hpp"
#include "design/rows.hpp"

namespace tamarack {

/// Each input's levels or period, from the usable rows of all ranks.
std::vector<InputFacts> gather_facts(const Formula& formula, const Rows& rows, const HostArray<std::uint8_t>& usable,
                                     const Communicator& ranks);

}  // namespace tamarack
