#include "report/report_rows.hpp"

namespace tamarack::internal {
namespace {

struct DrawnRow {
  double key;
  double place;  ///< in the table, which settles ties
  double actual;
  double fitted;
  double shift = missing;
  double covered = missing;

  bool operator<(const DrawnRow& other) const { return std::pair(key, place) < std::pair(other.key, other.place); }
};

DrawnRow drawn_row(const ResultColumns& columns, const HostMatrix<double>& results, Index row, double place,
                   double actual) {
  DrawnRow drawn{place, place, actual, results(0, row)};
  if (columns.adaptation >= 0) drawn.shift = results(columns.adaptation, row);
  if (columns.has_interval && !std::isnan(results(columns.bounds, row)))
    drawn.covered = results(columns.bounds, row) <= actual && actual <= results(columns.bounds + 1, row) ? 1 : 0;
  return drawn;
}

/// Keeps the rows with the largest keys.
class TopRows {
 public:
  void add(const DrawnRow& row) {
    if (row.key < least_ || !std::isfinite(row.key + row.actual + row.fitted)) return;
    rows_.push_back(row);
    if (std::ssize(rows_) >= 2 * most_drawn_rows) prune();
  }

  FittedRows finish(const Communicator& ranks) {
    prune();
    const auto rows_in_bytes = [](Bytes bytes) { return Unpacker(std::move(bytes)).get<std::vector<DrawnRow>>(); };
    rows_ = rows_in_bytes(ranks.merge_all(pack(rows_), [&](Bytes earlier, Bytes later) {
      rows_ = rows_in_bytes(std::move(earlier));
      std::ranges::copy(rows_in_bytes(std::move(later)), std::back_inserter(rows_));
      prune();
      return pack(rows_);
    }));
    std::ranges::sort(rows_, std::less());
    FittedRows rows;
    for (const DrawnRow& row : rows_) {
      rows.times.push_back(row.key);
      rows.actual.push_back(row.actual);
      rows.fitted.push_back(row.fitted);
      rows.shifts.push_back(row.shift);
      rows.covered.push_back(row.covered);
    }
    return rows;
  }

 private:
  void prune() {
    if (std::ssize(rows_) <= most_drawn_rows) return;
    const auto first = rows_.end() - most_drawn_rows;
    std::ranges::nth_element(rows_, first, std::less());
    least_ = first->key;
    rows_.erase(rows_.begin(), first);
  }

  std::vector<DrawnRow> rows_;
  double least_ = -infinity;
};

/// Multiples of the golden ratio spread evenly, whatever period the table has.
double sample_key(Index place) { return static_cast<double>(static_cast<std::uint64_t>(place) * 0x9e3779b97f4a7c15U); }

/// Empty where the time column is absent, or is mere labels.
std::optional<Times> drawn_times(const Table& table, const TimeEncoding& time_encoding) {
  return table.has(time_encoding.time) ? time_encoding.times_if_any(table[time_encoding.time], time_encoding.time)
                                       : std::nullopt;
}

}  // namespace

FittedRows score_and_sample(Forecaster& forecaster, const std::string& target, Scores& scores) {
  TopRows sample;
  forecaster.shard().ranks().collective_try([&] {
    forecaster.for_blocks([&](Index /*number*/, const Block& block, const HostMatrix<double>& fitted) {
      scores.add(block, fitted);
      const Column actual = block.table[target].as_numbers(target);
      block.grouping.for_rows([&](Index /*group*/, Index row) {
        const Index place = block.table.origin().of(row);
        sample.add({sample_key(place), static_cast<double>(place), actual.value(row), fitted(0, row)});
      });
    });
  });
  scores.finish();
  return sample.finish(forecaster.shard().ranks());
}

std::vector<FittedRows> latest_rows(Forecaster& forecaster, const std::string& target,
                                    const std::vector<Index>& groups) {
  const Shard& shard = forecaster.shard();

  std::vector<TopRows> by_time(groups.size());
  std::vector<TopRows> by_place(groups.size());
  std::vector<Index> kinds(2);  // blocks with no times, and with dates
  shard.ranks().collective_try([&] {
    for (Index number = 0; number < shard.blocks(); ++number) {
      const auto is_here = [&](Index group) {
        return shard.block_groups()[number].holds(group - shard.groups().begin);
      };
      if (std::ranges::none_of(groups, is_here)) continue;
      const HostMatrix<double> fitted = forecaster.predict(number);
      const Block& block = forecaster.load(number);
      const Column actual = block.table[target].as_numbers(target);
      const std::optional<Times> times = drawn_times(block.table, shard.time_encoding());
      kinds[0] += times ? 0 : 1;
      kinds[1] += times && times->are_dates() ? 1 : 0;
      for (std::size_t i = 0; i < groups.size(); ++i) {
        const Span positions = block.positions_of(groups[i] - shard.groups().begin);
        for (Index position = positions.begin; position < positions.end; ++position) {
          const Index row = block.grouping.row(position);
          const auto place = static_cast<double>(block.table.origin().of(row) + 1);
          const DrawnRow drawn = drawn_row(forecaster.columns(), fitted, row, place, actual.value(row));
          by_place[i].add(drawn);
          if (times)
            by_time[i].add({times->wall.value(row), place, drawn.actual, drawn.fitted, drawn.shift, drawn.covered});
        }
      }
    }
  });
  kinds = shard.ranks().sum(kinds);
  std::vector<FittedRows> all;
  for (TopRows& own : kinds[0] > 0 ? by_place : by_time) {
    PlotAxis& axis = all.emplace_back(own.finish(shard.ranks())).time_axis;
    axis.title = kinds[0] > 0 ? "row" : shard.time_encoding().time;
    if (kinds[0] == 0 && kinds[1] > 0) axis.dates = shard.time_encoding().calendar_of(axis.title);
  }
  return all;
}

}  // namespace tamarack::internal
