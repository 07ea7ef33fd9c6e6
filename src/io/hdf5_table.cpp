#include "io/hdf5_table.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <tamarack/error.hpp>

#include "core/text.hpp"
#include "io/hdf5_column.hpp"

namespace tamarack::hdf5 {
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

Table read_table(const InputFile& file, const Object& group, const std::vector<ColumnRequest>& requests) {
  if (!group.is_group()) throw Error(group.name() + " is not a group of columns");
  const std::vector<std::string> names = group.members();
  const auto is_absent = [&](const ColumnRequest& request) {
    return !request.optional && !std::ranges::binary_search(names, request.name);
  };
  if (std::ranges::any_of(requests, is_absent)) reject_other_layouts(group, names);
  const std::vector<ColumnRequest> resolved = resolve_requests(requests, names, group.name());

  std::vector<Object> datasets;
  Index rows = 0;
  for (const ColumnRequest& request : resolved) {
    const Index length = length_of(datasets.emplace_back(group.member(request.name)));
    if (datasets.size() > 1 && length != rows) {
      throw Error(fmt::format("{} has {}, but {} has {}", datasets.back().name(), counted(length, "row"),
                              in_quotes(resolved[0].name), rows));
    }
    rows = length;
  }

  Table table(rows);
  ColumnReader reader(file);
  for (std::size_t i = 0; i < resolved.size(); ++i) {
    if (resolved[i].use != ColumnRequest::Use::presence) table.add(resolved[i].name, reader.read(datasets[i]));
  }
  return table;
}

}  // namespace tamarack::hdf5
