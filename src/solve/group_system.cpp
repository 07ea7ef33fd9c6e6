#include "solve/group_system.hpp"

#include <cmath>

#include "effects/axis_range.hpp"
#include "solve/axis_product.hpp"

namespace tamarack::internal {
namespace {

/// Σ weight · (⊗ factors), along a margin's axes.
Vector multiply_sum(const std::vector<KroneckerProduct>& sum, Index outer, Index inner, const double* tensor) {
  Vector total;
  for (const KroneckerProduct& product : sum) {
    Index before = outer;
    Index after = inner;
    for (const SparseRows& factor : product.factors) after *= factor.columns;
    Vector partial;
    for (const SparseRows& factor : product.factors) {
      after /= factor.columns;
      partial = multiply_along(factor, before, after, partial.empty() ? tensor : partial.data());
      before *= std::ssize(factor.rows);
    }
    total.resize(partial.size());
    for (std::size_t i = 0; i < total.size(); ++i) total[i] += product.weight * partial[i];
  }
  return total;
}

Vector diagonal_of(const UnitPenalty& unit) {
  if (unit.is_diagonal()) return unit.diagonal;
  Vector diagonal(unit.size);
  for (KroneckerProduct product : unit.products()) {
    for (SparseRows& factor : product.factors) {
      for (int i = 0; i < factor.columns; ++i) factor.rows[i] = {0, {factor.rows[i].values[i - factor.rows[i].first]}};
      factor.columns = 1;
    }
    add_kronecker(product.weight, product.factors, diagonal);
  }
  return diagonal;
}

/// Once even its gentlest direction outweighs the data ten million times, a difference penalty acts as a constraint.
/// More weight would change no prediction by 1e-7, and only add rounding error.
double rigid_weight(const UnitPenalty& unit, double data_norm) {
  return unit.null_dimension ? 1e7 * data_norm * std::pow(unit.size / pi, 2 * *unit.null_dimension) : infinity;
}

}  // namespace

void MarginPenalty::add_product(const double* v, double* product) const {
  if (unit.is_diagonal()) {
    for (Index first = 0; first < outer * unit.size * inner;) {
      for (const double value : diagonal) {
        for (const Index end = first + inner; first < end; ++first) product[first] += weight * value * v[first];
      }
    }
    return;
  }
  // Through the root, rounding errors stay out of the penalty's null space.
  const Vector rough = multiply_sum(unit.root, outer, inner, v);
  const Vector force = multiply_sum(transposed_root, outer, inner, rough.data());
  for (std::size_t i = 0; i < force.size(); ++i) product[i] += weight * force[i];
}

GroupSystem::GroupSystem(const Basis& basis, const GroupDesign& design, GroupDesign::Moments moments,
                         const Group& group)
    : design_(design),
      moments_(std::move(moments)),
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
    Index outer = 1;
    for (int margin = layout.first_margin; margin < layout.first_margin + layout.margins; ++margin) {
      const UnitPenalty unit = basis.penalty(margin, group.ranges, group.state);
      const double weight =
          std::min(static_cast<double>(group.rows) * std::pow(10.0, group.ap[margin]),
                   rigid_weight(unit, term.data_level * static_cast<double>(layout.shape.nonzeros())));
      MarginPenalty& penalty = term.margins.emplace_back(
          MarginPenalty{unit, unit.root, diagonal_of(unit), weight, outer, columns.size() / outer / unit.size});
      for (KroneckerProduct& product : penalty.transposed_root)
        std::ranges::transform(product.factors, product.factors.begin(), transpose);
      // A difference penalty's null space is known, and solved apart. Another's can be lost.
      const double hidden_from = unit.null_dimension ? 1e26 : 1e14;
      too_stiff_ = too_stiff_ || (!unit.is_diagonal() &&
                                  !(weight * std::ranges::max(penalty.diagonal) <= hidden_from * term.data_level));
      outer *= unit.size;
    }
  }
  zero_held_terms(moments_.right);
}

double GroupSystem::multiply(const Vector& v, Vector& product) const {
  const double largest = design_.multiply(v, product);
  add_penalties(v, product);
  zero_held_terms(product);
  return largest;
}

void GroupSystem::add_penalties(const Vector& v, Vector& product) const {
  for (const TermSystem& term : terms_) {
    add_penalty(term, v.data() + term.columns.begin, product.data() + term.columns.begin);
  }
}

void GroupSystem::add_penalty(const TermSystem& term, const double* v, double* product) const {
  for (Index i = 0; ridge_ > 0 && i < term.columns.size(); ++i) product[i] += ridge_ * v[i];
  for (const MarginPenalty& margin : term.margins) margin.add_product(v, product);
}

Vector GroupSystem::penalty_diagonal(const TermSystem& term) const {
  Vector diagonal(term.columns.size(), ridge_);
  for (const MarginPenalty& margin : term.margins) {
    for (Index i = 0; i < term.columns.size(); ++i)
      diagonal[i] += margin.weight * margin.diagonal[i / margin.inner % margin.unit.size];
  }
  return diagonal;
}

void GroupSystem::zero_held_terms(Vector& v) const {
  for (const TermSystem& term : terms_) {
    if (term.held) std::fill(v.begin() + term.columns.begin, v.begin() + term.columns.end, 0);
  }
}

}  // namespace tamarack::internal
