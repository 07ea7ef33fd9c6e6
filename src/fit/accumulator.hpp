#pragma once

#include <map>

#include "fit/driver.hpp"

namespace tamarack::internal {

/// A fit that takes its rows step by step, and keeps none.
class Accumulator {
 public:
  /// A group's label for each key.
  using Name = std::vector<std::string>;

  struct RowCounts {
    Index rows = 0;
    Index dropped = 0;
    double least_weight = infinity;
  };

  /// All that a fit needs of some rows, by group. Each Gram matrix has y less its weighted mean, and not scaled.
  struct Sums {
    std::vector<Name> names;
    std::vector<RowCounts> counts;
    std::vector<double> ranges;  ///< as in GroupStatistics
    NormalEquations equations;
    Index rows_without_key = 0;
    UnitsByColumn units{};  ///< of the first usable rows. Later dates are converted to them
    OffsetsByColumn offsets{};

    [[nodiscard]] bool has_rows() const {
      return std::ranges::any_of(counts, [](const RowCounts& own) { return own.rows > 0; });
    }
  };

  /// Throws a UsageError that points at a term which must see all rows first.
  Accumulator(const Formula& formula, FitOptions options);

  [[nodiscard]] const Basis& basis() const { return basis_; }
  [[nodiscard]] const FitOptions& options() const { return options_; }
  /// With the groups in the order of their first rows.
  [[nodiscard]] const Sums& sums() const { return sums_; }

  void add(const ExecutionSpace& space, const Dataset& dataset);
  void add(const ExecutionSpace& space, const Sums& more);
  void merge(const ExecutionSpace& space, const Accumulator& other);

  /// The rows of all ranks, on each.
  [[nodiscard]] Accumulator merged(const ExecutionSpace& space, const Communicator& ranks) const;

  [[nodiscard]] Model solve(const ExecutionSpace& space) const;

 private:
  [[nodiscard]] std::vector<Index> places_of(const ExecutionSpace& space, const std::vector<Name>& names);
  void count_rows(Index place, const RowCounts& more, const double* ranges);
  void adopt_units(const UnitsByColumn& units);
  [[nodiscard]] DensePlan plan_sums(const ExecutionSpace& space, Index groups) const;
  [[nodiscard]] Bytes packed(const ExecutionSpace& space) const;
  void add_packed(const ExecutionSpace& space, Bytes bytes);
  void require_alike(const Bytes& signature) const;
  [[nodiscard]] Bytes signature() const;

  Formula formula_;
  FitOptions options_;
  Basis basis_;
  Sums sums_;
  std::map<Name, Index> places_;
  // A simulation brings the same groups at every step.
  GroupKeys last_keys_;
  std::vector<Index> last_places_;
};

}  // namespace tamarack::internal
