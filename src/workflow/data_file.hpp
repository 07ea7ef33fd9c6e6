#pragma once

#include <optional>
#include <string>
#include <vector>

#include <tamarack/options.hpp>

#include "io/hdf5_table.hpp"
#include "shard/source.hpp"

namespace tamarack::internal {

struct DataRequest {
  std::vector<ColumnRequest> columns;
  std::string time;  ///< which a grid needs
  TextOptions text;
  RowBudget budget;          ///< with the bytes per row that the job adds to the table's
  bool all_columns = false;  ///< of a CSV file, each in the type that it proves to have
};

struct OpenData {
  [[nodiscard]] const ArrayGrid* grid() const;

  /// For a grid, with its axes other than time before the stated keys.
  [[nodiscard]] FitOptions with_grid_keys(FitOptions options) const;

  /// Throws if an axis with no coordinates is not as long as in training, since its indices may then be other cells'.
  void require_trained_axes(const GroupKeys& trained) const;

  Source source;
  std::shared_ptr<const hdf5::TableReader> hdf5{};  ///< null for CSV
};

/// A table as a user names it: a CSV or HDF5 file, `FILE:/group`, a pipe, or "-". Its content tells its format.
class DataFile {
 public:
  explicit DataFile(const std::string& name);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] bool is_csv() const { return !is_hdf5_; }

  /// An error on any rank is thrown on all.
  [[nodiscard]] OpenData open(const DataRequest& request, const Communicator& ranks) const;

 private:
  [[nodiscard]] bool is_stream() const;
  [[nodiscard]] Source open_csv(DataRequest request, const Communicator& ranks) const;
  [[nodiscard]] OpenData open_hdf5(const DataRequest& request, const Communicator& ranks) const;

  std::string path_;
  std::optional<std::string> group_;
  bool is_hdf5_ = false;
};

}  // namespace tamarack::internal
