#include "workflow/long_fit.hpp"

#include <span>

namespace tamarack::internal {
namespace {

Bytes pack_fits(const Model& model, std::span<const Index> groups) {
  Packer packer;
  for (const Index group : groups) {
    packer.put(model.held.begin + group);
    const auto put = [&](auto, Index columns, const auto& field) {
      packer.put_array(field.data() + group * std::abs(columns), std::abs(columns));
    };
    for_each_field(model.basis, model.options, put, model.fits);
  }
  return std::move(packer).finish();
}

void unpack_fits(Bytes record, const Model& model, std::vector<bool>& restored) {
  for (Unpacker unpacker(std::move(record)); !unpacker.at_end();) {
    const auto group = unpacker.get<Index>();
    const auto get = [&]<class View>(auto, Index columns, const View& field) {
      const auto* values = unpacker.view_array<typename View::value_type>(std::abs(columns));
      if (model.held.holds(group))
        std::copy_n(values, std::abs(columns), field.data() + (group - model.held.begin) * std::abs(columns));
    };
    for_each_field(model.basis, model.options, get, model.fits);
    if (model.held.holds(group)) restored[group - model.held.begin] = true;
  }
}

}  // namespace

LongFit::LongFit(Checkpoint checkpoint, bool shows_progress)
    : checkpoint_(std::move(checkpoint)),
      shows_progress_(shows_progress),
      group_timer_(checkpoint_.interval()),
      milestone_timer_(checkpoint_.interval()) {}

void LongFit::begin(const Model& model, std::uint64_t checksum, std::vector<Index>& pending) {
  first_group_ = model.held.begin;
  checkpoint_.open(model.basis.formula().text, model.options, {}, model.keys, checksum, model.held);
  if (checkpoint_.resumes() && !pending.empty()) {
    std::vector<bool> restored(model.held.size());
    checkpoint_.visit_records(
        model.held, [&](Bytes record, const auto& /*place*/) { unpack_fits(std::move(record), model, restored); });
    restored_ = static_cast<Index>(std::erase_if(pending, [&](Index group) { return restored[group]; }));
  }
  group_timer_.restart();
  milestone_timer_.restart();
  progress_ = {};
  if (interval() < infinity) listening_.emplace();
}

void LongFit::solved(const Model& model, const std::vector<Index>& groups) {
  if (interval() == infinity) return;
  unwritten_.insert(unwritten_.end(), groups.begin(), groups.end());
  milestone_timer_.restart();
  if (group_timer_.is_due()) flush(model);
}

void LongFit::flush(const Model& model) {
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

void LongFit::show(double share) {
  if (shows_progress_) progress_.show(share);
}

void LongFit::end(const Model& model, bool complete) {
  progress_.end();
  // Writing the model may yet fail.
  if (!complete || checkpoint_.is_in_use() || StopRequest::is_raised()) flush(model);
  listening_.reset();
}

void LongFit::keep(Stage stage, Index group, const Bytes& state) {
  milestone_timer_.write([&] { checkpoint_.keep_state(among_all(group), static_cast<int>(stage), state); });
}

bool LongFit::has(Stage stage, Index group) const {
  return checkpoint_.has_state(among_all(group), static_cast<int>(stage));
}

Bytes LongFit::recall(Stage stage, Index group) {
  Bytes state = checkpoint_.recall_state(among_all(group), static_cast<int>(stage));
  recalled_ += state.empty() ? 0 : 1;
  return state;
}

}  // namespace tamarack::internal
