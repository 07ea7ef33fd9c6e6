// A solver's batch has one size of system. So that small groups do not pay for large ones, a fit takes its groups in
// classes: by how many levels they have, and by their rows where those are fewer than the coefficients.
#pragma once

#include "fit/driver.hpp"

namespace tamarack::internal {

struct SizeClass {
  Basis basis;                ///< the model's, or one with fewer own levels
  std::vector<Index> groups;  ///< this rank's, in rising order
  double rows_per_group;      ///< on all ranks, as the rest is
  DualSize dual{};
  double share = 1;  ///< of all rows
  double share_before = 0;
};

SizeClass class_of_all(const TrainingSet& training, const Basis& basis);

/// Every rank takes part, and gets the same classes. A group's class does not depend on how the rows are divided.
std::vector<SizeClass> size_classes(const TrainingSet& training, const Basis& basis, const FitOptions& options);

}  // namespace tamarack::internal
