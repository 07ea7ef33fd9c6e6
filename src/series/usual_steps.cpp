#include "series/usual_steps.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace tamarack::internal {
namespace {

/// Gaps that differ by a few percent at most. Counts and extremes do not depend on how the rows were divided.
struct GapBin {
  double least;
  double greatest;
  Index count;

  [[nodiscard]] std::uint64_t key() const { return std::bit_cast<std::uint64_t>(least) >> 47U; }
  [[nodiscard]] double middle() const { return least + (greatest - least) / 2; }
};

/// The gaps in a run of one group's times.
class Gaps {
 public:
  /// Times come in order.
  void add(double time) {
    if (time > last_) count({time - last_, time - last_, 1});
    if (std::isnan(first_)) first_ = time;
    last_ = time;
  }

  void pack_into(Packer& packer) const {
    packer.put(first_);
    packer.put(last_);
    packer.put(bins_);
  }

  /// Appends a later run.
  void add_packed(Unpacker& unpacker) {
    const auto first = unpacker.get<double>();
    const auto last = unpacker.get<double>();
    for (const GapBin& bin : unpacker.get<std::vector<GapBin>>()) count(bin);
    if (std::isnan(first)) return;
    add(first);
    last_ = last;
  }

  [[nodiscard]] double usual() const {
    Index left = 0;
    for (const GapBin& bin : bins_) left += bin.count;
    double median = missing;
    for (const GapBin& bin : bins_) {
      if (left >= 0) median = bin.middle();
      left -= 2 * bin.count;
    }
    double excess = 0;
    double near = 0;
    for (const GapBin& bin : bins_) {
      if (std::fabs(bin.middle() - median) > median / 4) continue;
      excess += static_cast<double>(bin.count) * (bin.middle() - median);
      near += static_cast<double>(bin.count);
    }
    return near > 0 ? median + excess / near : missing;
  }

 private:
  void count(const GapBin& more) {
    const auto bin = std::ranges::lower_bound(bins_, more.key(), {}, &GapBin::key);
    if (bin == bins_.end() || bin->key() != more.key()) {
      bins_.insert(bin, more);
    } else {
      *bin = {std::min(bin->least, more.least), std::max(bin->greatest, more.greatest), bin->count + more.count};
    }
  }

  double first_ = missing;
  double last_ = missing;
  std::vector<GapBin> bins_;  ///< in rising order
};

void add_gaps(const Block& block, const TimeEncoding& time_encoding, std::vector<Gaps>& gaps) {
  const Column times = time_encoding.times_as_trained(block.table[time_encoding.time], time_encoding.time).instants;
  for_host_items("usual_steps", block.groups.size(), [&](Index group) {
    const Span positions = block.grouping.groups[group];
    std::vector<double> own;
    own.reserve(positions.size());
    for (Index position = positions.begin; position < positions.end; ++position) {
      if (const double time = times.value(block.grouping.row(position)); std::isfinite(time)) own.push_back(time);
    }
    if (!std::ranges::is_sorted(own)) std::ranges::sort(own);
    for (const double time : own) gaps[block.groups.begin + group].add(time);
  });
}

Bytes pack_gaps(const std::vector<Gaps>& gaps) {
  Packer packer;
  for (const Gaps& own : gaps) own.pack_into(packer);
  return std::move(packer).finish();
}

void add_packed_gaps(Bytes bytes, std::vector<Gaps>& gaps) {
  Unpacker unpacker(std::move(bytes));
  for (Gaps& own : gaps) own.add_packed(unpacker);
}

}  // namespace

bool counts_steps(const Formula& formula) {
  const auto has_alpha = [](const Step& step) { return step.kind == Step::Kind::ewm && !step.has_half_life(); };
  return formula.rules > 1 && std::ranges::any_of(formula.inputs, [&](const Input& input) {
           return input.window > 0 || std::ranges::any_of(input.variable.steps, has_alpha);
         });
}

HostArray<double> find_usual_steps(const Shard& shard, const RowSelector& selector) {
  const Communicator& team = shard.team();
  const Index groups = shard.groups().size();
  const auto steps = allocate<HostArray<double>>("usual_steps", groups);
  std::vector<Gaps> gaps(groups);
  Index done = 0;
  const auto finish_before = [&](Index end) {
    for (; done < end; ++done) steps(done) = std::exchange(gaps[done], {}).usual();
  };
  team.collective_try([&] {
    for (Index number = 0; number < shard.blocks(); ++number) {
      if (team.size() == 1) finish_before(shard.block_groups()[number].begin);
      add_gaps(selector ? shard.load(number, selector) : shard.load(number), shard.time_encoding(), gaps);
    }
  });
  if (team.size() > 1) {
    Bytes all = team.merge_all(pack_gaps(gaps), [&](Bytes earlier, Bytes later) {
      std::vector<Gaps> both(groups);
      add_packed_gaps(std::move(earlier), both);
      add_packed_gaps(std::move(later), both);
      return pack_gaps(both);
    });
    gaps.assign(groups, {});
    add_packed_gaps(std::move(all), gaps);
  }
  finish_before(groups);
  return steps;
}

}  // namespace tamarack::internal
