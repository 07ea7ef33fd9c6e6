#pragma once

#include "families/response.hpp"
#include "model/model.hpp"

namespace tamarack::internal {

/// The way from the linear predictor to y, for a group that the model holds.
inline Response response_of(const Model& model, Index group) {
  return {model.basis.formula().family, model.fits.smearing(group), model.fits.target_ranges(group, 0)};
}

}  // namespace tamarack::internal
