#pragma once

#include <optional>
#include <string>
#include <vector>

#include "shard/source.hpp"

namespace tamarack::internal {

/// A table as a user names it: a CSV or HDF5 file, `FILE:/group`, a pipe, or "-". Its content tells its format.
class DataFile {
 public:
  explicit DataFile(const std::string& name);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] bool is_csv() const { return !is_hdf5_; }

  /// `budget` has the bytes per row that the job adds to the table's. An error on any rank is thrown on all.
  [[nodiscard]] Source open(const std::vector<ColumnRequest>& requests, RowBudget budget,
                            const Communicator& ranks) const;

 private:
  [[nodiscard]] Source open_csv(const std::vector<ColumnRequest>& requests, RowBudget budget,
                                const Communicator& ranks) const;
  [[nodiscard]] Source open_hdf5(const std::vector<ColumnRequest>& requests, RowBudget budget,
                                 const Communicator& ranks) const;

  std::string path_;
  std::optional<std::string> group_;
  bool is_hdf5_ = false;
};

}  // namespace tamarack::internal
