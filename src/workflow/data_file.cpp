#include "workflow/data_file.hpp"

#include <filesystem>

#include <tamarack/error.hpp>

#include "io/csv_reader.hpp"
#include "io/descriptor.hpp"
#include "io/hdf5_table.hpp"

namespace tamarack {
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

}  // namespace

DataFile::DataFile(const std::string& name) {
  const std::size_t colon = find_group_colon(name);
  path_ = name.substr(0, colon);
  if (colon != std::string::npos) group_ = name.substr(colon + 1);
  is_hdf5_ = path_ != standard_stream && hdf5::is_hdf5(path_);
}

Table DataFile::read(const std::vector<ColumnRequest>& requests, const Communicator& ranks) const {
  Table table;
  // Refused before any rank reads, since a pipe may block.
  ranks.together([&] {
    if (ranks.size() > 1 && (path_ == standard_stream || fs::is_other(status_of(path_)))) {
      throw UsageError("every rank reads the data, so it must be a file, not standard input or a pipe");
    }
  });
  ranks.together([&] { table = read_alone(requests); });
  return table;
}

Table DataFile::read_alone(const std::vector<ColumnRequest>& requests) const {
  if (is_csv()) {
    if (group_)
      throw Error(describe_path(path_) + " is not an HDF5 file, so it has no group " + describe_path(*group_));
    return read_csv(path_, requests);
  }
  const hdf5::InputFile file(path_);
  if (!group_) return hdf5::read_table(file, file.root(), requests);
  return hdf5::read_table(file, file.root().member(*group_), requests);
}

}  // namespace tamarack
