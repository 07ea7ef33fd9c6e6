#pragma once

#include <map>

#include "design/layout.hpp"
#include "model/gram_sums.hpp"
#include "model/model.hpp"

namespace tamarack::internal {

/// A fit that takes its rows step by step, and keeps none.
class Accumulator {
 public:
  /// A group's label for each key.
  using Name = std::vector<std::string>;

  /// Throws a UsageError that points at a term which must see all rows first.
  Accumulator(const Formula& formula, FitOptions options);

  [[nodiscard]] const Basis& basis() const { return basis_; }
  [[nodiscard]] const FitOptions& options() const { return options_; }
  [[nodiscard]] const GramSums& sums() const { return sums_; }
  [[nodiscard]] Index rows_without_key() const { return rows_without_key_; }

  /// In the order of `sums`, which is that of their first rows.
  [[nodiscard]] std::vector<Name> names() const;

  void add(const ExecutionSpace& space, const Table& table);
  void add(const ExecutionSpace& space, const std::vector<Name>& names, const GramSums& sums, Index rows_without_key);
  void merge(const ExecutionSpace& space, const Accumulator& other);

  /// The rows of all ranks, on each.
  [[nodiscard]] Accumulator merged(const ExecutionSpace& space, const Communicator& ranks) const;

  [[nodiscard]] Model solve(const ExecutionSpace& space) const;

 private:
  [[nodiscard]] std::vector<Index> places_of(const ExecutionSpace& space, const std::vector<Name>& names);
  [[nodiscard]] Bytes packed(const ExecutionSpace& space) const;
  void add_packed(const ExecutionSpace& space, Bytes bytes);
  void require_alike(const Bytes& signature) const;
  [[nodiscard]] Bytes signature() const;

  FitOptions options_;
  Basis basis_;
  GramSums sums_;
  std::map<Name, Index> places_;
  Index rows_without_key_ = 0;

  // A simulation brings the same groups at every step.
  GroupKeys last_keys_;
  std::vector<Index> last_places_;
};

}  // namespace tamarack::internal
