#include "shard/group_row_counts.hpp"

namespace tamarack::internal {

Table merge_tables(const Table& own, const std::function<Table(const Table&)>& reduce, const Communicator& ranks) {
  if (ranks.size() == 1) return own;
  return unpack_table(
      ranks.merge_all(own.columns().empty() ? Bytes() : pack_table(own), [&](Bytes earlier, Bytes later) {
        return pack_table(reduce(concatenate({unpack_table(std::move(earlier)), unpack_table(std::move(later))})));
      }));
}

GroupKeys discover_keys(const Source& source, const std::vector<std::string>& columns, Spellings spellings,
                        const Communicator& ranks) {
  GroupKeys keys{columns, {}, {}};
  if (columns.empty()) return keys;
  const auto distinct = [&](const Table& table) {
    return take_rows(select_columns(table, columns), first_rows_of_keys(table, columns));
  };
  std::vector<Table> found(1);
  ranks.collective_try([&] {
    Index unmerged = 0;
    for (const Span& chunk : source.chunks) {
      unmerged += found.emplace_back(distinct(source.read(chunk, columns))).rows();
      // Merging only as the list doubles keeps the work in proportion.
      if (unmerged < found[0].rows() && &chunk != &source.chunks.back()) continue;
      found = {found.size() == 2 && found[0].rows() == 0 ? found[1] : distinct(concatenate(found))};
      unmerged = 0;
    }
  });
  const Table all = merge_tables(found[0], distinct, ranks);
  ranks.collective_try([&] { discover_groups(all, keys, spellings); });
  return keys;
}

GroupRowCounts::GroupRowCounts(const Source& source, const Sections& sections, const Communicator& ranks)
    : own(sections.size()) {
  std::vector<Index> ends;  // the first and the last section of each chunk
  ranks.collective_try([&] {
    for (const Span& chunk : source.chunks) {
      const Grouping grouping = sections.match(chunk);
      without_key += grouping.without_key;
      unknown += grouping.unknown;
      Index next = 0;
      for (Index section = 0; section < sections.size(); ++section) {
        const Span rows = grouping.groups[section];
        if (rows.size() == 0) continue;
        own[section] += rows.size();
        in_order = in_order && grouping.order.size() == 0 && rows.begin == next;
        if (next == 0) ends.push_back(section);
        next += rows.size();
        if (next == chunk.size()) ends.push_back(section);
      }
    }
  });
  sizes = ranks.sum(own);
  const std::vector<Index> sums = ranks.sum({without_key, unknown, in_order ? 0 : 1});
  without_key = sums[0];
  unknown = sums[1];
  in_order = std::ranges::count(sums, 0) == 3 && std::ranges::is_sorted(ranks.gather_all(ends));
}

std::vector<Index> GroupRowCounts::starts() const {
  std::vector<Index> places(sizes.size() + 1);
  std::partial_sum(sizes.begin(), sizes.end(), places.begin() + 1);
  return places;
}

}  // namespace tamarack::internal
