#pragma once

#include "shard/dataset.hpp"

namespace tamarack::internal {

/// The rows, in order, whose time has no offset and is the second showing of a time that the zone's clocks repeat.
/// The order of each group's rows tells. Every rank takes part, and gets all the rows.
std::vector<Index> find_second_showings(const Source& source, const std::vector<std::string>& keys,
                                        const Communicator& ranks);

}  // namespace tamarack::internal
