// A record has a Cover, its rows' places in the table, and then each column of their forecasts.
#include "evaluate/forecast_store.hpp"

#include "data/reshape.hpp"

namespace tamarack::internal {
namespace {

/// Fills in the forecasts of a block's grouping. False if the records lack any. One that is of no use opens empty.
bool find_forecasts(const Block& block, const std::function<Unpacker(std::size_t)>& open, std::size_t records,
                    const HostMatrix<double>& results) {
  std::vector<std::pair<Index, Index>> rows;  // by their places
  block.grouping.for_rows([&](Index /*group*/, Index row) { rows.emplace_back(block.table.origin().of(row), row); });

  std::ranges::sort(rows);
  std::vector<bool> found(rows.size());
  for (std::size_t number = 0; number < records; ++number) {
    Unpacker record = open(number);
    if (record.at_end()) continue;
    const auto places = record.get<std::vector<Index>>();
    const auto* values = record.view_array<double>(std::ssize(places) * static_cast<Index>(results.extent(0)));
    for (std::size_t i = 0; i < places.size(); ++i) {
      const auto row = std::ranges::lower_bound(rows, std::pair(places[i], Index{0}));
      if (row == rows.end() || row->first != places[i]) continue;
      for (std::size_t column = 0; column < results.extent(0); ++column)
        results(column, row->second) = values[column * places.size() + i];
      found[row - rows.begin()] = true;
    }
  }
  return std::ranges::count(found, false) == 0;
}

template <class T>
const T* values_in(const Table& table, const std::string& column) {
  return static_cast<const T*>(table[column].view().data);
}

}  // namespace

HostMatrix<double> no_forecasts(Index columns, Index rows) {
  auto forecasts = allocate<HostMatrix<double>>("forecasts", columns, rows);
  std::fill_n(forecasts.data(), forecasts.size(), missing);
  return forecasts;
}

ForecastStore::Cover ForecastStore::cover_of(Index number, const Block& block) const {
  const Column times = origins_.times_of(block.table).instants;
  Cover cover{shard_.groups_of(number)};
  block.grouping.for_rows([&](Index /*group*/, Index row) {
    const Index place = block.table.origin().of(row);
    cover.places = {std::min(cover.places.begin, place), std::max(cover.places.end, place + 1)};
    cover.earliest = std::min(cover.earliest, times.value(row));
    cover.latest = std::max(cover.latest, times.value(row));
  });
  return cover;
}

void ForecastStore::add(Index number, const Block& block, const HostMatrix<double>& results) {
  std::vector<Index> rows;
  std::vector<Index> places;
  block.grouping.for_rows([&](Index /*group*/, Index row) {
    rows.push_back(row);
    places.push_back(block.table.origin().of(row));
  });
  if (rows.empty()) return;
  Table kept;
  for (Index i = 0; i < std::ssize(names_); ++i)
    kept.add(names_[i], take_rows(Column(row_of(results, i), block.table.rows(), nullptr), rows));
  kept.add("row", Column(std::move(rows)));
  kept.add("place", Column(std::move(places)));
  unwritten_.emplace_back(cover_of(number, block), entries_[number].emplace_back(spool_.add(kept)));
}

Table ForecastStore::take(Index number, Index rows) {
  const HostMatrix<double> results = no_forecasts(std::ssize(names_), rows);
  for (const Index entry : entries_[number]) {
    const Table kept = spool_.take(entry);
    const auto* own = values_in<Index>(kept, "row");
    for (Index column = 0; column < std::ssize(names_); ++column) {
      const auto* values = values_in<double>(kept, names_[column]);
      for (Index i = 0; i < kept.rows(); ++i) results(column, own[i]) = values[i];
    }
  }
  return table_of(results, names_);
}

void ForecastStore::write(Checkpoint& checkpoint) {
  for (const auto& [cover, entry] : std::exchange(unwritten_, {})) {
    const Table kept = spool_.read(entry);
    Packer packer;
    packer.put(cover);
    packer.put(kept.rows());
    packer.put_array(values_in<Index>(kept, "place"), kept.rows());
    for (const std::string& name : names_) packer.put_array(values_in<double>(kept, name), kept.rows());
    checkpoint.append(std::move(packer).finish());
  }
}

bool ForecastStore::restore(const Checkpoint& checkpoint, const RowSelector& selector, const Visitor& visit) {
  Spool found(shard_.source().budget.spool_bytes());
  bool is_whole = true;
  shard_.ranks().collective_try([&] {
    std::vector<std::pair<Cover, Checkpoint::Place>> records;
    checkpoint.visit_records(shard_.groups(), [&](Bytes record, const Checkpoint::Place& place) {
      records.emplace_back(Unpacker(std::move(record)).get<Cover>(), place);
    });
    for (Index number = 0; is_whole && number < shard_.blocks(); ++number) {
      const Block block = shard_.load(number, selector);
      const HostMatrix<double> results = no_forecasts(std::ssize(names_), block.table.rows());
      const Cover cover = cover_of(number, block);
      const auto open = [&](std::size_t i) {
        Unpacker record(records[i].first.meets(cover) ? Checkpoint::read_record(records[i].second) : Bytes());
        if (!record.at_end()) record.get<Cover>();
        return record;
      };
      is_whole = find_forecasts(block, open, records.size(), results);
      found.add(table_of(results, names_));
    }
  });
  if (shard_.ranks().sum(is_whole ? 0 : 1) > 0) return false;
  shard_.ranks().collective_try([&] {
    for (Index number = 0; number < shard_.blocks(); ++number) {
      const Block block = shard_.load(number, selector);
      const Table table = found.take(number);
      const HostMatrix<double> results = no_forecasts(std::ssize(names_), table.rows());
      for (Index i = 0; i < std::ssize(names_); ++i)
        std::copy_n(values_in<double>(table, names_[i]), table.rows(), row_of(results, i));
      add(number, block, results);
      visit(block, results);
    }
  });
  unwritten_.clear();
  return true;
}

}  // namespace tamarack::internal
