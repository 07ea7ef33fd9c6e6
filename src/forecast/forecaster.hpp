#pragma once

#include "forecast/recursion.hpp"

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
  [[nodiscard]] const LoadedBlock& load(Index block) { return blocks_->load(block); }

  /// A row for each of `result_names`, in the order of the block's table.
  HostMatrix<double> predict(Index block) {
    return recursion_ ? recursion_->forecast(predictor_, block) : predictor_.predict(load(block));
  }
  /// The same, as named columns.
  Table predict_table(Index block);
  /// The same, in the caller's memory on the device. It does not hide targets.
  void predict_into(Index block, const Matrix<double>& outputs);

  /// Shows each of this rank's blocks with the prediction for each row of its table.
  void for_blocks(const std::function<void(Index number, const Block& block, const double* predictions)>& visit);

  /// In this rank's blocks so far.
  [[nodiscard]] const Unpredicted& own_unpredicted() const { return predictor_.unpredicted(); }
  /// On all ranks, which take part.
  [[nodiscard]] Unpredicted unpredicted() const {
    Unpredicted own = own_unpredicted();
    own.add(Unpredicted::repeated, blocks_->repeated_rows());
    return total_unpredicted(own, shard(), selector_);
  }

 private:
  Forecaster(const ExecutionSpace& space, const Model& model, std::shared_ptr<Blocks> blocks,
             const ForecastOptions& options);

  std::vector<std::string> names_;
  RowSelector selector_;
  std::shared_ptr<Blocks> blocks_;
  std::unique_ptr<Recursion> recursion_;
  BlockPredictor predictor_;
};

}  // namespace tamarack::internal
