#include "solve/iterative/matrix_free_system.hpp"

#include <cmath>

#include "terms/axis_range.hpp"

namespace tamarack::internal {
namespace {

/// Once even its gentlest direction outweighs the data ten million times, a difference penalty acts as a constraint.
/// More weight would change no prediction by 1e-7, and only add rounding error.
double rigid_weight(const UnitPenalty& unit, double data_norm) {
  return unit.order > 0 ? 1e7 * data_norm * std::pow(unit.size / pi, 2 * unit.order) : infinity;
}

}  // namespace

MatrixFreeSystem::MatrixFreeSystem(const Basis& basis, const GroupDesign& design, GroupDesign::Moments moments,
                                   const Group& group)
    : design_(design),
      moments_(std::move(moments)),
      right_(upload(workers().space(), "right_side", moments_.right)),
      rows_(group.rows),
      ridge_(static_cast<double>(group.rows) * group.jitter) {
  for (const TermLayout& layout : lay_out_terms(basis)) {
    const Span columns{layout.column, layout.column + layout.shape.columns};
    const bool held =
        columns.size() == 0 || all_constant(&basis.formula().axes[layout.first_axis], layout.axes, group.ranges);
    TermSystem& term = terms_.emplace_back(TermSystem{columns, layout.first_margin, held, 0, {}});
    if (held) continue;
    term.data_level =
        *std::max_element(moments_.diagonal.begin() + columns.begin, moments_.diagonal.begin() + columns.end);

    for (int margin = layout.first_margin; margin < layout.first_margin + layout.margins; ++margin) {
      const UnitPenalty unit = basis.penalty(margin, group.ranges, group.state);
      const double weight =
          std::min(PenaltyBlock::weight(group.rows, group.ap[margin]),
                   rigid_weight(unit, term.data_level * static_cast<double>(layout.shape.nonzeros())));
      const MarginPenalty& penalty =
          term.margins.emplace_back(workers().space(), unit, weight, basis.penalty_blocks()[margin]);
      // A difference penalty's null space is known, and solved apart. Rounding can hide that of any other penalty.
      const double hidden_from = unit.null_dimension ? 1e26 : 1e14;
      too_stiff_ = too_stiff_ || (!unit.is_diagonal() &&
                                  !(weight * std::ranges::max(penalty.diagonal) <= hidden_from * term.data_level));
    }
  }
  zero_held_terms(right_);
}

double MatrixFreeSystem::multiply(const DeviceVector& v, const DeviceVector& product) const {
  const double largest = design_.multiply(v, product);
  add_penalties(v, product);
  zero_held_terms(product);
  return largest;
}

void MatrixFreeSystem::add_penalties(const DeviceVector& v, const DeviceVector& product) const {
  for (const TermSystem& term : terms_) {
    add_penalty(term, v.data() + term.columns.begin, product.data() + term.columns.begin);
  }
}

void MatrixFreeSystem::add_penalty(const TermSystem& term, const double* v, double* product) const {
  if (ridge_ > 0) combine_into(workers(), term.columns.size(), ridge_, v, 1, product);
  for (const MarginPenalty& margin : term.margins) add_penalty(margin, v, product);
}

Vector MatrixFreeSystem::penalty_diagonal(const TermSystem& term) const {
  Vector diagonal(term.columns.size(), ridge_);
  for (const MarginPenalty& margin : term.margins) {
    for (int i = 0; i < margin.block.columns; ++i)
      diagonal[i] += margin.weight * margin.diagonal[margin.block.entry_of(i)];
  }
  return diagonal;
}

DeviceVector MatrixFreeSystem::probe(int number) const {
  DeviceVector right = design_.probe(number);
  zero_held_terms(right);
  return right;
}

double MatrixFreeSystem::term_freedom(const TermSystem& term, const DeviceVector& probe,
                                      const DeviceVector& solution) const {
  if (sums_.size() == 0) sums_ = upload(workers().space(), "column_sums", moments_.sums);
  const double* sums = sums_.data();
  const double* x = solution.data();
  const double* b = probe.data();
  const Index first = term.columns.begin;
  return sum_entries(
      workers(), "term_freedom", term.columns.size(), KOKKOS_LAMBDA(Index offset) {
        const Index i = first + offset;
        return x[i] * (b[i] - b[0] * sums[i] / sums[0]);
      });
}

void MatrixFreeSystem::zero_held_terms(const DeviceVector& v) const {
  for (const TermSystem& term : terms_) {
    if (term.held) set_zero(workers(), term.columns.size(), v.data() + term.columns.begin);
  }
}

}  // namespace tamarack::internal
