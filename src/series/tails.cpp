#include "series/tails.hpp"

#include "core/text.hpp"

namespace tamarack::internal {
namespace {

/// The first row whose group is not before `group`.
Index first_of_group(const Column& groups, Index group) {
  Index row = 0;
  for (Index end = groups.size(); row < end;) {
    const Index middle = row + (end - row) / 2;
    groups.value(middle) < static_cast<double>(group) ? row = middle + 1 : end = middle;
  }
  return row;
}

Index group_in(const Table& tail, Index row) { return static_cast<Index>(tail["group"].value(row)); }

}  // namespace

Table tail_of_groups(const Table& tail, Span groups) { return take_rows(tail, list_of(rows_of_groups(tail, groups))); }

Span rows_of_groups(const Table& tail, Span groups) {
  if (tail.rows() == 0) return {};
  const Column& owners = tail["group"];
  return {first_of_group(owners, groups.begin), first_of_group(owners, groups.end)};
}

void TailCollector::add(const Table& piece) {
  const bool replaces = piece.rows() > 0 && piece["trained"].value(0) != 0;
  while (!pieces_.empty()) {
    Table& last = pieces_.back();
    if (last.rows() > 0 && (!replaces || group_in(last, last.rows() - 1) != group_in(piece, 0))) break;
    bytes_ -= bytes_of(last);
    if (last.rows() > 0) last = tail_of_groups(last, {0, group_in(piece, 0)});
    if (last.rows() == 0) {
      pieces_.pop_back();
    } else {
      bytes_ += bytes_of(last);
    }
  }
  bytes_ += bytes_of(pieces_.emplace_back(piece));
  require_memory(
      "the history that the model keeps, with all rows after a group's last target unless --until ends them,", bytes_,
      memory_);
}

Table TailCollector::finish(const Communicator& team) const {
  Table tail = team.collective_make([&] { return concatenate(pieces_); });
  if (team.size() > 1) {
    tail = unpack_table(team.merge_all(pack_table(tail), [&](Bytes earlier, Bytes later) {
      TailCollector both(memory_);
      both.add(unpack_table(std::move(earlier)));
      both.add(unpack_table(std::move(later)));
      return pack_table(concatenate(both.pieces_));
    }));
  }
  if (tail.rows() == 0) return tail;
  // A group that was never trained has no tail. Its first row tells.
  const Column& owners = tail["group"];
  const Column& trained = tail["trained"];
  RowSelection kept(tail.rows());
  for (Index row = 0; row < tail.rows(); ++row) {
    const bool is_first = row == 0 || owners.value(row) != owners.value(row - 1);
    kept[row] = is_first ? trained.value(row) != 0 : static_cast<bool>(kept[row - 1]);
  }
  return std::ranges::count(kept, false) == 0 ? tail : take_rows(tail, rows_in(kept));
}

Tails::Tails(const Shard& shard, Table base)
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
  const Index group = shard_.groups_of(block).begin;
  if (handed_[block] >= 0 || rows_of_groups(base_, {group, group + 1}).size() == tail.rows()) {
    const Table before = handed_[block] < 0 ? tail_of_groups(base_, {group, group + 1}) : spool_.read(handed_[block]);
    if (pack_table(tail) == pack_table(before)) return false;
  }
  handed_[block] = spool_.add(tail);
  return true;
}

Table Tails::of(Index block) const {
  if (handed_[block] < 0) return base_;
  const Span groups = shard_.groups_of(block);
  const Table others = tail_of_groups(base_, {groups.begin + 1, groups.end});
  const Table own = spool_.read(handed_[block]);
  if (own.rows() == 0 || others.rows() == 0) return own.rows() == 0 ? others : own;
  return concatenate({own, others});
}

}  // namespace tamarack::internal
