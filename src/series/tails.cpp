#include "series/tails.hpp"

#include "core/text.hpp"

namespace tamarack::internal {
namespace {

/// The first of some rows of a rising column whose value is above `value`.
Index first_above(const Column& column, Span rows, double value) {
  while (rows.size() > 0) {
    const Index middle = rows.begin + rows.size() / 2;
    column.value(middle) > value ? rows.end = middle : rows.begin = middle + 1;
  }
  return rows.begin;
}

Index group_in(const Table& tail, Index row) { return static_cast<Index>(tail["group"].value(row)); }

}  // namespace

Table tail_of_groups(const Table& tail, Span groups) { return take_rows(tail, list_of(rows_of_groups(tail, groups))); }

Span rows_of_groups(const Table& tail, Span groups) {
  if (tail.rows() == 0) return {};
  const Column& owners = tail["group"];
  const auto first_of = [&](Index group) {
    return first_above(owners, {0, tail.rows()}, static_cast<double>(group - 1));
  };
  return {first_of(groups.begin), first_of(groups.end)};
}

Span rows_after(const Table& tail, Index group, double time) {
  const Span rows = rows_of_groups(tail, {group, group + 1});
  return rows.size() == 0 ? rows : Span{first_above(tail["time"], rows, time), rows.end};
}

Table sorted_by_group(const Table& tail) {
  if (tail.rows() == 0) return tail;
  const auto group_of = [&owners = tail["group"]](Index row) { return owners.value(row); };
  std::vector<Index> rows = list_of({0, tail.rows()});
  if (std::ranges::is_sorted(rows, {}, group_of)) return tail;
  std::ranges::stable_sort(rows, {}, group_of);
  return take_rows(tail, rows);
}

std::vector<Index> TailCollector::trained_series(const Table& tail) const {
  std::vector<Index> found;
  if (tail.rows() == 0) return found;
  const Column& owners = tail["group"];
  const Column& trained = tail["trained"];
  for (Index row = 0; row < tail.rows(); ++row) {
    const Index series = series_.series_of(static_cast<Index>(owners.value(row)));
    if (trained.value(row) != 0 && (found.empty() || found.back() != series)) found.push_back(series);
  }
  std::ranges::sort(found);
  return found;
}

Table TailCollector::pick(const Table& tail, const std::vector<Index>& series, bool listed) const {
  if (tail.rows() == 0) return tail;
  const Column& owners = tail["group"];
  RowSelection kept(tail.rows());
  for (Index row = 0; row < tail.rows(); ++row) {
    kept[row] = row > 0 && owners.value(row) == owners.value(row - 1)
                    ? static_cast<bool>(kept[row - 1])
                    : std::ranges::binary_search(series, series_.series_of(group_in(tail, row))) == listed;
  }
  return std::ranges::count(kept, false) == 0 ? tail : take_rows(tail, rows_in(kept));
}

void TailCollector::add(const Table& piece) {
  const std::vector<Index> replaced = trained_series(piece);
  for (Index at = replaced.empty() ? -1 : std::ssize(pieces_) - 1; at >= 0; --at) {
    Table& earlier = pieces_[at];
    if (earlier.rows() > 0 && group_in(earlier, earlier.rows() - 1) < series_.around(replaced[0]).begin) break;
    bytes_ -= bytes_of(earlier);
    earlier = pick(earlier, replaced, false);
    if (earlier.rows() == 0) {
      pieces_.erase(pieces_.begin() + at);
    } else {
      bytes_ += bytes_of(earlier);
    }
  }
  bytes_ += bytes_of(pieces_.emplace_back(piece));
  require_memory(
      "the history that the model keeps, with all rows after a group's last target unless --until ends them,", bytes_,
      memory_);
}

Table TailCollector::finish(const Communicator& team) const {
  Table tail = team.collective_make([&] { return sorted_by_group(concatenate(pieces_)); });
  if (team.size() > 1) {
    tail = unpack_table(team.merge_all(pack_table(tail), [&](Bytes earlier, Bytes later) {
      TailCollector both(series_, memory_);
      both.add(unpack_table(std::move(earlier)));
      both.add(unpack_table(std::move(later)));
      return pack_table(sorted_by_group(concatenate(both.pieces_)));
    }));
  }
  // A series that was never trained has no tail.
  return pick(tail, trained_series(tail), true);
}

Tails::Tails(const Shard& shard, Past base)
    : shard_(shard), base_(std::move(base)), spool_(shard.source().budget.spool_bytes()), handed_(shard.blocks(), -1) {}

// Waiting for the rank before would take as long as one rank alone. So all start from a guess, and go on in rounds
// until no tail changes. Lags settle at once, and an ewm as soon as its start no longer shows.
void Tails::relay(const Step& step, const Step& guess) {
  const Communicator& team = shard_.team();
  const std::vector<Index> counts = team.gather_all(std::vector{shard_.blocks()});
  const Index next_rank =
      std::find_if(counts.begin() + team.rank() + 1, counts.end(), [](Index count) { return count > 0; }) -
      counts.begin();
  const bool guesses = guess && team.size() > 1;
  std::vector<bool> stale(shard_.blocks());
  if (guesses) {
    if (!stale.empty()) stale.back() = true;
    run_round(guess, stale, next_rank, false);
  }
  stale.assign(stale.size(), true);
  do {
    run_round(step, stale, next_rank, guesses && shard_.blocks() == 1);
  } while (team.sum(std::ranges::count(stale, true)) > 0);
}

void Tails::run_round(const Step& step, std::vector<bool>& stale, Index next_rank, bool even_if_last) {
  const Communicator& team = shard_.team();
  std::vector<Bytes> parcels(team.size());
  team.collective_try([&] {
    for (Index block = 0; block < shard_.blocks(); ++block) {
      if (!stale[block] || !(even_if_last || shard_.is_continued(block))) continue;
      const Table tail = step(block, of(block));
      if (!shard_.is_continued(block)) continue;
      require_memory("the history of group " + in_quotes(shard_.keys().name(shard_.groups_of(block).end - 1)),
                     4 * bytes_of(tail), std::max(shard_.source().budget.memory, 1e6));
      if (block + 1 == shard_.blocks()) {
        parcels[next_rank] = pack_table(tail);
      } else if (hand_to(block + 1, tail)) {
        stale[block + 1] = true;
      }
    }
  });
  stale.assign(stale.size(), false);
  team.exchange(std::move(parcels), [&](Bytes parcel) {
    if (!parcel.empty()) stale[0] = hand_to(0, unpack_table(std::move(parcel)));
  });
}

bool Tails::hand_to(Index block, const Table& tail) {
  const Table before = of(block).handed;
  if (before.rows() == tail.rows() && (tail.rows() == 0 || pack_table(tail) == pack_table(before))) return false;
  handed_[block] = spool_.add(tail);
  return true;
}

Past Tails::of(Index block) const {
  Past past = base_;
  if (handed_[block] >= 0) past.handed = spool_.read(handed_[block]);
  if (shard_.is_continued(block))
    past.completed_groups = std::min(past.completed_groups, shard_.last_bundle(block).begin);
  return past;
}

}  // namespace tamarack::internal
