#pragma once

#include <optional>
#include <string>
#include <vector>

#include <tamarack/options.hpp>

#include "io/hdf5/table.hpp"
#include "shard/dataset.hpp"

namespace tamarack::internal {

/// A table as a user names it: a CSV or HDF5 file, `FILE:/group`, a pipe, or "-". Its content tells its format.
class DataFile {
 public:
  explicit DataFile(const std::string& name);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] bool is_csv() const { return !is_hdf5_; }

  /// With `all_columns`, a CSV file gives every column, each in the type that it proves to have.
  [[nodiscard]] Dataset dataset(const TextOptions& text, bool all_columns = false);

  /// Of the dataset that was opened last; null for CSV.
  [[nodiscard]] const hdf5::TableReader* reader() const { return reader_.get(); }

 private:
  [[nodiscard]] bool is_stream() const;
  [[nodiscard]] Source open_csv(DataRequest request, const TextOptions& text, bool all_columns,
                                const Communicator& ranks) const;
  [[nodiscard]] Source open_hdf5(const DataRequest& request, RowBudget budget, const TextOptions& text,
                                 const Communicator& ranks);

  std::shared_ptr<const hdf5::TableReader> reader_;
  std::string path_;
  std::optional<std::string> group_;
  bool is_hdf5_ = false;
};

}  // namespace tamarack::internal
