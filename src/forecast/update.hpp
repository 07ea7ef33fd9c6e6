#pragma once

#include "model/model.hpp"
#include "shard/shard.hpp"

namespace tamarack::internal {

/// What updating asks of a dataset. Throws a UsageError for a model that keeps nothing which rows could change.
ShardRequest shard_to_update(const Model& model, const std::string& from = "", const std::string& until = "");

/// Of the rows that have a target, on all ranks.
struct UpdateCounts {
  Index added = 0;
  Index known = 0;      ///< from before the end of what the model had, or of no use to it
  Index corrected = 0;  ///< of any rows, those that changed a trained one of the history
  Shard::Strays strays{};

  [[nodiscard]] std::vector<std::string> describe() const;
};

/// Adds the selected rows to the history and the adaptive states of a model that holds the shard's groups. It
/// changes no memory that a copy of the model shares. Every rank takes part, and an error is thrown on all.
UpdateCounts update(const ExecutionSpace& space, Model& model, const Shard& shard, const RowSelector& selector = {});

}  // namespace tamarack::internal
