#pragma once

#include "api/python/core/given_column.hpp"
#include "model/model_grid.hpp"
#include "shard/dataset.hpp"

namespace tamarack::internal::python {

/// A `Grid` of tamarack/_grids.py. It is taken with the GIL, and read without.
class GivenGrid {
 public:
  explicit GivenGrid(nb::handle given);

  /// Adds a key for each axis to a table whose rows go cell by cell. The keys are those that a file would have.
  std::vector<CellAxis> add_keys(Table& table);

  /// After that. Null if some groups are not its cells, as when each rank gave a part of the grid.
  [[nodiscard]] std::shared_ptr<const ModelGrid> kept_by(const GroupKeys& keys) const;

 private:
  ModelGrid grid_;
  std::vector<GivenColumn> values_;  ///< of its variables
  std::vector<CellAxis> axes_;
};

}  // namespace tamarack::internal::python
