// CF's ragged arrays. The rows lie along a sample dimension, and each belongs to one station, or other instance, along
// another: by a count of rows for each station, or by an index of a station for each row.
#pragma once

#include <map>

#include "data/column.hpp"
#include "io/hdf5/input.hpp"

namespace tamarack::internal::hdf5 {

class RaggedArray {
 public:
  /// None unless the named members lie along dimensions that counts or indices tie together.
  static std::optional<RaggedArray> find(const InputFile& file, const Object& group,
                                         const std::vector<std::string>& names);

  [[nodiscard]] const std::string& row_dimension() const { return row_dimension_; }
  [[nodiscard]] Index rows() const { return rows_; }

  /// One of those members, with a station's value on each of its rows. A row of no station has none.
  [[nodiscard]] Column read(const InputFile& file, const Object& dataset, Span rows) const;

 private:
  struct Link {
    /// The instance of each sample, or -1.
    [[nodiscard]] std::vector<Index> follow(const InputFile& file, std::vector<Index> samples) const;

    std::string sample;
    std::string instance;
    std::shared_ptr<const Object> variable;
    bool counts = false;
    Index instances = 0;
    std::vector<Index> ends{};  ///< of each instance's samples, if it counts
  };

  static std::vector<Link> links_in(const Object& group);

  /// For each dimension that can be reached from `start`, the links that lead there.
  [[nodiscard]] std::map<std::string, std::vector<std::size_t>> paths_from(const std::string& start) const;

  std::vector<Link> links_;
  std::map<std::string, std::vector<std::size_t>> paths_;  ///< from the rows
  std::string row_dimension_;
  Index rows_ = 0;
};

}  // namespace tamarack::internal::hdf5
