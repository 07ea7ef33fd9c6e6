#pragma once

#include "cluster/communicator.hpp"
#include "model/routes.hpp"

namespace tamarack::internal {

/// Gives the listed groups of all ranks the one set of `ap` with the least row-weighted mean of ln GCV.
void tune_pooled(const Training& training, Route& route, const std::vector<Index>& groups, const HostFits& fits,
                 const Communicator& ranks);

}  // namespace tamarack::internal
