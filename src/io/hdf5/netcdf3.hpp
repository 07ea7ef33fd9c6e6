// netCDF-3 files, through netCDF-C. That is loaded when the first is opened, since it brings dozens of libraries.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "io/hdf5/handle.hpp"

namespace tamarack::internal::hdf5 {

class Netcdf3File {
 public:
  explicit Netcdf3File(const std::string& path);
  ~Netcdf3File();
  TAMARACK_PINNED(Netcdf3File);

  /// Its dimensions, variables and attributes as a netCDF-4 file in memory, which has none of the values.
  [[nodiscard]] Handle outline() const;

  /// The values of a box of a variable, in the type that they are stored in.
  void read(const std::string& variable, const std::vector<Span>& box, void* values) const;

 private:
  void check(int status) const;
  void copy_variable(int variable, int outline) const;

  std::string name_;
  std::shared_ptr<void> mapping_;
  int id_ = -1;
};

}  // namespace tamarack::internal::hdf5
