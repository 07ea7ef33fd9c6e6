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
  Index without_time = 0;    ///< and so left out of a span of time

  void add(const Unpredicted& more) {
    missing_input += more.missing_input;
    unseen_level += more.unseen_level;
    unknown_group += more.unknown_group;
    unfitted_group += more.unfitted_group;
    without_time += more.without_time;
  }

  [[nodiscard]] Unpredicted summed_over(const Communicator& ranks) const;
};

struct PredictOptions {
  bool with_terms = false;
  std::optional<double> interval{};  ///< the share of new rows that it covers
  RowSelector selector{};            ///< other rows get NaN
};

/// The columns that `predict` and `explain` read. The time column is optional unless a term needs it, and so are the
/// weights, which only intervals read.
std::vector<ColumnRequest> columns_to_predict(const Model& model, const PredictOptions& options = {});

/// How a table is divided among ranks for this model, which need not hold any group yet. Blocks also get the
/// `more` columns.
ShardRequest shard_to_predict(const Model& model, const PredictOptions& options = {},
                              const std::vector<ColumnRequest>& more = {});

/// `prediction`; on request `intercept` and a `term:LABEL` for each term; and on request `se`, `lower` and `upper`.
std::vector<std::string> result_names(const Model& model, const PredictOptions& options);

/// Predicts blocks of the groups that a model holds.
class BlockPredictor {
 public:
  BlockPredictor(const ExecutionSpace& space, const Model& model, const PredictOptions& options);

  /// A block's inputs, with the model's levels.
  [[nodiscard]] LoadedBlock load(InputBlock block) const;

  /// A row for each of `result_names`, in the order of the block's table.
  HostMatrix<double> predict(const LoadedBlock& loaded);

  /// The same, in the caller's memory.
  void predict_into(const LoadedBlock& loaded, const Matrix<double>& outputs);

  /// So far.
  [[nodiscard]] const Unpredicted& unpredicted() const { return unpredicted_; }

 private:
  ExecutionSpace space_;
  const Model& model_;
  Index results_;
  Unpredicted unpredicted_;
  struct OnDevice;
  std::shared_ptr<OnDevice> device_;
};

/// The ranks' own counts together, with the rows that are in no group. Every rank takes part.
Unpredicted total_unpredicted(const Unpredicted& own, const Shard& shard, const RowSelector& selector);

/// Predicts a shard, block by block. The model holds the shard's groups. Its whole team makes it, as with Blocks.
class Predictor {
 public:
  Predictor(const ExecutionSpace& space, const Model& model, const Shard& shard, const PredictOptions& options);

  [[nodiscard]] const LoadedBlock& load(Index block) { return blocks_.load(block); }

  /// The results, in the order of the block's table.
  Table predict(Index block);

  /// The same, with a row for each of `result_names`.
  HostMatrix<double> predict_values(Index block) { return predictor_.predict(blocks_.load(block)); }

  void predict_into(Index block, const Matrix<double>& outputs) {
    predictor_.predict_into(blocks_.load(block), outputs);
  }

  /// Over the blocks of all ranks so far. Every rank takes part.
  [[nodiscard]] Unpredicted unpredicted() const {
    return total_unpredicted(predictor_.unpredicted(), blocks_.shard(), selector_);
  }

 private:
  std::vector<std::string> names_;
  RowSelector selector_;
  Blocks blocks_;
  BlockPredictor predictor_;
};

struct Predictions {
  HostMatrix<double> values;  ///< a row for each of `result_names`
  Unpredicted unpredicted;
};

/// In this process alone, from a model that holds all its groups.
Predictions predict(const ExecutionSpace& space, const Model& model, const Table& table,
                    const PredictOptions& options = {});

/// The same, with the values in the caller's memory.
Unpredicted predict_into(const ExecutionSpace& space, const Model& model, const Table& table,
                         const PredictOptions& options, const Matrix<double>& outputs);

}  // namespace tamarack::internal
