#include "io/hdf5/table.hpp"

#include <algorithm>
#include <unordered_set>

#include <fmt/format.h>
#include <tamarack/error.hpp>

#include "core/text.hpp"
#include "data/missing_values.hpp"
#include "data/wide.hpp"
#include "io/hdf5/column.hpp"
#include "time/counting.hpp"
#include "time/date_format.hpp"

namespace tamarack::internal::hdf5 {
namespace {

/// Names the layouts that people take for a table, where that explains an absent column better than its name does.
void reject_other_layouts(const Object& group, const std::vector<std::string>& names) {
  const auto is_pandas = [&](const std::string& name) {
    return H5Aexists_by_name(group.id(), name.c_str(), "pandas_type", H5P_DEFAULT) > 0;
  };
  if (is_pandas(".") || std::ranges::any_of(names, is_pandas)) {
    throw Error(
        group.name() +
        " is a pandas store, which packs columns into blocks; convert it with to_csv, or write one dataset per column");
  }
  if (!names.empty() && std::ranges::all_of(names, [&](const auto& name) { return group.member(name).is_group(); })) {
    throw Error(group.name() + " holds only groups, such as " + in_quotes(names[0]) + "; name one as FILE:/path");
  }
}

/// With the requested dimensions that outer groups have.
std::vector<std::string> names_in(const Object& group, const std::vector<ColumnRequest>& requests) {
  std::vector<std::string> names = group.members();
  for (const ColumnRequest& request : requests) {
    if (std::ranges::count(names, request.name) == 0 && group.has_member(request.name)) names.push_back(request.name);
  }
  const auto is_absent = [&](const ColumnRequest& request) {
    return !request.optional && !group.has_member(request.name);
  };
  if (std::ranges::any_of(requests, is_absent)) reject_other_layouts(group, names);
  return names;
}

Index length_of(const Object& dataset) {
  if (dataset.is_group()) throw Error(dataset.name() + " is a group, not a column");
  const std::vector<Index>& shape = dataset.shape();
  if (shape.size() != (dataset.is_spelt_out() ? 2 : 1)) {
    throw Error(fmt::format("{} has {}, and a column has 1", dataset.name(), counted(std::ssize(shape), "dimension")));
  }
  return shape[0];
}

}  // namespace

TableReader::TableReader(const std::string& path, const std::optional<std::string>& group_path,
                         std::vector<ColumnRequest> requests, const std::string& time, const TextOptions& text)
    : file_(path), date_format_(text.date_format) {
  if (group_path) inner_.emplace(file_.root().member(*group_path));
  if (!group().is_group()) throw Error(group().name() + " is not a group of columns");
  std::vector<std::string> names = names_in(group(), requests);
  request_wide_columns(requests, names, text.wide, group().name());
  std::vector<std::string> requested(requests.size());
  std::ranges::transform(requests, requested.begin(), &ColumnRequest::name);
  requested.push_back(time);
  ragged_ = RaggedArray::find(file_, group(), requested);
  requested.pop_back();
  if (ragged_) {
    rows_ = ragged_->rows();
    row_bytes_ = 16;  // each row's station
    dimension_ = ragged_->row_dimension();
  } else {
    grid_ = find_grid(group(), requested, time);
  }
  if (grid_) {
    rows_ = grid_->rows();
    row_bytes_ = 16;  // a box as it is stored, and where each of its values goes
    for (const ArrayGrid::Axis& axis : grid_->axes) {
      const std::string key = key_of_axis(group(), axis.name);
      if (std::ranges::count(names, key) == 0) names.push_back(key);
      if (&axis != &grid_->axes[grid_->time_axis]) requests.push_back({key, ColumnRequest::Use::labels});
    }
  }

  std::string first;
  for (const ColumnRequest& request : resolve_requests(requests, names, group().name())) {
    const bool is_read = request.use != ColumnRequest::Use::presence;
    if (!is_read && (grid_ || request.optional)) continue;
    if (grid_) {
      grid_columns_.emplace_back(file_, group(), request.name, *grid_);
    } else {
      Object dataset = group().member(request.name);
      measure(dataset, request.name, first);
      if (!is_read) continue;
      datasets_.push_back(std::move(dataset));
    }
    names_.push_back(request.name);
    are_times_.push_back(request.use == ColumnRequest::Use::times);
    row_bytes_ += 8;
    if (group().has_member(request.name)) describe(group().member(request.name), request.name);
  }
}

void TableReader::measure(const Object& dataset, const std::string& name, std::string& first) {
  const Index length = length_of(dataset);
  if (length < 0 || length > most_rows) throw Error(dataset.name() + " has more rows than the limit of 10^13");
  if (ragged_) return;
  if (!first.empty() && length != rows_) {
    throw Error(fmt::format("{} has {}, but {} has {}", dataset.name(), counted(length, "row"), first, rows_));
  }
  if (first.empty()) first = in_quotes(name);
  if (dimension_.empty()) dimension_ = dimensions_of(dataset)[0].name;
  rows_ = length;
}

bool TableReader::has_coordinate() const {
  if (!group().has_member(dimension_) || group().is_non_coordinate(dimension_)) return false;
  const Object dataset = group().member(dimension_);
  if (dataset.is_group() || is_bare_dimension(dataset)) return false;
  const std::vector<ArrayGrid::Axis> axes = dimensions_of(dataset);
  return axes.size() == 1 && axes[0].size == rows_;
}

void TableReader::describe(const Object& dataset, const std::string& name) {
  constexpr double per_text = 52;
  if (dataset.is_text()) row_bytes_ += per_text + static_cast<double>(H5Tget_size(dataset.type().id()));
  const std::string units = dataset.text_attribute("units");
  if (!dataset.is_text() && counts_from_a_time(units)) units_[name] = {units, dataset.text_attribute("calendar")};
}

bool TableReader::is_index(const std::string& name) const {
  const auto place = std::ranges::find(names_, name) - names_.begin();
  return place < std::ssize(grid_columns_) && grid_columns_[place].is_index();
}

const Column& TableReader::coordinates(const std::string& key) const {
  return grid_columns_.at(std::ranges::find(names_, key) - names_.begin()).coordinates();
}

std::string TableReader::units_of(const std::string& name) const {
  return group().has_member(name) ? group().member(name).text_attribute("units") : "";
}

Column TableReader::read_column_at(std::size_t place, Span rows) const {
  if (grid_) return grid_columns_[place].read(file_, *grid_, rows);
  return ragged_ ? ragged_->read(file_, datasets_[place], rows) : read_own_rows(file_, datasets_[place], rows);
}

Table TableReader::read(Span rows, const std::vector<std::string>& names) const {
  const QuietErrors quiet;
  const std::unordered_set<std::string> wanted(names.begin(), names.end());
  Table table(rows.size());
  for (std::size_t i = 0; i < names_.size(); ++i) {
    if (!wanted.contains(names_[i])) continue;
    Column column = read_column_at(i, rows);
    column.set_origin({rows.begin});
    const bool restated = are_times_[i] && !date_format_.empty() && !units_.contains(names_[i]);
    table.add(names_[i],
              restated ? restate_times(without_blanks(column), names_[i], date_format_, group().name()) : column);
  }
  if (wanted.contains(dimension_) && !table.has(dimension_) && has_coordinate())
    table.add(dimension_, read_own_rows(file_, group().member(dimension_), rows));
  table.set_origin({rows.begin});
  return table;
}

}  // namespace tamarack::internal::hdf5
