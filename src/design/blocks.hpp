#pragma once

#include <functional>

#include "design/rows.hpp"
#include "design/time_order.hpp"
#include "series/history.hpp"
#include "series/tails.hpp"
#include "shard/shard.hpp"

namespace tamarack::internal {

/// What a job reads beside the formula's inputs. An empty name is a column that it does without.
struct Reading {
  std::string target;
  std::string weights;
  RowSelector selector;
  Past past{};  ///< what a model kept of training
};

/// A block with a column for each of a formula's inputs: labels, or numbers.
struct InputBlock : Block {
  /// Reads them from a block of the shard's groups.
  InputBlock(Block block, const Shard& shard, const Formula& formula, const Past& past);
  InputBlock(Block block, std::vector<Column> columns) : Block(std::move(block)), inputs(std::move(columns)) {}

  /// The rows that history takes for exact repeats. They are in no group.
  [[nodiscard]] std::span<const Timeline::Repeat> repeats() const {
    return history ? std::span(history->timeline().repeats()) : std::span<const Timeline::Repeat>();
  }

  std::vector<Column> inputs;
  std::optional<History> history;
};

/// A block as kernels read it. Its grouping has the selected rows alone.
struct LoadedBlock : InputBlock {
  LoadedBlock(const ExecutionSpace& space, InputBlock block, const Formula& formula, const Reading& reading);

  void select(const RowSelector& selector);

  Grouping all_rows;
  Rows rows;
  std::optional<TimeOrder> time_order;  ///< of the selected rows, once a pass has asked for it
};

/// Loads a shard's blocks as they are needed, and keeps the last.
class Blocks {
 public:
  /// If the formula reads history, the whole team takes part, and an error is thrown on all of it.
  Blocks(const ExecutionSpace& space, const Shard& shard, Formula formula, Reading reading);

  [[nodiscard]] const Shard& shard() const { return shard_; }

  /// Until this is called, inputs with levels have no level index.
  void index_levels(std::vector<LevelsAndPeriod> levels_and_periods);

  /// Changes which rows later passes use. The block that is loaded is not read again.
  void select(RowSelector selector);
  [[nodiscard]] bool is_weighted() const { return !reading_.weights.empty() || substitute_; }
  [[nodiscard]] const RowSelector& selector() const { return reading_.selector; }
  [[nodiscard]] bool selects() const { return static_cast<bool>(reading_.selector); }

  /// Takes the usual steps from the selected rows, as training must before it loads a block. True if that changes the
  /// inputs. The whole team takes part, and an error is thrown on all of it.
  bool learn_usual_steps();
  [[nodiscard]] const HostArray<double>& usual_steps() const { return tails_.usual_steps(); }

  /// Until an empty one is given, each block goes through this as it is loaded. See `Rows::substitute`.
  using Substitution = std::function<void(LoadedBlock&)>;
  void substitute(Substitution substitution);

  const LoadedBlock& load(Index block);

  /// Among those of the blocks that were loaded so far.
  [[nodiscard]] Index repeated_rows() const { return std::reduce(repeated_rows_.begin(), repeated_rows_.end()); }

  /// Of the block that is loaded.
  const TimeOrder& time_order();

  /// The blocks that may have rows of these groups.
  [[nodiscard]] Span holding(Span groups) const;

 private:
  void relay_tails();

  ExecutionSpace space_;
  const Shard& shard_;
  Formula formula_;
  Reading reading_;
  Tails tails_;
  std::vector<LevelsAndPeriod> levels_and_periods_;
  Substitution substitute_;
  std::unique_ptr<LoadedBlock> loaded_;
  Index loaded_number_ = -1;
  std::vector<Index> repeated_rows_;  ///< by block
};

}  // namespace tamarack::internal
