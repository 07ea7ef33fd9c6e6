#pragma once

#include "engine/fixtures.hpp"

namespace tamarack::internal::test {

struct Reference {
  Values predictions;
  double edf = 0;
  double rss = 0;
};

/// Solves an ungrouped model's normal equations again, densely and in quadruple precision, and predicts `test`.
Reference solve_in_quad(const Model& model, const Data& train, const Data& test);

}  // namespace tamarack::internal::test
