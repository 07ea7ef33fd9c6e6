#pragma once

#include "forecast/stages.hpp"

namespace tamarack::internal {

/// What predicting asks of a dataset. The model need not hold any group yet. With `judges`, blocks also hold the target
/// and the time. `from` and `until` bound the rows, and are checked here.
ShardRequest shard_to_predict(const Model& model, const ForecastOptions& options = {}, bool judges = false,
                              const std::string& from = "", const std::string& until = "");

/// The ranks' own counts together, with the rows that are in no group. Every rank takes part.
Unpredicted total_unpredicted(const Unpredicted& own, const Shard& shard, const RowSelector& selector);

/// A model and the end of its history, put to the blocks of a shard whose groups it holds. Every command that predicts
/// a table does so through this. The whole team makes it, and an error is thrown on all of it.
class Forecaster {
 public:
  Forecaster(const ExecutionSpace& space, const Model& model, const Shard& shard, const ForecastOptions& options);

  /// On blocks that a fit has loaded already, with the rows that they select.
  Forecaster(const ExecutionSpace& space, const Model& model, Blocks& blocks, const ForecastOptions& options);

  [[nodiscard]] const Shard& shard() const { return blocks_->shard(); }
  [[nodiscard]] const ResultColumns& columns() const { return predictor_.columns(); }
  [[nodiscard]] const LoadedBlock& load(Index block) { return blocks_->load(block); }

  /// Checks the targets that adaptation will read, and makes totals add up if that is
  /// asked. Every rank takes part, before any other call.
  void look_ahead();

  /// A row for each of the columns, in the order of the block's table.
  HostMatrix<double> predict(Index block);
  /// The same, as named columns.
  Table predict_table(Index block);
  /// Those, in the caller's memory on the device.
  void predict_into(Index block, const Matrix<double>& outputs);

  /// Shows each of this rank's blocks with its `predict`.
  void for_blocks(
      const std::function<void(Index number, const Block& block, const HostMatrix<double>& results)>& visit);

  /// In this rank's blocks so far.
  [[nodiscard]] const Unpredicted& own_unpredicted() const { return unpredicted_; }
  /// On all ranks, which take part.
  [[nodiscard]] Unpredicted unpredicted() const {
    Unpredicted own = own_unpredicted();
    own.add(Unpredicted::repeated, blocks_->repeated_rows());
    return total_unpredicted(own, shard(), options_.selector);
  }

 private:
  Forecaster(const ExecutionSpace& space, const Model& model, std::shared_ptr<Blocks> blocks,
             const ForecastOptions& options);

  void agree_on_totals();
  void count_adapted(const LoadedBlock& block, const AdaptedRows& adapted, const HostMatrix<double>& results,
                     Unpredicted& counts) const;

  ExecutionSpace space_;
  const Model& model_;
  ForecastOptions options_;
  std::shared_ptr<Blocks> blocks_;
  bool is_plain_;  ///< the terms' own prediction is all that is asked
  BlockPredictor predictor_;
  std::optional<OrderedStages> stages_;
  std::vector<std::vector<double>> agreed_;  ///< by block, if there are totals
  Unpredicted unpredicted_;
};

}  // namespace tamarack::internal
