#include "jobs/data_file.hpp"

#include <filesystem>
#include <set>

#include <tamarack/error.hpp>
#include <unistd.h>

#include "core/descriptor.hpp"
#include "core/text.hpp"
#include "jobs/csv_sources.hpp"
#include "jobs/joined_sources.hpp"
#include "time/date_format.hpp"

namespace tamarack::internal {
namespace {

namespace fs = std::filesystem;

fs::file_status status_of(const std::string& path) {
  std::error_code absent;
  return fs::status(path, absent);
}

/// Where the group's path starts, after the longest part that names a file.
std::size_t find_group_colon(const std::string& name) {
  if (fs::exists(status_of(name))) return std::string::npos;
  std::size_t colon = name.rfind(':');
  while (colon != std::string::npos && !fs::is_regular_file(status_of(name.substr(0, colon)))) {
    colon = colon == 0 ? std::string::npos : name.rfind(':', colon - 1);
  }
  return colon;
}

void check_text_options(const TextOptions& text) {
  check_date_format(text.date_format);
  if (text.thousands.find_first_of("0123456789+-eE") != std::string::npos ||
      (!text.decimal.empty() && text.thousands == text.decimal))
    throw UsageError("--thousands takes a mark such as , . ' or a space, which is not the decimal mark");
}

/// Tamarack converts only times.
void require_same_units(const hdf5::TableReader& first, const hdf5::TableReader& other) {
  for (const std::string& name : other.names()) {
    const std::string ours = first.units_of(name);
    const std::string theirs = other.units_of(name);
    if (ours.empty() || theirs.empty() || ours == theirs || other.units().contains(name)) continue;
    throw Error(in_quotes(name) + " is in " + in_quotes(ours) + " in " + first.group().name() + ", but in " +
                in_quotes(theirs) + " in " + other.group().name() + "; give it the same units in both");
  }
}

}  // namespace

DataFile::DataFile(const std::string& name, const std::vector<std::string>& more) {
  const auto add = [&](const std::string& own) {
    const std::size_t colon = find_group_colon(own);
    const std::string path = own.substr(0, colon);
    parts_.push_back({path, colon == std::string::npos ? std::nullopt : std::optional(own.substr(colon + 1)),
                      path == standard_stream || !(hdf5::is_hdf5(path) || hdf5::is_netcdf3(path))});
  };
  add(name);
  std::ranges::for_each(more, add);
}

std::vector<std::string> DataFile::paths(const std::vector<std::string>& others) const {
  std::vector<std::string> all(parts_.size());
  std::ranges::transform(parts_, all.begin(), [](const Part& part) { return part.path; });
  all.insert(all.end(), others.begin(), others.end());
  return all;
}

bool DataFile::is_csv() const {
  return std::ranges::any_of(parts_, [](const Part& part) { return part.is_csv; });
}

Outcome DataFile::with_notes(Outcome outcome) const {
  constexpr Index most = 4;
  std::vector<std::string> notes(notes_.begin(), notes_.begin() + std::min(most, std::ssize(notes_)));
  if (std::ssize(notes_) > most)
    notes.push_back("and " + std::to_string(notes_.size() - most) + " more such rows or footers in the other files");
  outcome.notes.insert(outcome.notes.begin(), notes.begin(), notes.end());
  return outcome;
}

void DataFile::check(bool all_columns, const Communicator& ranks) const {
  std::set<std::string> seen;
  for (const Part& part : parts_) {
    const std::string name = describe_path(part.path);
    if (ranks.size() > 1 && is_stream(part.path))
      throw UsageError("every rank reads the data, so it must be a file, not standard input or a pipe");
    if (part.is_csv && part.group)
      throw Error(name + " is not an HDF5 file, so it has no group " + describe_path(*part.group));
    if (!part.is_csv && all_columns) throw Error(name + " is HDF5 already, or netCDF");
    std::error_code absent;
    const std::string place = fs::canonical(part.path, absent);
    if (!seen.insert((absent ? part.path : place) + ":" + part.group.value_or("")).second)
      throw UsageError(name + " is named twice, so its rows would count twice");
  }
}

Dataset DataFile::dataset(const FileLayout& layout, bool all_columns) {
  return [this, layout, all_columns](const DataRequest& request, const Communicator& ranks) {
    check_text_options(layout.text);
    // Refused before any rank reads, since a pipe may block.
    ranks.collective_try([&] { check(all_columns, ranks); });
    std::vector<Source> sources = open(layout.request_of_file(request), layout.text, all_columns, ranks);
    if (is_csv() || !layout.text.wide.empty()) reader_ = nullptr;
    return ranks.collective_make([&] {
      for (Source& source : sources) layout.rearrange(source, request, ranks);
      return join_sources(std::move(sources), request.columns, ranks);
    });
  };
}

std::vector<Source> DataFile::open(const DataRequest& request, const TextOptions& text, bool all_columns,
                                   const Communicator& ranks) {
  std::vector<std::string> csv_paths;
  for (const Part& part : parts_) {
    if (part.is_csv) csv_paths.push_back(part.path);
  }
  std::vector<Source> tables = open_csv(csv_paths, request, text, all_columns, ranks, notes_);
  const RowBudget budget = request.budget(ranks);
  reader_ = nullptr;
  return ranks.collective_make([&] {
    std::vector<Source> sources(parts_.size());
    auto next = tables.begin();
    std::ranges::transform(parts_, sources.begin(), [&](const Part& part) {
      return part.is_csv ? std::move(*next++) : open_hdf5(part, request, budget, text, ranks);
    });
    return sources;
  });
}

Source DataFile::open_hdf5(const Part& part, const DataRequest& request, RowBudget budget, const TextOptions& text,
                           const Communicator& ranks) {
  // A process may have only so many files open, so the later ones are opened for each reading.
  const Index most_open = std::min<Index>(1000, sysconf(_SC_OPEN_MAX) / 2);
  const auto open_part = [part, request, text] {
    return std::make_shared<const hdf5::TableReader>(part.path, part.group, request.columns, request.time, text);
  };
  const auto table = open_part();
  if (!reader_) reader_ = table;
  if (reader_ != table) require_same_units(*reader_, *table);
  budget.row_bytes += table->row_bytes() / (text.wide.empty() ? 1 : static_cast<double>(table->names().size()));
  const auto read = [open_part, kept = &part - parts_.data() < most_open ? table : nullptr](
                        Span rows, const std::vector<std::string>& names) {
    return (kept ? kept : open_part())->read(rows, names);
  };
  Source source{table->rows(),
                table->names(),
                own_chunks(table->rows(), budget, ranks),
                read,
                true,
                budget,
                {request.time, table->units()}};
  source.name = table->group().name();
  const std::optional<ArrayGrid>& grid = table->grid();
  if (!grid) return source;
  if (!text.wide.empty()) throw Error(source.name + " is a grid, and --wide is for tables");
  if (has_several_files() && table->is_index(request.time))
    throw Error(source.name + " has no coordinate for the axis " + in_quotes(request.time) +
                ", so it cannot be joined along it");
  for (const int axis : grid->table_order()) {
    const std::string name = hdf5::key_of_axis(table->group(), grid->axes[axis].name);
    if (axis != grid->time_axis)
      source.cell_axes.push_back({name, grid->axes[axis].size, !table->is_index(name), table->coordinates(name)});
  }
  return source;
}

}  // namespace tamarack::internal
