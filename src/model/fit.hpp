#pragma once

#include "cluster/communicator.hpp"
#include "model/model.hpp"

namespace tamarack {

/// Throws a UsageError for options that are wrong whatever the data, such as a term with no `ap`.
void check_options(const Formula& formula, const FitOptions& options);

/// The columns that `fit` reads.
std::vector<ColumnRequest> columns_to_fit(const Formula& formula, const FitOptions& options);

/// Fits one model per group. Every rank passes the same table and fits its share of the groups; the root gets the
/// whole model, and the others one with no fits. An error on any rank is thrown on all.
Model fit(const ExecutionSpace& space, const Table& table, const Formula& formula, const FitOptions& options,
          const Communicator& ranks = {});

}  // namespace tamarack
