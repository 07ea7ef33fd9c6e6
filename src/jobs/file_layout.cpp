#include "jobs/file_layout.hpp"

#include <tamarack/error.hpp>

#include "core/text.hpp"
#include "data/wide.hpp"
#include "time/date_format.hpp"

namespace tamarack::internal {
namespace {

bool asks_for(const DataRequest& request, const std::string& name) {
  return std::ranges::count(request.columns, name, &ColumnRequest::name) > 0;
}

/// A later table may have the time in one column after all.
void join_time(Source& source, const DataRequest& wanted, const std::string& time_parts, const std::string& format) {
  const std::string& time = wanted.time;
  std::vector<std::string> parts = split(time_parts, '+');
  const auto absent = std::ranges::find_if(parts, [&](const std::string& part) { return !source.has(part); });
  if (absent == parts.end()) {
    source.time_encoding.own.erase(time);
  } else if (source.has(time)) {
    if (source.time_encoding.own.contains(time)) return;
    parts = {time};
  } else {
    const auto needs = [&](const ColumnRequest& request) { return request.name == time && !request.optional; };
    if (std::ranges::none_of(wanted.columns, needs)) return;
    throw Error(source.name + " has no column " + in_quotes(*absent) + ", for the time " +
                in_quotes(time + "=" + time_parts));
  }
  if (!source.has(time)) source.columns.push_back(time);
  // The same rows are asked for several times over.
  const auto last = std::make_shared<std::pair<Span, Column>>(Span{-1, -1}, Column());
  source.read = [=, name = source.name, listed = wanted.listed, stored = source.read](Span rows,
                                                                                      std::vector<std::string> names) {
    const bool wants_time = std::erase(names, time) > 0;
    if (wants_time && (rows.begin != last->first.begin || rows.end != last->first.end)) {
      const Table table = stored(rows, parts);
      std::vector<Column> columns(parts.size());
      std::ranges::transform(parts, columns.begin(),
                             [&](const std::string& part) { return without_blanks(listed.applied_to(table[part])); });
      *last = {rows, restate_times(join_time_parts(columns, format), time, format, name)};
    }
    const Table others = stored(rows, names);
    std::erase_if(names, [&](const std::string& own) { return !others.has(own); });
    Table table = select_columns(others, names);
    if (wants_time) table.add(time, last->second);
    table.set_origin({rows.begin});
    return table;
  };
}

void lengthen(Source& source, const std::vector<std::string>& series, const std::string& target,
              const Communicator& ranks) {
  const Index count = std::ssize(series);
  if (source.reads_any_rows)
    source.chunks =
        own_chunks(source.rows, {source.budget.memory / static_cast<double>(count), source.budget.row_bytes}, ranks);
  for (Span& chunk : source.chunks) chunk = {chunk.begin * count, chunk.end * count};
  source.rows *= count;
  source.reads_any_rows = false;
  source.read = [=, stored = source.read](Span rows, const std::vector<std::string>& names) {
    std::vector<std::string> needed = names;
    if (std::erase(needed, target) > 0) needed.insert(needed.end(), series.begin(), series.end());
    Table table = long_form(stored({rows.begin / count, rows.end / count}, needed), series, target, names);
    table.set_origin({rows.begin});
    return table;
  };
}

}  // namespace

std::string FileLayout::take_time_parts(std::string& time) {
  const std::size_t equals = time.find('=');
  if (equals == std::string::npos || time.find('+', equals) == std::string::npos) return "";
  std::string parts = time.substr(equals + 1);
  time = std::string(trim(time.substr(0, equals)));
  if (time.empty() || std::ranges::count(split(parts, '+'), "") > 0)
    throw UsageError("a time in several columns is written as in --time t=day+clock");
  return parts;
}

DataRequest FileLayout::request_of_file(DataRequest wanted) const {
  std::vector<ColumnRequest>& columns = wanted.columns;
  if (!time_parts.empty()) {
    for (const std::string& part : split(time_parts, '+')) columns.push_back({part, ColumnRequest::Use::labels, true});
    std::erase_if(columns, [&](const ColumnRequest& request) { return request.name == wanted.time; });
    columns.push_back({wanted.time, ColumnRequest::Use::labels, true});
  }
  if (!text.wide.empty()) {
    std::erase_if(columns,
                  [&](const ColumnRequest& request) { return request.name == target || request.name == series_key; });
    wanted.row_bytes += 2 * sizeof(double);
  }
  return wanted;
}

void FileLayout::rearrange(Source& source, const DataRequest& wanted, const Communicator& ranks) const {
  const DataRequest asked = request_of_file(wanted);
  std::vector<std::string> series;
  if (!text.wide.empty()) {
    const auto is_series = [&](const std::string& name) { return !asks_for(asked, name); };
    std::ranges::copy_if(source.columns, std::back_inserter(series), is_series);
    std::erase_if(source.columns, is_series);
    source.columns.insert(source.columns.end(), {series_key, target});
  }
  if (!time_parts.empty()) join_time(source, wanted, time_parts, text.date_format);
  if (!series.empty()) lengthen(source, series, target, ranks);
}

FileLayout take_layout(FitJob& job) {
  std::vector<std::string>& keys = job.options.group;
  if (!job.text.wide.empty() && std::ranges::count(keys, series_key) == 0) keys.insert(keys.begin(), series_key);
  return {job.text, FileLayout::take_time_parts(job.options.time), parse_syntax(job.formula).target};
}

FileLayout layout_for(const Model& model, TextOptions text) {
  if (text.date_format.empty()) text.date_format = model.date_format;
  if (!text.wide.empty() && std::ranges::count(model.keys.columns, series_key) == 0)
    throw UsageError("--wide needs a model whose groups have the key " + in_quotes(series_key));
  return {text, model.time_parts, model.basis.formula().target};
}

std::vector<Span> own_chunks(Index rows, const RowBudget& budget, const Communicator& ranks) {
  const Span own = Span{0, rows}.part(ranks.rank(), ranks.size());
  const bool whole = (ranks.size() == 1 && rows <= budget.whole_rows()) || (ranks.is_root() && rows == 0);
  return whole ? std::vector{own} : cut_evenly(own, budget.chunk_rows());
}

}  // namespace tamarack::internal
