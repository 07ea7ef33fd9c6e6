#pragma once

#include "forecast/predictive.hpp"
#include "forecast/spread.hpp"

namespace tamarack::internal {

/// The stages in which a row depends on those before it: adaptation, and then recursion.
class OrderedStages {
 public:
  /// Whether a model has any.
  static bool are_needed(const Model& model) { return model.options.adapt || model.basis.formula().reads_own_target(); }

  /// The whole team takes part, and an error is thrown on all of it.
  OrderedStages(const ExecutionSpace& space, const Model& model, Blocks& blocks, const ForecastOptions& options,
                std::vector<double> levels);

  struct Result {
    RowChanges changes;
    std::unique_ptr<LoadedBlock> filled;  ///< the block with forecasts among its inputs, if it has any
    Handover next;
  };

  Result run(Index block) { return run(block, Handover::of(handovers_.of(block).handed), false); }

 private:
  Result run(Index number, const Handover& before, bool hands_on);
  void note_ends(const LoadedBlock& block);
  [[nodiscard]] RowSelection teaching_rows(const LoadedBlock& block, const Times& times,
                                           const RowSelection& hidden) const;
  void follow(const LoadedBlock& block, OpenRows& open, const Trail& before, Index bundle_size, Result& result);
  std::vector<RowDoubt> find_doubts(const OpenRows& open, const Result& result);

  ExecutionSpace space_;
  const Model& model_;
  Blocks& blocks_;
  ForecastOptions options_;
  std::optional<Adapter> adapter_;
  std::vector<SeriesEnd> ends_;  ///< by the shard's groups, at each series' first
  Tails handovers_;
};

}  // namespace tamarack::internal
