#include "data/table.hpp"

#include <algorithm>

#include <tamarack/error.hpp>

#include "core/text.hpp"

namespace tamarack::internal {
namespace {

[[noreturn]] void reject_absent(const std::string& source, const std::string& name,
                                const std::vector<std::string>& available) {
  throw Error(source + " has no column " + in_quotes(name) + suggest(name, available));
}

}  // namespace

void Table::add(const std::string& name, Column column) {
  if (has(name)) throw Error("two columns are named " + in_quotes(name));
  if (rows_ >= 0 && column.size() != rows_) {
    throw Error("column " + in_quotes(name) + " has " + counted(column.size(), "row") + ", but " +
                (columns_.empty() ? "the table" : in_quotes(columns_[0].first)) + " has " + std::to_string(rows_));
  }
  rows_ = column.size();
  places_[name] = columns_.size();
  columns_.emplace_back(name, std::move(column));
}

void Table::set_origin(const RowOrigin& origin) {
  origin_ = origin;
  for (auto& entry : columns_) entry.second.set_origin(origin);
}

const Column& Table::operator[](const std::string& name) const {
  if (const auto found = places_.find(name); found != places_.end()) return columns_[found->second].second;
  std::vector<std::string> names(columns_.size());
  std::ranges::transform(columns_, names.begin(), [](const auto& column) { return column.first; });
  reject_absent("the table", name, names);
}

std::vector<std::string> names_of(const std::vector<ColumnRequest>& requests) {
  std::vector<std::string> names;
  for (const ColumnRequest& request : requests) {
    if (request.use != ColumnRequest::Use::presence && std::ranges::count(names, request.name) == 0)
      names.push_back(request.name);
  }
  return names;
}

std::vector<ColumnRequest> resolve_requests(const std::vector<ColumnRequest>& requests,
                                            const std::vector<std::string>& available, const std::string& source) {
  std::unordered_map<std::string, Index> counts;
  for (const std::string& name : available) ++counts[name];
  std::unordered_map<std::string, std::size_t> places;
  std::vector<ColumnRequest> resolved;
  for (const ColumnRequest& request : requests) {
    const Index copies = counts[request.name];
    if (copies == 0 && request.optional) continue;
    if (copies == 0) reject_absent(source, request.name, available);
    if (copies > 1) throw Error(source + " has " + counted(copies, "column") + " named " + in_quotes(request.name));
    const auto [place, is_new] = places.try_emplace(request.name, resolved.size());
    ColumnRequest& merged = is_new ? resolved.emplace_back(request) : resolved[place->second];
    merged.use = std::max(merged.use, request.use);
    merged.blanks = std::max(merged.blanks, request.blanks);
  }
  return resolved;
}

}  // namespace tamarack::internal
