#include "design/blocks.hpp"

#include <cmath>

#include <tamarack/error.hpp>

#include "series/usual_steps.hpp"
#include "time/derive.hpp"

namespace tamarack::internal {
namespace {

/// The tail of a block's last bundle, from its last rows alone.
Table guess_tail(const Shard& shard, Index number, const Formula& formula, const HostArray<double>& usual_steps) {
  constexpr Index parts = 16;
  Block end = shard.load(number).last_groups(shard.last_bundle(number).size());
  std::vector<Index> rows;
  for (Span& positions : end.grouping.groups) {
    const Span last = positions.part(parts - 1, parts);
    positions = {std::ssize(rows), std::ssize(rows) + last.size()};
    for (Index position = last.begin; position < last.end; ++position) rows.push_back(end.grouping.row(position));
  }
  end.table = take_rows(end.table, rows);
  end.grouping.order = {};
  try {
    const InputBlock inputs(std::move(end), shard, formula, {{}, usual_steps});
    return inputs.history ? inputs.history->tail(formula) : Table();
  } catch (const Error&) {
    return {};  // the whole block gives the message, with the right rows
  }
}

}  // namespace

InputBlock::InputBlock(Block block, const Shard& shard, const Formula& formula, const Past& past)
    : Block(std::move(block)) {
  const TimeEncoding& time_encoding = shard.time_encoding();
  if (formula.reads_history()) {
    history.emplace(table, time_encoding,
                    Timeline(time_encoding.times_as_trained(table[time_encoding.time], time_encoding.time), *this,
                             shard, past, formula.rules),
                    formula.target);
  }
  if (!repeats().empty()) {
    RowSelection once(table.rows(), true);
    for (const Timeline::Repeat& repeat : repeats()) once[repeat.row] = false;
    grouping = grouping.only(once);
  }
  for (const Input& input : formula.inputs) {
    const Variable& variable = input.variable;
    const auto same = std::ranges::find_if(formula.inputs,
                                           [&](const Input& other) {
                                             return other.variable == variable &&
                                                    other.has_levels() == input.has_levels() && other.window == 0;
                                           }) -
                      formula.inputs.begin();
    if (history && input.window > 0) {
      inputs.push_back(history->window_of(input));
    } else if (same < std::ssize(inputs)) {
      inputs.push_back(inputs[same]);
    } else {
      const bool is_history = history && variable.reads_history();
      const Column values = is_history ? history->values_of(variable) : derive(variable, table, time_encoding);
      inputs.push_back(input.has_levels() ? values.as_labels()
                                          : numbers_after(variable, variable.steps.size(), values,
                                                          is_history ? time_encoding.as_trained() : time_encoding));
    }
  }
}

LoadedBlock::LoadedBlock(const ExecutionSpace& space, InputBlock block, const Formula& formula, const Reading& reading)
    : InputBlock(std::move(block)), all_rows(std::move(grouping)), rows(space, inputs, formula) {
  select(reading.selector);
  if (!reading.target.empty()) rows.add_target(table, reading.target);
  if (!reading.weights.empty()) rows.add_weights(table, reading.weights);
}

void LoadedBlock::select(const RowSelector& selector) {
  grouping = selector ? all_rows.only(selector(table)) : all_rows;
  rows.set_order(grouping);
  time_order.reset();
}

Blocks::Blocks(const ExecutionSpace& space, const Shard& shard, Formula formula, Reading reading)
    : space_(space),
      shard_(shard),
      formula_(std::move(formula)),
      reading_(std::move(reading)),
      tails_(shard, reading_.past),
      repeated_rows_(shard.blocks()) {
  const bool awaits_steps = !reading_.target.empty() && counts_steps(formula_);
  if (formula_.reads_history() && !awaits_steps) relay_tails();
}

void Blocks::relay_tails() {
  const auto step = [this](Index number, const Past& /*past*/) {
    loaded_.reset();
    const LoadedBlock& block = load(number);
    return block.history ? tail_of_groups(block.history->tail(formula_), shard_.last_bundle(number)) : Table();
  };
  tails_.relay(
      step, [this](Index number, const Past& past) { return guess_tail(shard_, number, formula_, past.usual_steps); });
}

bool Blocks::learn_usual_steps() {
  if (!counts_steps(formula_)) return false;
  const HostArray<double> steps = find_usual_steps(shard_, reading_.selector);
  const HostArray<double>& before = usual_steps();
  if (std::ranges::equal(std::span(steps.data(), steps.size()), std::span(before.data(), before.size()),
                         is_same_number))
    return false;
  loaded_.reset();
  tails_.set_usual_steps(steps);
  relay_tails();
  return true;
}

void Blocks::select(RowSelector selector) {
  reading_.selector = std::move(selector);
  if (loaded_) loaded_->select(reading_.selector);
}

void Blocks::index_levels(std::vector<LevelsAndPeriod> levels_and_periods) {
  levels_and_periods_ = std::move(levels_and_periods);
  if (loaded_) loaded_->rows.index_levels(levels_and_periods_);
}

void Blocks::substitute(Substitution substitution) {
  substitute_ = std::move(substitution);
  if (!loaded_) return;
  loaded_->rows.restore();
  if (substitute_) substitute_(*loaded_);
}

const LoadedBlock& Blocks::load(Index block) {
  if (!loaded_ || loaded_number_ != block) {
    loaded_.reset();
    loaded_ = std::make_unique<LoadedBlock>(space_, InputBlock(shard_.load(block), shard_, formula_, tails_.of(block)),
                                            formula_, reading_);
    loaded_number_ = block;
    repeated_rows_[block] = std::ssize(loaded_->repeats());
    if (!levels_and_periods_.empty()) loaded_->rows.index_levels(levels_and_periods_);
    if (substitute_) substitute_(*loaded_);
  }
  return *loaded_;
}

const TimeOrder& Blocks::time_order() {
  std::optional<TimeOrder>& order = loaded_->time_order;
  return order ? *order : order.emplace(space_, *loaded_, shard_.time_encoding());
}

Span Blocks::holding(Span groups) const {
  const std::vector<Span>& all = shard_.block_groups();
  return {std::ranges::upper_bound(all, groups.begin, {}, &Span::end) - all.begin(),
          std::ranges::lower_bound(all, groups.end, {}, &Span::begin) - all.begin()};
}

}  // namespace tamarack::internal
