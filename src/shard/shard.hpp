// A rank's part of a table, by group. Its rows get there in one of three ways:
//
//   whole      one process holds the table, and indexes the rows where they lie
//   in place   the table is in group order already, so each rank reads its own blocks when it needs them
//   shuffled   the rows are exchanged once, into blocks that stay in memory or in a scratch file
#pragma once

#include <optional>

#include "cluster/partition.hpp"
#include "shard/group_row_counts.hpp"
#include "shard/spool.hpp"

namespace tamarack::internal {

/// Rows that are in memory together.
struct Block {
  Span groups;  ///< counted from the shard's first
  Table table;
  Grouping grouping;  ///< of those groups

  [[nodiscard]] Span positions_of(Index group) const {
    return groups.holds(group) ? grouping.groups[group - groups.begin] : Span{};
  }

  /// The same table, with the rows of its last groups alone.
  [[nodiscard]] Block last_groups(Index count) const {
    return {{groups.end - count, groups.end},
            table,
            {{grouping.groups.end() - count, grouping.groups.end()}, grouping.order}};
  }
};

/// The rows of a block's grouping.
inline RowSelection selection_of(const Block& block) {
  RowSelection selected(block.table.rows());
  block.grouping.for_rows([&](Index /*group*/, Index row) { selected[row] = true; });
  return selected;
}

/// Where a group may be divided between ranks or blocks.
enum class Cuts : std::uint8_t { anywhere, by_time, nowhere };

struct ShardRequest {
  DataRequest data;                        ///< with the columns that blocks hold
  std::vector<ColumnRequest> also_read{};  ///< which only the Source gives
  std::vector<std::string> key_columns{};  ///< a grid puts its axes before them
  double solve_cost = 0;                   ///< of a group, in rows
  Cuts cuts = Cuts::anywhere;
  const GroupKeys* keys = nullptr;  ///< without them, the table's own are found
  std::vector<Team> teams{};        ///< without them, the groups are balanced

  std::optional<UnitsByColumn> trained_units{};
  OffsetsByColumn trained_offsets{};  ///< of the columns whose wall clock must be that of training
  TimeRules time_rules{};
  Spellings spellings = Spellings::apart;  ///< of the keys that are found
  bool joins_series = false;  ///< so that groups which differ only in calendar keys stay together; see SeriesMap
};

class Shard {
 public:
  /// Opens a dataset within its memory budget, and divides it. Every rank takes part, and an error on any is thrown on
  /// all.
  Shard(const Dataset& dataset, const ShardRequest& request, const Communicator& ranks);

  [[nodiscard]] const Source& source() const { return source_; }
  [[nodiscard]] const TimeEncoding& time_encoding() const { return source_.time_encoding; }
  /// Those that every block has.
  [[nodiscard]] const std::vector<std::string>& columns() const { return columns_; }
  [[nodiscard]] const GroupKeys& keys() const { return keys_; }
  [[nodiscard]] const MissingValues& listed() const { return listed_; }
  /// What an empty text proved to be in a column.
  [[nodiscard]] ColumnRequest::Blanks blanks_in(const std::string& column) const {
    return std::ranges::count(with_blanks_, column) > 0 ? ColumnRequest::Blanks::level : ColumnRequest::Blanks::absent;
  }
  [[nodiscard]] const SeriesMap& series() const { return series_; }
  [[nodiscard]] const std::vector<Team>& teams() const { return teams_; }
  [[nodiscard]] const Communicator& ranks() const { return ranks_; }
  [[nodiscard]] const Communicator& team() const { return team_; }
  [[nodiscard]] Span groups() const { return groups_; }

  /// The rows of the whole table that no job can use.
  struct Strays {
    Index without_key = 0;
    Index unknown_group = 0;
    Index without_time = 0;  ///< and so in no span of time
  };

  /// Among those that a selector by time picks, or all. With a selector, every rank takes part.
  [[nodiscard]] Strays strays(const RowSelector& selector = {}) const;

  /// The memory that the rows take, at most.
  [[nodiscard]] double bytes() const { return bytes_; }

  [[nodiscard]] Index blocks() const { return std::ssize(block_groups_); }
  [[nodiscard]] const std::vector<Span>& block_groups() const { return block_groups_; }
  /// The same, counted among all of the table's groups.
  [[nodiscard]] Span groups_of(Index block) const {
    return {groups_.begin + block_groups_[block].begin, groups_.begin + block_groups_[block].end};
  }
  /// The groups of a block's last bundle, counted likewise.
  [[nodiscard]] Span last_bundle(Index block) const { return series_.around(groups_of(block).end - 1); }
  [[nodiscard]] Block load(Index block) const;
  /// With only the selected rows in its grouping.
  [[nodiscard]] Block load(Index block, const RowSelector& selector) const {
    Block loaded = load(block);
    loaded.grouping = loaded.grouping.only(selector(loaded.table));
    return loaded;
  }

  /// Whether the block's last bundle has more rows after it, here or on another rank.
  [[nodiscard]] bool is_continued(Index block) const {
    return !whole_ && !std::ranges::binary_search(starts_, places_[block].end);
  }

  /// Unless the rows were shuffled, each block's rows of the source.
  [[nodiscard]] const std::vector<Span>* rows_in_place() const { return shuffled_ ? nullptr : &places_; }

 private:
  void open(const Dataset& dataset, const ShardRequest& request);
  void choose_keys(const ShardRequest& request);
  void settle_times(const ShardRequest& request);
  void derive_keys();
  void hold_whole(const ShardRequest& request);
  void divide(const std::vector<Index>& sizes, double solve_cost);
  /// The group of each of these rows of the source, or -1.
  [[nodiscard]] std::vector<Index> owners_in(Span rows) const;
  [[nodiscard]] std::map<Index, Index> sections_needed(const std::vector<Index>& sizes) const;
  /// Blocks begin only at `edges`, unless there are none.
  void cut_blocks(const Team& team, const std::vector<Index>& edges, bool in_place);
  void shuffle(const Sections& sections, GroupRowCounts row_counts);

  Source source_;
  std::vector<std::string> columns_;
  MissingValues listed_;
  std::vector<std::string> with_blanks_;
  Communicator ranks_;
  Communicator team_;
  GroupKeys keys_;
  SeriesMap series_;
  std::vector<Team> teams_;
  Span groups_;
  Index without_key_ = 0;
  Index unknown_ = 0;
  double bytes_ = 0;

  std::vector<Index> starts_;  ///< each bundle's first place, were all rows in group order; then their number
  std::vector<Span> places_;   ///< by block, as below
  std::vector<Span> block_groups_;
  std::optional<Block> whole_;
  std::optional<Spool> shuffled_;
};

}  // namespace tamarack::internal
