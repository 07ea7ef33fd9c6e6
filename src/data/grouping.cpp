// Works on runs of rows with equal keys, so that a table that is already in order costs one scan and no sort.
#include "data/grouping.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <unordered_map>

#include <tamarack/error.hpp>

#include "core/text.hpp"
#include "data/device_column.hpp"

namespace tamarack::internal {
namespace {

using Codes = std::vector<std::int32_t>;
constexpr std::int32_t no_key = -1;
constexpr std::int32_t no_match = -2;

template <class T>
void add_changes(const T* values, Span rows, std::vector<Index>& starts) {
  constexpr Index block = 32;
  for (Index first = std::max<Index>(rows.begin, 1); first < rows.end; first += block) {
    const Index last = std::min(first + block, rows.end);
    Index changes = 0;
    for (Index row = first; row < last; ++row) changes += values[row] != values[row - 1] ? 1 : 0;
    for (Index row = first; changes > 0 && row < last; ++row) {
      if (values[row] != values[row - 1]) starts.push_back(row);
    }
  }
}

/// `append` adds sorted rows to those that are sorted already.
template <class Append>
void merge_starts(std::vector<Index>& starts, const Append& append) {
  const auto before = std::ssize(starts);
  append();
  std::ranges::inplace_merge(starts, starts.begin() + before);
  drop_repeats(starts);
}

/// The first row of each run, and then the number of rows.
std::vector<Index> find_runs(const Table& table, const std::vector<std::string>& keys) {
  std::vector<ColumnView> columns;
  for (const std::string& key : keys) {
    if (!table[key].is_on_device()) columns.push_back(table[key].view());
  }
  std::vector<std::vector<Index>> found(host_parts());
  for_host_parts("find_runs", table.rows(), [&](int part, Span rows) {
    std::vector<Index> starts;
    for (const ColumnView& column : columns) {
      merge_starts(starts, [&] { column.visit([&](const auto* values) { add_changes(values, rows, starts); }); });
    }
    found[part] = std::move(starts);
  });
  std::vector<Index> runs{0};
  for (const auto& starts : found) runs.insert(runs.end(), starts.begin(), starts.end());
  for (const std::string& key : keys) {
    if (table[key].is_on_device())
      merge_starts(runs, [&] { std::ranges::copy(find_changes(table[key]), std::back_inserter(runs)); });
  }
  if (table.rows() > 0) runs.push_back(table.rows());
  return runs;
}

/// Numbers values in the order of their first appearance.
template <class T>
struct Numbering {
  std::vector<T> values;
  std::unordered_map<T, std::int32_t> codes;  ///< not needed while the values only rise

  std::int32_t code(T value) {
    if (std::ssize(values) == std::numeric_limits<std::int32_t>::max()) throw Error("more than 2^31 groups");
    const auto next = static_cast<std::int32_t>(values.size());
    if (codes.empty() && (values.empty() || value > values.back())) {
      values.push_back(value);
      return next;
    }
    for (std::size_t i = codes.size(); i < values.size(); ++i) codes.emplace(values[i], i);
    const auto [entry, added] = codes.try_emplace(value, next);
    if (added) values.push_back(value);
    return entry->second;
  }
};

/// One key's label in each run.
struct RunLabels {
  Labels distinct;
  Codes codes;

  RunLabels(const Table& table, const std::string& key, const std::vector<Index>& runs) : codes(runs.size() - 1) {
    const bool by_run = table[key].is_on_device();
    const Column stored = by_run ? fetch_rows(table[key], std::span(runs.data(), codes.size())) : table[key];
    std::vector<double> values;
    stored.view().visit([&]<class T>(const T* data) {
      Numbering<T> numbering;
      for (std::size_t run = 0; run < codes.size(); ++run) {
        const T own = data[by_run ? run : runs[run]];
        const double value = stored.view().decode(own);
        if (std::isinf(value)) {
          throw Error("column " + in_quotes(key) + " has an infinite value in row " +
                      stored.origin().describe(runs[run]));
        }
        codes[run] = std::isnan(value) ? no_key : numbering.code(own);
      }
      const Column firsts = Column(std::move(numbering.values)).as_labels();
      for (Index i = 0; i < firsts.size(); ++i) values.push_back(firsts.value(i) + 0.0);
      distinct = labels_of(firsts.is_text() ? firsts : stored, values);
    });
  }

