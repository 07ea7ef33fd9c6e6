#pragma once

#include "design/blocks.hpp"
#include "model/model.hpp"

namespace tamarack::internal {

/// Rows that got NaN, by cause.
struct Unpredicted {
  Index missing_input = 0;  ///< a group key included
  Index unseen_level = 0;
  Index unknown_group = 0;
  Index unfitted_group = 0;  ///< `empty` or `failed`
};

struct PredictOptions {
  bool with_terms = false;
  std::optional<double> interval{};  ///< the share of new rows that it covers
  RowSelector selector{};            ///< other rows get NaN
};

/// The columns that `predict` and `explain` read. The time column is optional unless a term needs it, and so are the
/// weights, which only intervals read.
std::vector<ColumnRequest> columns_to_predict(const Model& model, const PredictOptions& options = {});

/// How a table is divided among ranks for this model, which need not hold any group yet.
ShardRequest shard_to_predict(const Model& model, const PredictOptions& options = {});

/// `prediction`; on request `intercept` and a `term:LABEL` for each term; and on request `se`, `lower` and `upper`.
std::vector<std::string> result_names(const Model& model, const PredictOptions& options);

/// Predicts a shard, block by block. The model holds the shard's groups.
class Predictor {
 public:
  Predictor(const ExecutionSpace& space, const Model& model, const Shard& shard, const PredictOptions& options);

  [[nodiscard]] const LoadedBlock& load(Index block) { return blocks_.load(block); }

  /// The results, in the order of the block's table.
  Table predict(Index block);

  /// The same, with a row for each of `result_names`.
  HostMatrix<double> predict_values(Index block);

  /// Over the blocks of all ranks so far. Every rank takes part.
  [[nodiscard]] Unpredicted unpredicted() const;

 private:
  ExecutionSpace space_;
  const Model& model_;
  PredictOptions options_;
  Blocks blocks_;
  Unpredicted unpredicted_;
  struct OnDevice;
  std::shared_ptr<OnDevice> device_;
};

struct Predictions {
  HostMatrix<double> values;  ///< a row for each of `result_names`
  Unpredicted unpredicted;
};

/// In this process alone, from a model that holds all its groups.
Predictions predict(const ExecutionSpace& space, const Model& model, const Table& table,
                    const PredictOptions& options = {});

}  // namespace tamarack::internal
