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

struct Predictions {
  /// In the table's row order: `prediction`, and on request `intercept` and a `term:LABEL` for each term.
  Table columns;
  Unpredicted unpredicted;
};

/// The columns that `predict` and `explain` read. The time column is optional unless a term needs it.
std::vector<ColumnRequest> columns_to_predict(const Model& model);

/// Every rank passes the same model and table and predicts its share of the groups. The root gets the results.
/// An error on any rank is thrown on all.
Predictions predict(const ExecutionSpace& space, const Model& model, const Table& table, bool with_terms = false,
                    const Communicator& ranks = {});

}  // namespace tamarack
