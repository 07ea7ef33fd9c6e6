#pragma once

#include "forecast/adapter.hpp"

namespace tamarack::internal {

/// What the stages after BlockPredictor have for a block's rows. Any part may be empty.
struct RowChanges {
  AdaptedRows adapted{};
  std::vector<double> held{};        ///< a forecast that a recursion held within range, or NaN
  std::vector<double> se{};          ///< that of a row in a recursion, or NaN
  std::span<const double> agreed{};  ///< one that totals moved, or NaN
};

/// A row on the linear predictor's scale.
struct NewRow {
  double linear;
  double se;  ///< of that
  double weight;
  double sigma;  ///< of a Gaussian row of weight 1
  double noise;  ///< the standard deviation of its target
};

/// Reads a BlockPredictor's results on the link's scale, with adaptation's part added.
class NewRows {
 public:
  NewRows(const Model& model, const ResultColumns& columns, const LoadedBlock& block, const HostMatrix<double>& results,
          const AdaptedRows& adapted);

  [[nodiscard]] NewRow of(Index group, Index row) const;

 private:
  const Model& model_;
  const ResultColumns& columns_;
  const LoadedBlock& block_;
  const HostMatrix<double>& results_;
  const HostMatrix<double>& adapted_;
  bool is_weighted_;
};

/// `noise` and `se` for a model that adapts, from those of AdaptedRows. It needs the row's `linear` and `weight`.
void set_adapted_noise(const Model& model, Index group, double noise, double doubt, NewRow& row);

/// The bound of a model that adapts, from one in units of the errors' size.
double adapted_bound(const Model& model, Index group, const NewRow& row, double standard);

/// Takes the selected rows' predictions to y's own scale, with all changes, and writes the quantile of a new row at
/// each level.
void finish_rows(const Model& model, const ResultColumns& columns, const LoadedBlock& block, const RowChanges& changes,
                 const HostMatrix<double>& results);

}  // namespace tamarack::internal
