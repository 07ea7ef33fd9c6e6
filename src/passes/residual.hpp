#pragma once

#include "core/worker.hpp"

namespace tamarack::internal {

struct Design;
class Segments;

/// For each member, `vectors` holds [v, a], and `products` gets [ΦᵀW·e, eᵀW·e] for e = a·y - Φv.
/// With a = 1 that is the gradient and the residual sum of squares; with a = 0, the product that CG needs.
/// Returns the largest entry of any √W·e.
/// For one group, `by_row` may bring each row's part of Φv from terms that the design leaves out. It then gets W·e.
double residual_products(Workers& workers, const Design& design, const Segments& segments,
                         const Matrix<double>& vectors, const Matrix<double>& products,
                         const Array<double>& by_row = {});

}  // namespace tamarack::internal
