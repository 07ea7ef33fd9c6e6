#pragma once

#include "model/monitor.hpp"
#include "model/routes.hpp"

namespace tamarack::internal {

/// One fit of a shard, ready to be solved.
struct Job {
  const ExecutionSpace& space;
  Blocks& blocks;
  const Survey& survey;
  const Plan& plan;
  const std::vector<Knob>& knobs;
  KeptGrams& kept;
  std::uint64_t checksum;
};

/// Fills in the fits that are `ok` so far, on the first rank of each team. Every rank takes part.
void solve_groups(const Job& job, Model& model, FitMonitor& monitor);

}  // namespace tamarack::internal
