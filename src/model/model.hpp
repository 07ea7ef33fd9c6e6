#pragma once

#include "adapt/states.hpp"
#include "data/grouping.hpp"
#include "model/model_grid.hpp"
#include "model/options.hpp"
#include "model/results.hpp"
#include "time/time.hpp"

namespace tamarack::internal {

/// One fitted additive model per group. Nothing changes it after the fit. A rank may hold only a run of the groups.
struct Model {
  FitOptions options;
  Basis basis;
  GroupKeys keys;
  Span held;                   ///< the groups that this rank has
  HostFits fits;               ///< of the groups that are held
  bool is_replica = false;     ///< another rank holds the same groups, and is the one to count and save them
  Index rows_without_key = 0;  ///< training rows that belonged to no group
  Table history{};             ///< the end of their training, for terms that read history; see History::tail
  UnitsByColumn units{};       ///< of the columns that held dates
  std::string date_format{};
  Index rows_without_time = 0;              ///< that a span of time left out; it is not stored
  OffsetsByColumn offsets{};                ///< of the columns whose own wall clock it reads
  std::string time_parts{};                 ///< such as "day+clock", if a file has the time in several columns
  Index repeated_rows = 0;                  ///< that counted once; it is not stored
  std::shared_ptr<const ModelGrid> grid{};  ///< null unless it was fitted to a file's grid
  AdaptiveStates adaptive{};                ///< of the groups that are held, if it adapts

  [[nodiscard]] Index groups() const { return keys.size(); }

  /// The degrees of freedom behind a held group's sigma. A variance that the family fixes has as good as infinitely
  /// many.
  [[nodiscard]] double noise_freedom(Index group) const {
    return basis.formula().family.traits().has_unit_variance ? 1e12
                                                             : static_cast<double>(fits.rows(group)) - fits.edf(group);
  }
};

}  // namespace tamarack::internal
