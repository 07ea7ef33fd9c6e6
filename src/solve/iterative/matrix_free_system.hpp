#pragma once

#include "passes/group_design.hpp"
#include "solve/iterative/margin_penalty.hpp"

namespace tamarack::internal {

struct TermSystem {
  Span columns;
  int first_margin;
  bool held;          ///< at zero, since its inputs are constant
  double data_level;  ///< the largest entry on its part of G's diagonal
  std::vector<MarginPenalty> margins;

  [[nodiscard]] bool has_diagonal_penalty() const {
    return std::ranges::all_of(margins, [](const MarginPenalty& margin) { return margin.unit.is_diagonal(); });
  }
};

/// One group's system A = ΦᵀWΦ + T·P as an operator, with each penalty in its own structure. The vectors
/// that it works on are on the device.
class MatrixFreeSystem {
 public:
  struct Group {
    const double* ranges;
    const double* state;
    const double* ap;  ///< NaN for a margin that is still to be tuned
    Index rows;
    double jitter;
  };

  MatrixFreeSystem(const Basis& basis, const GroupDesign& design, GroupDesign::Moments moments, const Group& group);

  [[nodiscard]] Index size() const { return std::ssize(moments_.right); }
  [[nodiscard]] Workers& workers() const { return design_.workers(); }
  /// ΦᵀWy
  [[nodiscard]] const DeviceVector& right() const { return right_; }
  [[nodiscard]] const GroupDesign& design() const { return design_; }
  [[nodiscard]] const GroupDesign::Moments& moments() const { return moments_; }
  [[nodiscard]] const std::vector<TermSystem>& terms() const { return terms_; }
  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] double ridge() const { return ridge_; }

  /// Whether a penalty is so much larger than the data that rounding in its own basis would hide them.
  [[nodiscard]] bool is_too_stiff() const { return too_stiff_; }

  /// Writes A·v, and returns the largest entry of √W·Φv.
  // NOLINTNEXTLINE(modernize-use-nodiscard): the product is the result
  double multiply(const DeviceVector& v, const DeviceVector& product) const;

  /// product += T·P·v
  void add_penalties(const DeviceVector& v, const DeviceVector& product) const;

  /// The same for one term or one margin, with both on the term's columns.
  void add_penalty(const TermSystem& term, const double* v, double* product) const;
  void add_penalty(const MarginPenalty& margin, const double* v, double* product) const {
    margin.add_product(workers(), spare_, v, product);
  }

  /// The diagonal of T·P, on the term's columns.
  [[nodiscard]] Vector penalty_diagonal(const TermSystem& term) const;

  /// See `Passes::probe`.
  [[nodiscard]] DeviceVector probe(int number) const;

  /// A probe's estimate of the edf of a term, centred.
  [[nodiscard]] double term_freedom(const TermSystem& term, const DeviceVector& probe,
                                    const DeviceVector& solution) const;

 private:
  void zero_held_terms(const DeviceVector& v) const;

  const GroupDesign& design_;
  GroupDesign::Moments moments_;
  std::vector<TermSystem> terms_;
  DeviceVector right_;
  mutable DeviceVector sums_;  ///< ΦᵀW1, once it is needed
  mutable MarginPenalty::Spare spare_;
  Index rows_;
  double ridge_;
  bool too_stiff_ = false;
};

}  // namespace tamarack::internal
