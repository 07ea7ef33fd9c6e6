#pragma once

#include "cluster/communicator.hpp"
#include "model/model.hpp"

namespace tamarack {

/// Rows that got NaN, by cause.
struct Unpredicted {
  Index missing_input = 0;  ///< a group key included
  Index unseen_level = 0;
  Index unknown_group = 0;
  Index unfitted_group = 0;  ///< `empty` or `failed`
};

struct PredictOptions {
  bool with_terms = false;
  std::optional<double> interval{};  ///< the share of new rows that it covers
  RowSelection selected{};           ///< other rows serve as history, and get NaN
};

struct Predictions {
  /// In the table's row order: `prediction`; on request `intercept` and a `term:LABEL` for each term; and on request
  /// `se`, `lower` and `upper`.
  Table columns;
  Unpredicted unpredicted;
};

/// The columns that `predict` and `explain` read. The time column is optional unless a term needs it, and so are the
/// weights, which only intervals read.
std::vector<ColumnRequest> columns_to_predict(const Model& model, const PredictOptions& options = {});

/// Every rank passes the same model and table and predicts its share of the groups. The root gets the results.
/// An error on any rank is thrown on all.
Predictions predict(const ExecutionSpace& space, const Model& model, const Table& table,
                    const PredictOptions& options = {}, const Communicator& ranks = {});

}  // namespace tamarack