  void recode(const Labels& known) {
    const Codes places = known.locate(distinct);
    for (std::int32_t& code : codes) {
      if (code >= 0) code = places[code] < 0 ? no_match : places[code];
    }
  }
};

/// Replaces each run's code by the rank of the pair (code, next), and returns the distinct pairs in order.
std::vector<std::pair<std::int32_t, std::int32_t>> rank_pairs(Codes& codes, const Codes& next) {
  Numbering<Index> numbering;
  for (std::size_t run = 0; run < codes.size(); ++run) {
    const bool keyless = codes[run] == no_key || next[run] == no_key;
    const bool unmatched = codes[run] < 0 || next[run] < 0;
    if (keyless || unmatched) {
      codes[run] = keyless ? no_key : no_match;
    } else {
      codes[run] = numbering.code(Index{codes[run]} << 32 | next[run]);
    }
  }
  std::vector<Index> sorted = numbering.values;
  std::ranges::sort(sorted);
  Codes ranks(sorted.size());
  std::vector<std::pair<std::int32_t, std::int32_t>> pairs(sorted.size());
  for (std::size_t i = 0; i < sorted.size(); ++i) {
    ranks[i] = static_cast<std::int32_t>(std::ranges::lower_bound(sorted, numbering.values[i]) - sorted.begin());
    pairs[i] = {static_cast<std::int32_t>(sorted[i] >> 32), static_cast<std::int32_t>(sorted[i])};
  }
  for (std::int32_t& code : codes) code = code < 0 ? code : ranks[code];
  return pairs;
}

/// Turns one code per key into one per distinct combination, and returns each key's codes by combination.
std::vector<Codes> combine(const std::vector<RunLabels>& keys, Codes& combined) {
  std::vector<Codes> by_key;
  for (const RunLabels& key : keys) {
    const auto pairs = rank_pairs(combined, key.codes);
    for (Codes& earlier : by_key) {
      Codes spread(pairs.size());
      std::ranges::transform(pairs, spread.begin(), [&](const auto& pair) { return earlier[pair.first]; });
      earlier = std::move(spread);
    }
    std::ranges::transform(pairs, std::back_inserter(by_key.emplace_back()), [](auto pair) { return pair.second; });
  }
  return by_key;
}

Grouping arrange(const std::vector<Index>& runs, const Codes& groups, Index count) {
  Grouping grouping{std::vector<Span>(count), {}};
  bool adjacent = true;
  std::vector<Index> sizes(count);
  for (std::size_t run = 0; run < groups.size(); ++run) {
    const Span rows{runs[run], runs[run + 1]};
    if (groups[run] < 0) {
      (groups[run] == no_key ? grouping.without_key : grouping.unknown) += rows.size();
      continue;
    }
    adjacent = adjacent && sizes[groups[run]] == 0;
    sizes[groups[run]] += rows.size();
    grouping.groups[groups[run]] = rows;
  }
  if (adjacent) return grouping;

  Index total = 0;
  for (Index group = 0; group < count; total += sizes[group++]) grouping.groups[group] = {total, total};
  grouping.order = allocate<HostArray<Index>>("row_order", total);
  for (std::size_t run = 0; run < groups.size(); ++run) {
    if (groups[run] < 0) continue;
    Index& end = grouping.groups[groups[run]].end;
    for (Index row = runs[run]; row < runs[run + 1]; ++row) grouping.order(end++) = row;
  }
  return grouping;
}

/// Each group's selected rows, if those are adjacent in all.
std::optional<std::vector<Span>> selected_runs(std::vector<Span> groups, const RowSelection& selected) {
  for (Span& rows : groups) {
    const auto last = selected.begin() + rows.end;
    const auto begin = std::find(selected.begin() + rows.begin, last, true);
    const auto end = std::find(begin, last, false);
    if (std::find(end, last, true) != last) return std::nullopt;
    rows = {begin - selected.begin(), end - selected.begin()};
  }
  return groups;
}

/// Those of one key in the runs that have every key. Ranks and blocks see no others.
Labels labels_in_groups(const std::vector<RunLabels>& keys, const RunLabels& key) {
  if (keys.size() == 1 || !key.distinct.is_text()) return key.distinct;
  std::vector<bool> is_used(key.distinct.size());
  for (std::size_t run = 0; run < key.codes.size(); ++run) {
    if (std::ranges::none_of(keys, [&](const RunLabels& own) { return own.codes[run] == no_key; }))
      is_used[key.codes[run]] = true;
  }
  Labels used;
  for (const Index label : rows_in(is_used)) used.texts.push_back(key.distinct.texts[label]);
  return used;
}

std::string quoted_if_needed(const std::string& label) {
  if (label.find_first_of(",\"") == std::string::npos) return label;
  std::string quoted = "\"";
  for (const char letter : label) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

}  // namespace

std::string GroupKeys::name(Index group) const {
  std::string joined = columns.empty() ? "all" : "";
  for (std::size_t key = 0; key < columns.size(); ++key) {
    const std::string label = labels[key].name(codes[key][group]);
    joined += (key == 0 ? "" : ",") + (columns.size() == 1 ? label : quoted_if_needed(label));
  }
  return joined;
}

std::vector<Index> rows_in(const RowSelection& selected) {
  std::vector<Index> rows;
  for (Index row = 0; row < std::ssize(selected); ++row) {
    if (selected[row]) rows.push_back(row);
  }
  return rows;
}

Grouping Grouping::only(const RowSelection& selected) const {
  if (selected.empty()) return *this;
  if (std::optional<std::vector<Span>> runs = order.size() == 0 ? selected_runs(groups, selected) : std::nullopt) {
    return {std::move(*runs), {}, without_key, unknown};
  }
  Grouping kept{
      {}, allocate<HostArray<Index>>("selected_rows", std::ranges::count(selected, true)), without_key, unknown};
  Index end = 0;
  for (const Span& positions : groups) {
    const Index begin = end;
    for (Index position = positions.begin; position < positions.end; ++position) {
      if (selected[row(position)]) kept.order(end++) = row(position);
    }
    kept.groups.push_back({begin, end});
  }
  return kept;
}

Grouping discover_groups(const Table& table, GroupKeys& keys, Spellings spellings) {
  const std::vector<Index> runs = find_runs(table, keys.columns);
  std::vector<RunLabels> found;
  found.reserve(keys.columns.size());
  for (const std::string& column : keys.columns) found.emplace_back(table, column, runs);
  keys.labels.clear();
  for (RunLabels& key : found) {
    key.recode(keys.labels.emplace_back(
        sorted_distinct(read_numerals(labels_in_groups(found, key), Numerals::plain, spellings))));
  }
  Codes groups(runs.size() - 1);
  keys.codes = combine(found, groups);
  return arrange(runs, groups, keys.size());
}

std::vector<Index> first_rows_of_keys(const Table& table, const std::vector<std::string>& columns) {
  const std::vector<Index> runs = find_runs(table, columns);
  std::vector<RunLabels> found;
  found.reserve(columns.size());
  for (const std::string& column : columns) found.emplace_back(table, column, runs);
  Codes groups(runs.size() - 1);
  std::vector<Index> rows(combine(found, groups)[0].size());
  for (Index run = std::ssize(groups) - 1; run >= 0; --run) {
    if (groups[run] >= 0) rows[groups[run]] = runs[run];
  }
  return rows;
}

Grouping match_groups(const Table& table, const GroupKeys& keys) {
  const std::vector<Index> runs = find_runs(table, keys.columns);
  std::vector<RunLabels> found;
  for (std::size_t key = 0; key < keys.columns.size(); ++key) {
    found.emplace_back(table, keys.columns[key], runs).recode(keys.labels[key]);
  }
  Codes groups(runs.size() - 1);
  const std::vector<Codes> present = combine(found, groups);

  // Both lists are sorted by their keys, so one walk matches them.
  const auto compare = [&](Index known, Index wanted) {
    for (std::size_t key = 0; key < present.size(); ++key) {
      if (keys.codes[key][known] != present[key][wanted]) return keys.codes[key][known] - present[key][wanted];
    }
    return 0;
  };
  Codes matches(present.empty() ? 1 : present[0].size());
  std::int32_t known = 0;
  for (Index wanted = 0; wanted < std::ssize(matches); ++wanted) {
    while (known < keys.size() && compare(known, wanted) < 0) ++known;
    matches[wanted] = known < keys.size() && compare(known, wanted) == 0 ? known : no_match;
  }
  for (std::int32_t& group : groups) group = group < 0 ? group : matches[group];
  return arrange(runs, groups, keys.size());
}

}  // namespace tamarack::internal
