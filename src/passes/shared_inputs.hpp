// Groups with the same inputs, weights and usable rows have the same ΦᵀWΦ: a grid's cells under one forcing, or meters
// under one weather station. That is summed once, from one of them, their reference. Each group then sums only the
// products of its own columns: y, and any narrow term whose input is its own. Only a CPU does this.
#pragma once

#include <functional>
#include <unordered_map>

#include "passes/own_products.hpp"

namespace tamarack::internal {

class SharedInputs {
 public:
  using SumAlone = std::function<void(const Segments&, const Matrix<double>& grams)>;

  /// Sums the Gram matrices of the members that share their inputs, and returns a flag for each that says so.
  std::vector<bool> add(Workers& workers, const Design& design, Index block, const Segments& segments,
                        const Matrix<double>& grams, const SumAlone& sum_alone);

  /// Of this many members of the next list, those with no own term get only y's row, until `finish`.
  void begin_list(Index deferring) { deferred_.assign(deferring, {}); }
  void finish(const std::vector<Index>& groups, const std::vector<Index>& members, int coefficients,
              const Matrix<double>& grams);

  /// The reference of a group that had no own term, in the last block where it was summed; else -1.
  [[nodiscard]] Index design_of(Index group) const { return designs_.empty() ? -1 : designs_[group]; }
  [[nodiscard]] Index designs() const { return std::ssize(summed_); }

 private:
  struct Reference {
    Segment rows;
    Array<double> gram{};  ///< of those rows, once another group has shared them

    [[nodiscard]] bool is_summed() const { return gram.size() > 0; }
  };

  struct Deferred {
    Index group = -1;
    const double* rest = nullptr;  ///< its reference's matrix
  };

  struct Match {
    Reference* reference;
    InputSet own_inputs;
    Segment rows;
  };

  std::vector<Match> find_matches(const Design& design, const std::vector<Segment>& members);
  void keep_affordable(const Workers& workers, Index entries, std::vector<Match>& matches);
  void sum_references(Workers& workers, const std::vector<Match>& matches, Index entries, Index spare,
                      const SumAlone& sum_alone);

  Index block_ = -1;
  std::unordered_map<std::uint64_t, Reference> references_;  ///< of that block, by fingerprint
  std::vector<Reference*> summed_;                           ///< those with a Gram matrix
  std::unordered_map<InputSet, OwnTerms> own_terms_;
  std::vector<Deferred> deferred_;  ///< by member
  std::vector<Index> designs_;      ///< by group
};

}  // namespace tamarack::internal
