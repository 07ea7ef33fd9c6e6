#include "shard/shuffle.hpp"

#include <algorithm>

#include "data/reshape.hpp"

namespace tamarack::internal {
namespace {

/// No file can name a column so.
const std::string place_column("\0place", 6);

}  // namespace

std::vector<Stretch> gather_stretches(const std::vector<Span>& own, const Communicator& ranks) {
  std::vector<Stretch> stretches;
  stretches.reserve(own.size());
  for (const Span& places : own) stretches.push_back({places, ranks.rank(), std::ssize(stretches)});
  stretches = ranks.gather_all(stretches);
  std::erase_if(stretches, [](const Stretch& stretch) { return stretch.places.size() == 0; });
  std::ranges::sort(stretches, {}, [](const Stretch& stretch) { return stretch.places.begin; });
  return stretches;
}

Shuffle::Shuffle(std::vector<Span> own, double memory, Communicator ranks)
    : own_(std::move(own)),
      ranks_(std::move(ranks)),
      stretches_(gather_stretches(own_, ranks_)),
      spool_(memory),
      arrived_(own_.size()) {}

std::vector<Bytes> Shuffle::sort_out(const Load& load) const {
  std::vector<std::vector<Index>> rows(stretches_.size());
  auto stretch = stretches_.end();
  for (Index row = 0; row < std::ssize(load.places); ++row) {
    const Index place = load.places[row];
    if (stretch == stretches_.end() || !stretch->places.holds(place)) {
      stretch = std::ranges::upper_bound(stretches_, place, {}, [](const Stretch& own) { return own.places.end; });
    }
    if (stretch != stretches_.end() && stretch->places.holds(place)) rows[stretch - stretches_.begin()].push_back(row);
  }
  Table table = load.table;
  table.add(place_column, Column(load.places.data(), std::ssize(load.places), nullptr));
  std::vector<Packer> packers(ranks_.size());
  for (std::size_t i = 0; i < stretches_.size(); ++i) {
    if (rows[i].empty()) continue;
    Packer& packer = packers[stretches_[i].rank];
    packer.put(stretches_[i].number);
    pack_table(take_rows(table, rows[i]), packer);
  }
  std::vector<Bytes> parcels(packers.size());
  std::ranges::transform(packers, parcels.begin(), [](Packer& packer) { return std::move(packer).finish(); });
  return parcels;
}

void Shuffle::send(Index loads, const std::function<Load(Index)>& load) {
  const auto rounds = static_cast<Index>(ranks_.greatest(static_cast<double>(loads)));
  for (Index round = 0; round < rounds; ++round) {
    std::vector<Bytes> parcels(ranks_.size());
    ranks_.collective_try([&] {
      if (round < loads) parcels = sort_out(load(round));
    });
    ranks_.exchange(std::move(parcels), [&](Bytes parcel) {
      for (Unpacker unpacker(std::move(parcel)); !unpacker.at_end();) {
        std::vector<Index>& arrived = arrived_[unpacker.get<Index>()];
        arrived.push_back(spool_.add(unpack_table(unpacker)));
      }
    });
  }
}

Table Shuffle::take(Index run) {
  std::vector<Table> parts;
  for (const Index number : arrived_[run]) parts.push_back(spool_.take(number));
  Table sorted(own_[run].size());
  if (parts.empty()) return sorted;
  // One column at a time, to hold few copies.
  const auto joined = [&](const std::string& name) {
    std::vector<Column> columns(parts.size());
    std::ranges::transform(parts, columns.begin(), [&](const Table& part) { return part[name]; });
    return concatenate(columns);
  };
  std::vector<Index> rows(own_[run].size(), -1);
  const Column places = joined(place_column);
  for (Index row = 0; row < places.size(); ++row)
    rows[static_cast<const Index*>(places.view().data)[row] - own_[run].begin] = row;
  for (const auto& entry : parts[0].columns()) {
    if (entry.first != place_column) sorted.add(entry.first, take_rows(joined(entry.first), rows));
  }
  return sorted;
}

}  // namespace tamarack::internal
