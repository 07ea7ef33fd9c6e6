#include "shard/repeated_times.hpp"

#include <map>

#include "shard/group_row_counts.hpp"
#include "time/derive.hpp"

namespace tamarack::internal {
namespace {

// No file can name a column so.
const std::string showing_row_column("\0row", 4);
const std::string showing_wall_column("\0wall", 5);

struct ShownTime {
  Index row;
  double wall;
};

/// Which way a table's times go from row to row, however its rows are divided.
class Direction {
 public:
  void see(Span chunk, const Column& walls) {
    for (Index row = 1; row < chunk.size(); ++row) count(walls.value(row - 1), walls.value(row), steps_);
    ends_.push_back({chunk.begin, walls.value(0)});
    ends_.push_back({chunk.end - 1, walls.value(chunk.size() - 1)});
  }

  [[nodiscard]] bool is_newest_first(const Communicator& ranks) const {
    std::vector<Index> steps = ranks.sum(steps_);
    std::vector<ShownTime> ends = ranks.gather_all(ends_);
    std::ranges::sort(ends, {}, &ShownTime::row);
    for (std::size_t i = 2; i < ends.size(); i += 2) count(ends[i - 1].wall, ends[i].wall, steps);
    return steps[1] > 2 * steps[0];
  }

 private:
  static void count(double before, double after, std::vector<Index>& steps) {
    steps[0] += after > before ? 1 : 0;
    steps[1] += after < before ? 1 : 0;
  }

  std::vector<Index> steps_{0, 0};  ///< forwards and backwards
  std::vector<ShownTime> ends_;
};

/// The times as they are written; none unless they are dates with no offset.
std::optional<Column> written_walls(const Source& source, Span chunk) {
  TimeEncoding unzoned = source.time_encoding;
  unzoned.zone = {};
  Column column = source.read(chunk, {unzoned.time})[unzoned.time];
  if (!column.is_text() || column.texts().empty() || parse_time(column.texts()[0], {}).form != Time::Form::wall_clock)
    return std::nullopt;
  column.set_time_cache({});  // they are not placed yet
  const std::optional<Times> times = unzoned.times_if_any(column, unzoned.time);
  return times ? std::optional(times->wall) : std::nullopt;
}

/// The keys, the numbers and the times of those rows of a chunk whose time was shown twice.
Table repeated_rows(const Source& source, Span chunk, const Column& walls, const std::vector<std::string>& keys) {
  const TimeEncoding& encoding = source.time_encoding;
  const Column gaps = map_values(walls, [&](double wall) {
    const TimeZone::Showings showings = encoding.zone.showings_of(wall);
    return showings.last - showings.first;
  });
  std::vector<Index> rows;
  for (Index row = 0; row < chunk.size(); ++row) {
    if (gaps.value(row) > 0) rows.push_back(row);
  }
  Table repeated;
  if (rows.empty()) return repeated;
  for (const std::string& key : keys) {
    const Variable variable = Variable::named(key);
    repeated.add(key, take_rows(derive(variable, source.read(chunk, {variable.column}), encoding), rows));
  }
  repeated.add(showing_wall_column, take_rows(walls, rows));
  for (Index& row : rows) row += chunk.begin;
  repeated.add(showing_row_column, Column(std::move(rows)));
  return repeated;
}

/// `shown` has one group's rows within one change of the clocks, the oldest first.
void add_second_showings(const std::vector<ShownTime>& shown, std::vector<Index>& rows) {
  const auto goes_back = [](const ShownTime& a, const ShownTime& b) { return b.wall <= a.wall; };
  const auto turn = std::ranges::adjacent_find(shown, goes_back);
  if (turn == shown.end()) return;
  if (std::adjacent_find(turn + 1, shown.end(), goes_back) == shown.end()) {
    for (auto later = turn + 1; later != shown.end(); ++later) rows.push_back(later->row);
    return;
  }
  // The rows were sorted by their text, or hold several series.
  std::map<double, Index> seen;
  for (const ShownTime& own : shown) {
    if (seen[own.wall]++ % 2 == 1) rows.push_back(own.row);
  }
}

}  // namespace

std::vector<Index> find_second_showings(const Source& source, const std::vector<std::string>& keys,
                                        const Communicator& ranks) {
  // A key such as hour(t) divides one series, whose whole order tells more.
  GroupKeys series{keys, {}, {}};
  std::erase_if(series.columns,
                [&](const std::string& key) { return Variable::named(key).column == source.time_encoding.time; });
  Direction direction;
  const Table own = ranks.collective_make([&] {
    std::vector<Table> parts;
    for (const Span& chunk : source.chunks) {
      const std::optional<Column> walls = chunk.size() > 0 ? written_walls(source, chunk) : std::nullopt;
      if (!walls) continue;
      direction.see(chunk, *walls);
      parts.push_back(repeated_rows(source, chunk, *walls, series.columns));
    }
    return concatenate(parts);
  });
  const bool newest_first = direction.is_newest_first(ranks);
  const Table all = merge_tables(own, [](const Table& table) { return table; }, ranks);
  std::vector<Index> rows;
  if (all.rows() == 0) return rows;
  ranks.collective_try([&] {
    // A change may span midnight, but not noon.
    std::map<std::pair<Index, double>, std::vector<ShownTime>> by_change;
    discover_groups(all, series).for_rows([&](Index group, Index row) {
      const double wall = all[showing_wall_column].value(row);
      by_change[{group, std::round(wall / day_seconds)}].push_back(
          {static_cast<Index>(all[showing_row_column].value(row)), wall});
    });
    for (auto& entry : by_change) {
      if (newest_first) std::ranges::reverse(entry.second);
      add_second_showings(entry.second, rows);
    }
  });
  std::ranges::sort(rows);
  return rows;
}

}  // namespace tamarack::internal
