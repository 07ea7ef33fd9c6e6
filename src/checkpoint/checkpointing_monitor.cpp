#include "checkpoint/checkpointing_monitor.hpp"

#include <span>

namespace tamarack::internal {
namespace {

Bytes pack_fits(const Model& model, std::span<const Index> groups) {
  Packer packer;
  for (const Index group : groups) {
    packer.put(model.held.begin + group);
    const auto put = [&](const ResultField& /*field*/, const auto& view) {
      packer.put_array(row_of(view, group), view.extent(1));
    };
    for_each_result(put, model.fits);
  }
  return std::move(packer).finish();
}

void unpack_fits(Bytes record, const Model& model, std::vector<bool>& restored) {
  for (Unpacker unpacker(std::move(record)); !unpacker.at_end();) {
    const auto group = unpacker.get<Index>();
    const auto get = [&]<class View>(const ResultField& /*field*/, const View& view) {
      const auto* values = unpacker.view_array<typename View::value_type>(view.extent(1));
      if (model.held.holds(group)) std::copy_n(values, view.extent(1), row_of(view, group - model.held.begin));
    };
    for_each_result(get, model.fits);
    if (model.held.holds(group)) restored[group - model.held.begin] = true;
  }
}

}  // namespace

CheckpointingMonitor::CheckpointingMonitor(Checkpoint checkpoint, bool shows_progress)
    : checkpoint_(std::move(checkpoint)),
      shows_progress_(shows_progress),
      group_timer_(checkpoint_.interval()),
      step_timer_(checkpoint_.interval()) {}

void CheckpointingMonitor::begin(const Model& model, std::uint64_t checksum, std::vector<Index>& pending) {
  first_group_ = model.held.begin;
  checkpoint_.open(model.basis.formula().text, model.options, {}, model.keys, checksum, model.held);
  if (checkpoint_.resumes() && !pending.empty()) {
    std::vector<bool> restored(model.held.size());
    checkpoint_.visit_records(
        model.held, [&](Bytes record, const auto& /*place*/) { unpack_fits(std::move(record), model, restored); });
    restored_ = static_cast<Index>(std::erase_if(pending, [&](Index group) { return restored[group]; }));
  }
  group_timer_.restart();
  step_timer_.restart();
  progress_ = ProgressLine(shows_progress_);
  if (interval() < infinity) listening_.emplace();
}

void CheckpointingMonitor::solved(const Model& model, const std::vector<Index>& groups) {
  if (interval() == infinity) return;
  unwritten_.insert(unwritten_.end(), groups.begin(), groups.end());
  step_timer_.restart();
  if (group_timer_.is_due()) flush(model);
}

void CheckpointingMonitor::flush(const Model& model) {
  constexpr Index values_per_record = 1 << 18;
  const std::vector<Index> groups = std::exchange(unwritten_, {});
  const auto step =
      static_cast<std::size_t>(1 + values_per_record / (model.basis.size() + model.fits.covariance.extent(1)));
  for (std::size_t first = 0; first < groups.size() && !checkpoint_.has_failed(); first += step) {
    checkpoint_.append(pack_fits(model, std::span(groups).subspan(first, std::min(step, groups.size() - first))));
  }
  for (const Index group : groups) {
    if (!checkpoint_.has_failed()) checkpoint_.drop_states(among_all(group));
  }
  group_timer_.restart();
}

void CheckpointingMonitor::end(const Model& model, bool complete) {
  progress_.end();
  // Writing the model may yet fail.
  if (!complete || checkpoint_.is_in_use() || StopRequest::is_raised()) flush(model);
  listening_.reset();
}

void CheckpointingMonitor::keep(Stage stage, Index group, const Bytes& state) {
  step_timer_.write([&] { checkpoint_.keep_state(among_all(group), static_cast<int>(stage), state); });
}

bool CheckpointingMonitor::has(Stage stage, Index group) const {
  return checkpoint_.has_state(among_all(group), static_cast<int>(stage));
}

Bytes CheckpointingMonitor::recall(Stage stage, Index group) {
  Bytes state = checkpoint_.recall_state(among_all(group), static_cast<int>(stage));
  recalled_ += state.empty() ? 0 : 1;
  return state;
}

}  // namespace tamarack::internal
