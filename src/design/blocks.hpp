#pragma once

#include <functional>

#include "design/history.hpp"
#include "design/rows.hpp"
#include "shard/shard.hpp"

namespace tamarack::internal {

/// Picks the rows of a table that a job works on. The others serve only as history.
using RowSelector = std::function<RowSelection(const Table&)>;

/// What a job reads beside the formula's inputs. An empty name is a column that it does without.
struct Reading {
  std::string time;
  std::string target;
  std::string weights;
  RowSelector selector;
  Table tail{};  ///< the end of training, from which history goes on
};

/// A block as kernels read it.
struct LoadedBlock : Block {
  LoadedBlock(const ExecutionSpace& space, const Shard& shard, Index block, const Formula& formula,
              const Reading& reading);

  Index number;
  std::optional<Timeline> timeline;
  Rows rows;
};

/// Loads a shard's blocks as they are needed, and keeps the last.
class Blocks {
 public:
  Blocks(const ExecutionSpace& space, const Shard& shard, Formula formula, Reading reading)
      : space_(space), shard_(shard), formula_(std::move(formula)), reading_(std::move(reading)) {}

  [[nodiscard]] const Shard& shard() const { return shard_; }

  /// Until this is called, inputs with levels have no level index.
  void index_levels(std::vector<InputFacts> facts);

  const LoadedBlock& load(Index block);

  /// The blocks that may have rows of these groups.
  [[nodiscard]] Span holding(Span groups) const;

 private:
  ExecutionSpace space_;
  const Shard& shard_;
  Formula formula_;
  Reading reading_;
  std::vector<InputFacts> facts_;
  std::unique_ptr<LoadedBlock> loaded_;
};

}  // namespace tamarack::internal
