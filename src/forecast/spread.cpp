#include "forecast/spread.hpp"

#include "core/bytes.hpp"

namespace tamarack::internal {
namespace {

constexpr Index most_lanes = 256;

/// The lanes of one series' latest slots: for each node, and then for the row's own noise.
class SeriesSpread {
 public:
  SeriesSpread(const OpenRows& open, const Recursed& recursed, Span slots, Index innovations, Index first_kept)
      : open_(open),
        recursed_(recursed),
        chains_(open.chains()),
        innovations_(innovations),
        width_(1 + std::min(most_lanes, innovations + slots.size())),
        reach_(slots.end - first_kept),
        total_(width_) {
    for (Index slot = slots.begin; slot < slots.end; ++slot) find_reach(slot);
    require_memory("the intervals of a recursion, with lags that long,",
                   8 * static_cast<double>(reach_) * static_cast<double>(slot_size()),
                   reach_ > 1000 ? usable_memory() / host_parts() : infinity);
    ring_.resize(reach_ * slot_size());
  }

  [[nodiscard]] Index innovations() const { return innovations_; }

  void restore(Index slot, const std::vector<double>& kept) {
    const Index width = std::ssize(kept) / (chains_.count + 1);
    std::fill_n(lanes(slot, 0), slot_size(), 0);
    for (int node = 0; node <= chains_.count; ++node)
      std::copy_n(kept.begin() + node * width, std::min(width, width_), lanes(slot, node));
  }

  [[nodiscard]] std::vector<double> keep(Index slot) { return {lanes(slot, 0), lanes(slot, 0) + slot_size()}; }

  void step(Index slot, RowDoubt& doubt) {
    const Index row = open_.list[slot].row;
    std::fill_n(lanes(slot, 0), slot_size(), 0);
    derive(slot, true);
    std::ranges::fill(total_, 0);
    bool inherits = false;
    for (std::size_t i = 0; i < recursed_.probed.size(); ++i) {
      const int node = open_.node_of_input[recursed_.probed[i]];
      const double slope = recursed_.values(slot, Recursed::slopes + i);
      if (!chains_.is_pending(node, row) || slope == 0) continue;
      add(total_.data(), slope, lanes(slot, node));
      inherits = true;
    }
    add(total_.data(), std::hypot(doubt.noise, doubt.drift), draw_noise(slot, doubt.correlation));
    total_[0] += doubt.se;
    if (inherits) {
      const double variance = std::inner_product(total_.begin() + 1, total_.end(), total_.begin() + 1, 0.0);
      const double more = variance - doubt.noise * doubt.noise;
      doubt.se = std::isnan(more + total_[0]) ? infinity : std::sqrt(std::max(0.0, more) + total_[0] * total_[0]);
    } else if (doubt.drift > 0) {
      doubt.se = doubt.drift;
    }
    add(lanes(slot, 0), doubt.slope, total_.data());
    derive(slot, false);
  }

 private:
  [[nodiscard]] Index slot_size() const { return (chains_.count + 1) * width_; }
  double* lanes(Index slot, int node) { return ring_.data() + slot % reach_ * slot_size() + node * width_; }
  void add(double* sum, double factor, const double* term) const {
    for (Index lane = 0; lane < width_; ++lane) sum[lane] += factor * term[lane];
  }

  /// The slot of the group's row before, or -1.
  [[nodiscard]] Index slot_before(Index slot) const {
    const Index row = chains_.before(Chains::in_group, open_.list[slot].row);
    return row < 0 ? -1 : open_.slots[row];
  }

  /// Calls `visit(node, source slot, source node, slope)` for what a slot's nodes take from forecasts.
  template <class Visitor>
  void for_pending_sources(Index slot, bool lagged, const Visitor& visit) const {
    const OpenRows::Row& own = open_.list[slot];
    for (int node = 1; node < chains_.count; ++node) {
      if (chains_.nodes[node].is_lagged != lagged || !chains_.is_pending(node, own.row)) continue;
      chains_.for_sources(node, own.row, own.usual_step, [&](int source, Index row, double slope) {
        if (chains_.is_pending(source, row)) visit(node, open_.slots[row], source, slope);
      });
    }
  }

  void find_reach(Index slot) {
    const auto reach_to = [&](Index source) { reach_ = std::max(reach_, 1 + (source < 0 ? 0 : slot - source)); };
    reach_to(slot_before(slot));
    for (const bool lagged : {true, false})
      for_pending_sources(slot, lagged,
                          [&](int /*node*/, Index source, int /*of*/, double /*slope*/) { reach_to(source); });
  }

  void derive(Index slot, bool lagged) {
    for_pending_sources(slot, lagged, [&](int node, Index source, int of, double slope) {
      add(lanes(slot, node), slope, lanes(source, of));
    });
  }

  /// With the variance 1.
  const double* draw_noise(Index slot, double correlation) {
    double* own = lanes(slot, chains_.count);
    const Index before = slot_before(slot);
    if (before < 0) correlation = 0;
    if (correlation > 0) add(own, correlation, lanes(before, chains_.count));
    const bool is_flipped = innovations_ >= most_lanes && mix_bits(1, innovations_) >> 63U != 0;
    own[1 + innovations_++ % most_lanes] += (is_flipped ? -1 : 1) * std::sqrt(1 - correlation * correlation);
    return own;
  }

  const OpenRows& open_;
  const Recursed& recursed_;
  Chains chains_;
  Index innovations_;
  Index width_;
  Index reach_;  ///< the slots in the ring
  std::vector<double> total_;
  std::vector<double> ring_;
};

}  // namespace

void spread_errors(const OpenRows& open, const Recursed& recursed, Index first_series, const Trail& before,
                   const std::vector<Index>& handed, Trail& after, std::vector<RowDoubt>& doubts) {
  const Index first_handing = std::ssize(open.series) - std::ssize(after.innovations);
  for_host_items("spread", std::ssize(open.series), [&](Index series) {
    const Span slots = open.series[series];
    if (slots.size() == 0) return;
    auto kept = std::ranges::lower_bound(handed, slots.begin);
    auto old = std::ranges::lower_bound(before.rows, first_series + series, {}, &Trail::Row::series);
    SeriesSpread spread(open, recursed, slots, series < std::ssize(before.innovations) ? before.innovations[series] : 0,
                        kept != handed.end() && *kept < slots.end ? *kept : slots.end);
    for (Index slot = slots.begin; slot < slots.end; ++slot) {
      const bool is_old = old != before.rows.end() && old->series == first_series + series;
      is_old ? spread.restore(slot, old++->lanes) : spread.step(slot, doubts[slot]);
    }
    for (; kept != handed.end() && *kept < slots.end; ++kept)
      after.rows[kept - handed.begin()].lanes = spread.keep(*kept);
    if (series >= first_handing) after.innovations[series - first_handing] = spread.innovations();
  });
}

}  // namespace tamarack::internal
