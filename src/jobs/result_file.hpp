#pragma once

#include "io/hdf5/series_output.hpp"
#include "io/root_output.hpp"
#include "jobs/data_file.hpp"
#include "shard/row_results.hpp"

namespace tamarack::internal {

/// By its extension. netCDF is HDF5 too.
bool names_netcdf(const std::string& path);
bool names_hdf5(const std::string& path);

/// The columns that tell which row a result belongs to. Throws if one is named as a result is.
std::vector<std::string> identifying_columns(const Shard& shard, const std::vector<std::string>& results);

/// The keys whose labels are text, though they may look like numbers.
std::vector<std::string> text_keys(const GroupKeys& keys);

/// What goes in a file of results: some of the source's columns as they came, and then the results.
struct ResultFile {
  /// In the format that `path` names. In HDF5, results keep the input's dimensions, and get the units of `target`.
  void write(const RootOutput& output, const std::string& path, const DataFile& data, const std::string& target) const;

  /// The ranks' rows pass through the root, in order.
  void write_csv(const RootOutput& output) const;

  /// With `infer_types`, copied text that is all plain numbers becomes numbers.
  void write_hdf5(const RootOutput& output, bool infer_types, const hdf5::SeriesOutput* series = nullptr) const;

  void write_series(const RootOutput& output, const hdf5::TableReader& reader, const std::string& target) const;

  void write_grid(const RootOutput& output, const hdf5::TableReader& reader, const ArrayGrid& grid,
                  const std::string& target) const;

  [[nodiscard]] const std::vector<Span>& runs() const { return results != nullptr ? results->runs() : source.chunks; }

  const Source& source;
  std::vector<std::string> copied;
  const RowResults* results = nullptr;
  std::vector<std::string> names{};         ///< of the results
  RowSelector selector{};                   ///< by time: only these rows are written
  std::vector<std::string> kept_as_text{};  ///< copied columns whose texts never become numbers
  bool has_text_fill = false;               ///< in the missing rows of those
};

}  // namespace tamarack::internal
