#pragma once

#include "cluster/communicator.hpp"
#include "model/routes.hpp"

namespace tamarack {

/// A table made ready for one formula, and for any other that differs from it in `ap` alone.
///
/// Every rank passes the same table and fits its share of the groups. An error on any rank is thrown on all.
class Trainer {
 public:
  /// Rows that are not `selected` serve only as history. With `repeats`, Gram matrices are kept if they fit.
  Trainer(const ExecutionSpace& space, const Table& table, const Formula& formula, const FitOptions& options,
          const Communicator& ranks, const RowSelection& selected = {}, bool repeats = false);

  /// The root gets the whole model, and the other ranks one with no fits.
  Model fit(const Formula& formula);

  /// Whether the next fit finds its Gram matrices ready.
  [[nodiscard]] bool has_grams() const { return !kept_.has.empty(); }

 private:
  [[nodiscard]] Plan plan_for(const Basis& basis, Index knobs) const;
  [[nodiscard]] HostFits start_fits(const Basis& basis);

  ExecutionSpace space_;
  Communicator ranks_;
  bool repeats_;
  Model blank_;  ///< all but the basis and the fits
  Grouping grouping_;
  std::vector<Span> positions_;  ///< of this rank's groups
  std::unique_ptr<Rows> rows_;
  Survey survey_;
  Index usable_rows_ = 0;
  std::vector<InputFacts> facts_;
  HostMatrix<double> state_;
  KeptGrams kept_;
};

/// A copy of the root's model.
Model on_every_rank(Model model, const Communicator& ranks);

/// Fits one model per group.
Model fit(const ExecutionSpace& space, const Table& table, const Formula& formula, const FitOptions& options,
          const Communicator& ranks = {});

}  // namespace tamarack
