#include "shard/shard.hpp"

#include <tamarack/error.hpp>

#include "core/text.hpp"
#include "data/coordinates.hpp"
#include "shard/absences.hpp"
#include "shard/cell_groups.hpp"
#include "shard/repeated_times.hpp"
#include "shard/shuffle.hpp"
#include "shard/time_survey.hpp"
#include "time/derive.hpp"

namespace tamarack::internal {
namespace {

/// No file can name a column so.
const std::string origin_column("\0origin", 7);
const std::string owner_column("\0owner", 6);

/// Gives the cells along an axis the coordinates of training, where the two differ only by rounding.
void match_coordinates(Source& source, CellAxis& axis, const Labels& trained) {
  const KnownCoordinates known(trained.numbers);
  bool differs = false;
  for (Index i = 0; !axis.coordinates.is_text() && i < axis.coordinates.size(); ++i)
    differs = differs || known.match(axis.coordinates.value(i)) != axis.coordinates.value(i);
  if (!differs) return;
  axis.coordinates = map_values(axis.coordinates, [&](double value) { return known.match(value); });
  source.change_columns([known, key = axis.name](const std::string& name, const Column& column) {
    return name == key ? map_values(column, [&](double value) { return known.match(value); }) : column;
  });
}

}  // namespace

Shard::Shard(const Dataset& dataset, const ShardRequest& request, const Communicator& ranks)
    : listed_(request.data.listed), ranks_(ranks), teams_(request.teams) {
  open(dataset, request);
  choose_keys(request);
  settle_times(request);
  derive_keys();
  if (ranks.size() == 1 && source_.chunks.size() == 1) {
    hold_whole(request);
    if (request.joins_series) series_ = SeriesMap(keys_, request.data.time);
    return;
  }
  if (request.keys == nullptr) keys_ = discover_keys(source_, keys_.columns, request.spellings, ranks);
  if (request.joins_series) series_ = SeriesMap(keys_, request.data.time);
  Sections sections(source_, keys_, series_);
  GroupRowCounts row_counts(source_, sections, ranks);
  without_key_ = row_counts.without_key;
  unknown_ = row_counts.unknown;
  starts_ = row_counts.starts();
  if (teams_.empty()) divide(row_counts.sizes, request.solve_cost);
  const auto team = std::ranges::find_if(teams_, [&](const Team& own) { return own.ranks.holds(ranks.rank()); });
  groups_ = team->groups;
  if (std::ssize(teams_) < ranks.size()) team_ = ranks.split(static_cast<int>(team - teams_.begin()));
  if (const auto counts = request.cuts == Cuts::by_time ? sections_needed(row_counts.sizes) : std::map<Index, Index>();
      !counts.empty()) {
    sections.cut(counts, row_counts.sizes, ranks);
    row_counts = GroupRowCounts(source_, sections, ranks);
  }
  const bool in_place = row_counts.in_order && source_.reads_any_rows;
  ranks.collective_try([&] {
    cut_blocks(*team, request.cuts == Cuts::anywhere ? std::vector<Index>() : row_counts.starts(), in_place);
  });
  if (!in_place) shuffle(sections, std::move(row_counts));
}

void Shard::open(const Dataset& dataset, const ShardRequest& request) {
  DataRequest data = request.data;
  for (const std::string& key : request.keys != nullptr ? request.keys->columns : request.key_columns)
    data.columns.push_back(request_for(Variable::named(key), ColumnRequest::Use::labels));
  data.columns.insert(data.columns.end(), request.also_read.begin(), request.also_read.end());
  source_ = dataset(data, ranks_);
  source_.time_encoding.time = data.time;
  source_.time_encoding.trained = request.trained_units;
  columns_ = names_of(request.data.columns);
  std::erase_if(columns_, [&](const std::string& name) { return !source_.has(name); });
  const auto reads_time = [&](const ColumnRequest& own) {
    return own.name == data.time && own.use != ColumnRequest::Use::presence;
  };
  if (std::ranges::none_of(request.data.columns, reads_time)) std::erase(columns_, data.time);
  mark_listed(source_, listed_);
  std::vector<std::string> identifying = request.keys != nullptr ? request.keys->columns : request.key_columns;
  identifying.push_back(data.time);
  with_blanks_ = mark_blanks(source_, data.columns, identifying, ranks_);
  // Keys, inputs, history and spans of time all ask for the times of the same rows, one after the other.
  const auto last = std::make_shared<std::pair<Span, std::shared_ptr<TimeCache>>>(Span{-1, -1}, nullptr);
  source_.read = [last, stored = source_.read](Span rows, const std::vector<std::string>& names) {
    if (rows.begin != last->first.begin || rows.end != last->first.end) *last = {rows, std::make_shared<TimeCache>()};
    Table table = stored(rows, names);
    table.set_time_cache(last->second);
    return table;
  };
}

void Shard::choose_keys(const ShardRequest& request) {
  keys_ = request.keys != nullptr ? *request.keys : GroupKeys{request.key_columns, {}, {}};
  Index added = 0;
  for (CellAxis& axis : source_.cell_axes) {
    const auto key = std::ranges::find(keys_.columns, axis.name) - keys_.columns.begin();
    const bool is_key = key < std::ssize(keys_.columns);
    if (request.keys == nullptr && !is_key) keys_.columns.insert(keys_.columns.begin() + added++, axis.name);
    if (request.keys == nullptr || !is_key) continue;
    if (axis.has_coordinates) {
      match_coordinates(source_, axis, keys_.labels[key]);
      continue;
    }
    const std::vector<double>& trained = keys_.labels[key].numbers;
    if (!trained.empty() && trained.back() + 1 == static_cast<double>(axis.length)) continue;
    throw Error("the axis " + in_quotes(axis.name) + " of " + source_.name +
                " is not that of training, and has no coordinates that tell which of the model's cells it holds; add a "
                "coordinate variable of that name");
  }
}

void Shard::settle_times(const ShardRequest& request) {
  TimeEncoding& encoding = source_.time_encoding;
  const std::string& time = encoding.time;
  encoding.zone = request.time_rules.zone;
  encoding.knows_rarer_dates = request.time_rules.knows_rarer_dates;
  const auto is_part_of_time = [&](const std::string& key) {
    return key != time && Variable::named(key).column == time;
  };
  const bool is_read = std::ranges::count(columns_, time) > 0 || std::ranges::any_of(keys_.columns, is_part_of_time);
  if (is_read && !encoding.own.contains(time)) {
    // Numbers that were counts in training stay so.
    const bool were_counts =
        encoding.trained &&
        (encoding.trained->contains(time) ? !encoding.trained->at(time).is_text() : request.time_rules.time_is_input);
    encoding.has_eight_digits = encoding.knows_rarer_dates && !were_counts && has_eight_digit_dates(source_, ranks_);
    if (encoding.zone.is_stated() && !encoding.has_eight_digits)
      encoding.second_showings =
          std::make_shared<const std::vector<Index>>(find_second_showings(source_, keys_.columns, ranks_));
  }
  require_offsets_like(request.trained_offsets, source_, ranks_);
}

void Shard::derive_keys() {
  for (const std::string& key : keys_.columns) {
    const Variable variable = Variable::named(key);
    if (variable.column == key) continue;
    source_.add_derived(key, variable.column, [variable, encoding = time_encoding()](const Table& table) {
      return derive(variable, table, encoding);
    });
  }
}

void Shard::divide(const std::vector<Index>& sizes, double solve_cost) {
  const double groups_each = static_cast<double>(keys_.size()) / std::max(1.0, static_cast<double>(sizes.size()));
  teams_ = form_teams(sizes, groups_each * solve_cost, ranks_.size());
  for (Team& team : teams_) team.groups = series_.groups_of(team.groups);
}

std::vector<Index> Shard::owners_in(Span rows) const {
  return owners_of(match_groups(source_.read(rows, keys_.columns), keys_), rows.size());
}

std::map<Index, Index> Shard::sections_needed(const std::vector<Index>& sizes) const {
  constexpr Index per_block = 8;
  constexpr Index per_rank = 32;
  const auto block_rows = static_cast<Index>(ranks_.least(static_cast<double>(source_.budget.block_rows())));
  std::map<Index, Index> counts;
  for (const Team& team : teams_) {
    const Span bundles = series_.bundles_of(team.groups);
    const Index share = (starts_[bundles.end] - starts_[bundles.begin]) / team.ranks.size();
    const Index longest = team.ranks.size() == 1 ? block_rows : std::min(block_rows, 1 + share / per_rank);
    for (Index bundle = bundles.begin; bundle < bundles.end; ++bundle) {
      if (sizes[bundle] > longest) counts[bundle] = divide_up(sizes[bundle], std::min(longest, block_rows / per_block));
    }
  }
  return counts;
}

void Shard::hold_whole(const ShardRequest& request) {
  const auto groups_of_table = [&](const Table& table) {
    return request.keys != nullptr ? match_groups(table, keys_) : discover_groups(table, keys_, request.spellings);
  };
  std::optional<Grouping> by_cell =
      columns_.empty() ? std::nullopt : group_cells(source_, keys_.columns, groups_of_table);
  std::vector<std::string> names = by_cell ? std::vector<std::string>() : keys_.columns;
  names.insert(names.end(), columns_.begin(), columns_.end());
  Table table = source_.read({0, source_.rows}, names);
  source_.read = [table, stored = source_.read](Span rows, const std::vector<std::string>& wanted) {
    const bool is_held = std::ranges::all_of(wanted, [&](const std::string& name) { return table.has(name); });
    return is_held && rows.size() == table.rows() ? table : stored(rows, wanted);
  };
  Grouping grouping = by_cell ? std::move(*by_cell) : groups_of_table(table);
  if (teams_.empty()) teams_ = {{{0, keys_.size()}, {0, 1}}};
  groups_ = teams_[0].groups;
  grouping.groups.resize(groups_.end);
  grouping.groups.erase(grouping.groups.begin(), grouping.groups.begin() + groups_.begin);
  without_key_ = grouping.without_key;
  unknown_ = grouping.unknown;
  bytes_ = source_.budget.row_bytes > 0 ? source_.budget.bytes_of(source_.rows) : 0;
  places_ = {{0, source_.rows}};
  block_groups_ = {{0, groups_.size()}};
  whole_ = {block_groups_[0], std::move(table), std::move(grouping)};
}

void Shard::cut_blocks(const Team& team, const std::vector<Index>& edges, bool in_place) {
  const RowBudget& budget = source_.budget;
  const auto edge_from = [&](Index place) { return edges.empty() ? place : *std::ranges::lower_bound(edges, place); };
  const Span bundles = series_.bundles_of(groups_);
  const Span share = Span{starts_[bundles.begin], starts_[bundles.end]}.part(team_.rank(), team.ranks.size());
  const Span own{edge_from(share.begin), edge_from(share.end)};
  const auto groups_at = [&](Index place) {
    const Index next = std::ranges::upper_bound(starts_, place) - starts_.begin();
    return series_.groups_of({next - 1, next});
  };
  // One block is loaded only once, and rows in place need no room for a second copy.
  const Index longest = in_place && own.size() <= 2 * budget.block_rows() ? own.size() : budget.block_rows();
  for (Index begin = own.begin; begin < own.end; begin = places_.back().end) {
    Index end = begin + divide_up(own.end - begin, divide_up(own.end - begin, longest));
    if (!edges.empty()) {
      end = std::max(*(std::ranges::upper_bound(edges, end) - 1), edge_from(begin + 1));
      require_memory("putting the rows of group " + in_quotes(keys_.name(groups_at(begin).begin)) +
                         " in time order, for history or for a --gamma that is not stated,",
                     2 * budget.bytes_of(end - begin), std::max(budget.memory, 2 * budget.bytes_of(longest)));
    }
    places_.push_back({begin, end});
    block_groups_.push_back({groups_at(begin).begin - groups_.begin, groups_at(end - 1).end - groups_.begin});
  }
  bytes_ = std::min(budget.bytes_of(own.size()), 2 * budget.spool_bytes());
}

void Shard::shuffle(const Sections& sections, GroupRowCounts row_counts) {
  const std::vector<Index> starts = row_counts.starts();
  std::vector<Index> next = ranks_.sum_before(std::move(row_counts.own));
  Shuffle shuffle(places_, source_.budget.spool_bytes(), ranks_);
  shuffle.send(std::ssize(source_.chunks), [&](Index number) {
    const Span chunk = source_.chunks[number];
    const Grouping grouping = sections.match(chunk);
    Shuffle::Load load{select_columns(source_.read(chunk, columns_), columns_), std::vector<Index>(chunk.size(), -1)};
    grouping.for_rows([&](Index section, Index row) { load.places[row] = starts[section] + next[section]++; });
    load.table.add(origin_column, Column(list_of(chunk)));
    if (series_.joins_groups()) load.table.add(owner_column, Column(owners_in(chunk)));
    return load;
  });
  ranks_.collective_try([&] {
    Spool& spool = shuffled_.emplace(source_.budget.spool_bytes());
    for (Index block = 0; block < blocks(); ++block) spool.add(shuffle.take(block));
  });
}

Shard::Strays Shard::strays(const RowSelector& selector) const {
  if (!selector) return {without_key_, unknown_};
  std::vector<Index> counts(3);
  ranks_.collective_try([&] {
    std::vector<std::string> names = without_key_ + unknown_ > 0 ? keys_.columns : std::vector<std::string>();
    names.push_back(time_encoding().time);
    for (const Span& chunk : source_.chunks) {
      const Table table = source_.read(chunk, names);
      const Column& times = table[time_encoding().time];
      for (Index row = 0; row < table.rows(); ++row) counts[2] += std::isnan(times.value(row)) ? 1 : 0;
      if (without_key_ + unknown_ == 0) continue;
      const Grouping grouping = match_groups(take_rows(select_columns(table, names), rows_in(selector(table))), keys_);
      counts[0] += grouping.without_key;
      counts[1] += grouping.unknown;
    }
  });
  counts = ranks_.sum(counts);
  return {counts[0], counts[1], counts[2]};
}

Block Shard::load(Index block) const {
  if (whole_) return *whole_;
  const Span places = places_[block];
  Block loaded{block_groups_[block], {}, {}};
  std::vector<Index> owners;
  if (shuffled_) {
    const Table stored = shuffled_->read(block);
    if (series_.joins_groups()) {
      const auto* first = static_cast<const Index*>(stored[owner_column].view().data);
      owners.assign(first, first + stored.rows());
    }
    loaded.table = select_columns(stored, columns_);
    loaded.table.set_origin({0, std::make_shared<const Column>(stored[origin_column])});
    loaded.table.set_time_cache(std::make_shared<TimeCache>());
  } else {
    loaded.table = source_.read(places, columns_);
    if (series_.joins_groups()) owners = owners_in(places);
  }
  if (series_.joins_groups()) {
    loaded.grouping = grouping_of(owners, groups_of(block));
    return loaded;
  }
  const auto position = [&](Index group) {
    return std::clamp(starts_[groups_.begin + group], places.begin, places.end) - places.begin;
  };
  for (Index group = loaded.groups.begin; group < loaded.groups.end; ++group) {
    loaded.grouping.groups.push_back({position(group), position(group + 1)});
  }
  return loaded;
}

}  // namespace tamarack::internal
