// From results with columns for each group's own levels to those of a basis with more. See passes/own_levels.hpp.
#pragma once

#include "model/model.hpp"

namespace tamarack::internal {

/// Whether a result has other numbers than it would with a column for every level.
bool depends_on_own_levels(const ResultField& field, const Basis& basis);

/// Those results have other names in a file, so that no reader takes their columns for those of all levels.
std::string stored_name(const ResultField& field, const Basis& basis);

/// One of those results, for a held group, as it is with all levels.
std::vector<double> with_all_levels(const Model& model, const ResultField& field, Index group);

/// Some of the groups that a model holds, with its full basis.
Model with_all_levels(const Model& model, Span groups);

/// The model's own results, but for those by coefficient. These have the columns of a basis with fewer own levels, and
/// are NaN for the listed groups.
HostFits narrower_fits(const Model& model, const Basis& basis, const std::vector<Index>& groups);

/// Copies those back for some groups.
void widen_fits(const Basis& basis, const HostFits& fits, const std::vector<Index>& groups, const Model& model);

}  // namespace tamarack::internal
