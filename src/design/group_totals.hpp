#pragma once

#include "core/worker.hpp"

namespace tamarack::internal {

/// A group's usable rows. Kernels work on (y - centre) / scale, so that no offset or magnitude of y costs digits.
struct GroupTotals {
  Index rows = 0;
  double least_weight = 1;
  double centre = 0;
  double scale = 1;
};

}  // namespace tamarack::internal
