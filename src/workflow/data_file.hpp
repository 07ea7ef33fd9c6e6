#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cluster/communicator.hpp"
#include "table/table.hpp"

namespace tamarack {

/// A table as a user names it: a CSV or HDF5 file, `FILE:/group`, a pipe, or "-". Its content tells its format.
class DataFile {
 public:
  explicit DataFile(const std::string& name);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] bool is_csv() const { return !is_hdf5_; }

  /// Every rank reads the whole table. An error on any rank is thrown on all.
  [[nodiscard]] Table read(const std::vector<ColumnRequest>& requests, const Communicator& ranks) const;

 private:
  [[nodiscard]] Table read_alone(const std::vector<ColumnRequest>& requests) const;

  std::string path_;
  std::optional<std::string> group_;
  bool is_hdf5_ = false;
};

}  // namespace tamarack
