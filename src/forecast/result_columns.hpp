// What a caller asks of a forecast, and the columns that it gets.
#pragma once

#include <tamarack/tamarack.hpp>

#include "core/device_copies.hpp"
#include "model/model.hpp"

namespace tamarack::internal {

struct ForecastOptions {
  bool with_terms = false;
  std::optional<double> interval{};  ///< the share of new rows that it covers
  std::vector<double> quantiles{};   ///< of new rows
  std::string reconcile{};           ///< the key of the groups that are totals
  bool with_adaptation = false;      ///< its column, even with no terms
  bool needs_noise = false;          ///< so that `sigma` is found, even with no bounds
  RowSelector selector{};            ///< other rows get NaN
  RowSelector hidden{};              ///< the rows whose targets it must not read; none if this is empty
  DeviceCopies* copies = nullptr;    ///< of the model's results, kept from one prediction to the next

  static ForecastOptions of(const PredictOptions& asked) {
    return {asked.terms, asked.interval, asked.quantiles, asked.reconcile};
  }

  [[nodiscard]] bool has_bounds() const { return interval || !quantiles.empty(); }
  /// A model that adapts takes its bounds from its own errors.
  [[nodiscard]] bool needs_covariance(const FitOptions& fit) const { return has_bounds() && !fit.adapt; }
};

/// The columns of a forecast, and the places of those that it may lack, which are otherwise -1. The first is
/// `prediction`. With terms, `intercept` and a `term:LABEL` for each term follow it.
struct ResultColumns {
  /// Throws a UsageError unless the model can give what is asked.
  ResultColumns(const Formula& formula, const FitOptions& fit, const ForecastOptions& options);

  ResultColumns(const Model& model, const ForecastOptions& options)
      : ResultColumns(model.basis.formula(), model.options, options) {}

  std::vector<std::string> names;
  Index count = 0;  ///< with those that have no name, which come last and only serve the work
  int offset = -1;
  int adaptation = -1;
  int link = -1;  ///< the sum of those parts, where that is not the prediction
  int reconciliation = -1;
  int se = -1;
  int sigma = -1;              ///< from `--scale`
  int bounds = -1;             ///< `lower` and `upper` if there is an interval, and then each quantile
  int variance = -1;           ///< of a row's own noise, by which totals are shared out
  std::vector<double> levels;  ///< of the bounds
  bool has_interval = false;
};

}  // namespace tamarack::internal
