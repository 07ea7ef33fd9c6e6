#include "solve/iterative/margin_penalty.hpp"

namespace tamarack::internal {
namespace {

std::vector<double> diagonal_of(const UnitPenalty& unit) {
  if (unit.is_diagonal()) return unit.diagonal;
  std::vector<double> diagonal(unit.size);
  for (KroneckerProduct product : unit.products()) {
    for (SparseRows& factor : product.factors) {
      for (int i = 0; i < factor.columns; ++i) factor.rows[i] = {0, {factor.rows[i].values[i - factor.rows[i].first]}};
      factor.columns = 1;
    }
    add_kronecker(product.weight, product.factors, diagonal);
  }
  return diagonal;
}

}  // namespace

MarginPenalty::MarginPenalty(const ExecutionSpace& space, UnitPenalty penalty, double strength,
                             const PenaltyBlock& place)
    : unit(std::move(penalty)),
      diagonal(diagonal_of(unit)),
      weight(strength),
      block(place),
      device_diagonal_(upload(space, "penalty_diagonal", unit.diagonal)) {
  for (const KroneckerProduct& product : unit.root) {
    root_.push_back({product.weight, {}});
    transposed_root_.push_back({product.weight, {}});
    for (const SparseRows& factor : product.factors) {
      root_.back().factors.emplace_back(space, factor);
      transposed_root_.back().factors.emplace_back(space, transpose(factor));
    }
  }
}

void MarginPenalty::add_sum(Workers& workers, Spare& spare, const std::vector<Product>& sum, double scale,
                            const double* tensor, double* result) const {
  for (const Product& product : sum) {
    Index before = block.columns / block.size / block.inner;
    Index after = block.inner;
    for (const AxisMatrix& factor : product.factors) after *= factor.columns;
    const double* partial = tensor;
    for (std::size_t axis = 0; axis + 1 < product.factors.size(); ++axis) {
      const AxisMatrix& factor = product.factors[axis];
      after /= factor.columns;
      double* next = spare[axis % 2].reserve(before * factor.rows * after);
      factor.multiply(workers, before, after, std::exchange(partial, next), next);
      before *= factor.rows;
    }
    product.factors.back().multiply(workers, before, block.inner, partial, result, scale * product.weight);
  }
}

void MarginPenalty::add_product(Workers& workers, Spare& spare, const double* v, double* product) const {
  if (unit.is_diagonal()) {
    const double* values = device_diagonal_.data();
    const double scale = weight;
    const PenaltyBlock place = block;
    for_entries(
        workers, "diagonal_penalty", block.columns,
        KOKKOS_LAMBDA(Index i) { product[i] += scale * values[place.entry_of(static_cast<int>(i))] * v[i]; });
    return;
  }
  // Through the root, rounding errors stay out of the penalty's null space.
  Index count = block.columns / block.size;
  for (const AxisMatrix& factor : root_[0].factors) count *= factor.rows;
  double* rough = spare[2].reserve(count);
  set_zero(workers, count, rough);
  add_sum(workers, spare, root_, 1, v, rough);
  add_sum(workers, spare, transposed_root_, weight, rough, product);
}

}  // namespace tamarack::internal
