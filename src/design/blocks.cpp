#include "design/blocks.hpp"

namespace tamarack::internal {
namespace {

std::optional<Timeline> timeline_for(const Formula& formula, const Shard& shard, const Block& block,
                                     const std::string& time) {
  if (!formula.reads_history()) return std::nullopt;
  return Timeline(block.table, time, block.grouping, shard.keys(), shard.groups().begin + block.groups.begin);
}

const Grouping& select_rows(Block& block, const RowSelector& selector) {
  if (selector) block.grouping = block.grouping.only(selector(block.table));
  return block.grouping;
}

}  // namespace

LoadedBlock::LoadedBlock(const ExecutionSpace& space, const Shard& shard, Index block, const Formula& formula,
                         const Reading& reading)
    : Block(shard.load(block)),
      number(block),
      timeline(timeline_for(formula, shard, *this, reading.time)),
      rows(space, read_inputs(table, formula, timeline, reading.tail), formula, select_rows(*this, reading.selector)) {
  if (!reading.target.empty()) rows.add_target(table, reading.target);
  if (!reading.weights.empty()) rows.add_weights(table, reading.weights);
}

void Blocks::index_levels(std::vector<InputFacts> facts) {
  facts_ = std::move(facts);
  if (loaded_) loaded_->rows.index_levels(facts_);
}

const LoadedBlock& Blocks::load(Index block) {
  if (!loaded_ || loaded_->number != block) {
    loaded_.reset();
    loaded_ = std::make_unique<LoadedBlock>(space_, shard_, block, formula_, reading_);
    if (!facts_.empty()) loaded_->rows.index_levels(facts_);
  }
  return *loaded_;
}

Span Blocks::holding(Span groups) const {
  const std::vector<Span>& all = shard_.block_groups();
  return {std::ranges::upper_bound(all, groups.begin, {}, &Span::end) - all.begin(),
          std::ranges::lower_bound(all, groups.end, {}, &Span::begin) - all.begin()};
}

}  // namespace tamarack::internal
