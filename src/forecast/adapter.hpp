#pragma once

#include "forecast/block_predictor.hpp"

namespace tamarack::internal {

/// What adaptation says of a block's rows, on the linear predictor's scale.
struct AdaptedRows {
  /// The rows of `values`. `noise` is of a row of weight 1, and `doubt` is as in Tracker. Each level's bound follows,
  /// in units of the noise.
  enum Part : std::uint8_t { shift, noise, doubt, bounds };

  HostMatrix<double> values{};  ///< by row of the table, for those that are shown
  /// By slot, for rows whose inputs are not known yet: `Tracker::find_blend`, and the least and the greatest target.
  Matrix<double> blends{};
  RowSelection passed{};  ///< the rows that the state had gone past, which have no shift
  Index learnt = 0;
};

/// Takes each group's Tracker through a block's rows in time order.
class Adapter {
 public:
  Adapter(const ExecutionSpace& space, const Model& model, DeviceCopies* copies, std::vector<double> levels = {});

  /// By row of the table. An empty list has no row.
  struct Roles {
    RowSelection teaches{};  ///< if it has a target, and is new to the state
    RowSelection is_shown{};
    std::span<const Index> slots{};  ///< or -1
    Index slot_count = 0;
  };

  /// `states` are those of the block's groups, which it moves on.
  AdaptedRows run(const LoadedBlock& block, const Times& times, const Roles& roles, AdaptiveStates& states);

  /// What a row has for the filters.
  struct Sample {
    double target;  ///< NaN if there is nothing to learn
    double weight;
  };

  /// The terms' contributions in some of a block's rows, which `Samples` reads with their targets.
  class Samples {
   public:
    Samples(Adapter& adapter, const LoadedBlock& block, const Grouping& rows);

    [[nodiscard]] const Matrix<double>& on_device() const { return device_; }
    /// Where a row is in those. A group's rows are adjacent, whatever the table's order.
    [[nodiscard]] Index place(Index row) const { return places_(row); }
    [[nodiscard]] double linear(Index row) const { return parts_(0, place(row)); }
    [[nodiscard]] double term(int which, Index row) const { return parts_(2 + which, place(row)); }
    /// Throws for a target or a weight that cannot be.
    [[nodiscard]] Sample of(Index group, Index row) const;

   private:
    const Model& model_;
    const LoadedBlock& block_;
    HostArray<Index> places_;
    Matrix<double> device_;
    HostMatrix<double> parts_;
    int sigma_;
    Column targets_;
  };

 private:
  ExecutionSpace space_;
  const Model& model_;
  std::vector<double> levels_;
  BlockPredictor terms_;
};

/// The times of a block's rows, to be set beside those of training.
inline Times times_in(const Shard& shard, const Table& table) {
  const TimeEncoding& encoding = shard.time_encoding();
  return encoding.times_as_trained(table[encoding.time], encoding.time);
}

/// Those of a table as numbers, and all missing if it has none.
Column targets_in(const Table& table, const std::string& target);

/// The series of one of a block's groups, counted from the shard's first.
inline Index series_in(const Shard& shard, const Block& block, Index group) {
  return shard.series().series_of(shard.groups().begin + block.groups.begin + group) - shard.groups().begin;
}

}  // namespace tamarack::internal
