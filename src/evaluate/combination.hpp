#pragma once

#include <tamarack/forecast.hpp>

#include "forecast/unpredicted.hpp"
#include "shard/row_results.hpp"

namespace tamarack::internal {

/// Mixes forecasts that a table brings as columns, by how each has done in its group so far. Every rank takes part in
/// each call.
class Combination {
 public:
  Combination(const ExecutionSpace& space, const Dataset& dataset, CombineOptions options, const Communicator& ranks);

  [[nodiscard]] const Shard& shard() const { return shard_; }
  /// `prediction`, and `weight:NAME` for each expert.
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }

  [[nodiscard]] RowResults run(Outcome& outcome) const;

 private:
  [[nodiscard]] Table mix(const Block& block, Unpredicted& counts) const;

  ExecutionSpace space_;
  CombineOptions options_;
  Shard shard_;
  std::vector<std::string> names_;
};

}  // namespace tamarack::internal
