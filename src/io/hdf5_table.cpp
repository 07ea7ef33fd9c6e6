#include "io/hdf5_table.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <tamarack/error.hpp>

#include "core/text.hpp"
#include "io/hdf5_column.hpp"

namespace tamarack::internal::hdf5 {
namespace {

/// Names the layouts that people take for a table, where that explains an absent column better than its name does.
void reject_other_layouts(const Object& group, const std::vector<std::string>& names) {
  const auto is_pandas = [&](const std::string& name) {
    return H5Aexists_by_name(group.id(), name.c_str(), "pandas_type", H5P_DEFAULT) > 0;
  };
  if (is_pandas(".") || std::ranges::any_of(names, is_pandas)) {
    throw Error(group.name() +
                " is a pandas store, which packs columns into blocks; write one dataset per column, or CSV");
  }
  if (!names.empty() && std::ranges::all_of(names, [&](const auto& name) { return group.member(name).is_group(); })) {
    throw Error(group.name() + " holds only groups, such as " + in_quotes(names[0]) + "; name one as FILE:/path");
  }
}

Index length_of(const Object& dataset) {
  if (dataset.is_group()) throw Error(dataset.name() + " is a group, not a column");
  const std::vector<Index> shape = dataset.shape();
  if (shape.size() != 1) {
    throw Error(fmt::format("{} has {}, and a column has 1", dataset.name(), counted(std::ssize(shape), "dimension")));
  }
  return shape[0];
}

}  // namespace

TableReader::TableReader(const std::string& path, const std::optional<std::string>& group_path,
                         const std::vector<ColumnRequest>& requests)
    : file_(path) {
  const std::optional<Object> inner = group_path ? std::optional(file_.root().member(*group_path)) : std::nullopt;
  const Object& group = inner ? *inner : file_.root();
  if (!group.is_group()) throw Error(group.name() + " is not a group of columns");
  const std::vector<std::string> names = group.members();
  const auto is_absent = [&](const ColumnRequest& request) {
    return !request.optional && !std::ranges::binary_search(names, request.name);
  };
  if (std::ranges::any_of(requests, is_absent)) reject_other_layouts(group, names);
  const std::vector<ColumnRequest> resolved = resolve_requests(requests, names, group.name());

  for (const ColumnRequest& request : resolved) {
    Object dataset = group.member(request.name);
    const Index length = length_of(dataset);
    if (&request != resolved.data() && length != rows_) {
      throw Error(fmt::format("{} has {}, but {} has {}", dataset.name(), counted(length, "row"),
                              in_quotes(resolved[0].name), rows_));
    }
    if (length < 0 || length > most_rows) throw Error(dataset.name() + " has more rows than the limit of 10^13");
    rows_ = length;
    if (request.use == ColumnRequest::Use::presence) continue;
    names_.push_back(request.name);
    datasets_.push_back(std::move(dataset));
  }
}

double TableReader::row_bytes() const {
  constexpr double per_text = 60;
  double bytes = 0;
  for (const Object& dataset : datasets_) {
    bytes += std::max(8.0, static_cast<double>(H5Tget_size(dataset.type().id()))) + (dataset.is_text() ? per_text : 0);
  }
  return bytes;
}

Table TableReader::read(Span rows, const std::vector<std::string>& names) const {
  const QuietErrors quiet;
  Table table(rows.size());
  for (std::size_t i = 0; i < names_.size(); ++i) {
    if (std::ranges::count(names, names_[i]) > 0) table.add(names_[i], read_column(file_, datasets_[i], rows));
  }
  table.set_origin({rows.begin});
  return table;
}

}  // namespace tamarack::internal::hdf5
