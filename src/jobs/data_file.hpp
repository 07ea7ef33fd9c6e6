#pragma once

#include <optional>
#include <string>
#include <vector>

#include <tamarack/evaluate.hpp>

#include "io/hdf5/table.hpp"
#include "jobs/file_layout.hpp"

namespace tamarack::internal {

/// A table as a user names it: CSV, HDF5 or netCDF files, `FILE:/group`, a pipe, or "-". Content tells each format.
class DataFile {
 public:
  explicit DataFile(const std::string& name, const std::vector<std::string>& more = {});

  /// Of its first file.
  [[nodiscard]] const std::string& path() const { return parts_[0].path; }

  /// Its files, and then the `others`.
  [[nodiscard]] std::vector<std::string> paths(const std::vector<std::string>& others = {}) const;

  /// Whether any of its files is.
  [[nodiscard]] bool is_csv() const;
  [[nodiscard]] bool has_several_files() const { return parts_.size() > 1; }

  /// With `all_columns`, which is for CSV alone, it gives every column, each in the type that it proves to have.
  [[nodiscard]] Dataset dataset(const FileLayout& layout, bool all_columns = false);

  /// Of the first file of the dataset that was opened last; null unless its rows are that file's own.
  [[nodiscard]] const hdf5::TableReader* reader() const { return reader_.get(); }

  /// With notes on the rows that the last dataset passed over.
  [[nodiscard]] Outcome with_notes(Outcome outcome) const;

 private:
  struct Part {
    std::string path;
    std::optional<std::string> group;
    bool is_csv;
  };

  void check(bool all_columns, const Communicator& ranks) const;
  [[nodiscard]] std::vector<Source> open(const DataRequest& request, const TextOptions& text, bool all_columns,
                                         const Communicator& ranks);
  [[nodiscard]] Source open_hdf5(const Part& part, const DataRequest& request, RowBudget budget,
                                 const TextOptions& text, const Communicator& ranks);

  std::vector<Part> parts_;
  std::shared_ptr<const hdf5::TableReader> reader_;
  std::vector<std::string> notes_;
};

}  // namespace tamarack::internal
