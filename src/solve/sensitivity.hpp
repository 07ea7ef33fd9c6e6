// How a fit changes with each ρ = ln λ, after Wood (2004, 2011). With A = ΦᵀWΦ + T·P, B = A⁻¹, θ the solution, S = T·P
// and Sⱼ one margin's share of it, Qⱼ = S⁺Sⱼ, F = B·ΦᵀWΦ·B, c = B·S·θ and vⱼ = B·Sⱼ·θ:
//
//                                 ∂/∂ρⱼ                 ∂²/∂ρⱼ∂ρₖ, less δⱼₖ·∂/∂ρⱼ
//   GCV   misfit      rss         2·cᵀSⱼθ               2·(vⱼᵀ(Sₖθ - S·vₖ - Sₖc) - vₖᵀSⱼc)
//         complexity  edf         -tr(Sⱼ·F)             2·tr(Sⱼ·B·Sₖ·F)
//   REML  misfit      rss + θᵀSθ  θᵀSⱼθ                 -2·vⱼᵀSₖθ
//         complexity  ln|A|/|S|₊  tr(B·Sⱼ) - tr(Qⱼ)     tr(Qⱼ·Qₖ) - tr(B·Sⱼ·B·Sₖ)
#pragma once

#include "core/worker.hpp"
#include "terms/formula.hpp"

namespace tamarack::internal {

inline constexpr double ln_10 = 2.302585092994046;

/// A smoothing parameter's bounds and starting points, as ln λ. They follow the scales of the data and of the penalty.
struct Bracket {
  double lower = 0;
  double rough = 0;   ///< no direction of the penalty outweighs the data, and its gentlest is faint
  double smooth = 0;  ///< its gentlest one weighs ten times as much
  double upper = 0;

  Bracket() = default;

  /// `level` is the mean of the term's part of the Gram diagonal, per row. `least` and `largest` are the penalty's
  /// eigenvalues above 0. At the bounds, one side outweighs the other `reach` times.
  KOKKOS_FUNCTION Bracket(double level, double least, double largest, double reach) {
    const auto log_or_zero = [](double value) { return value > 0 && is_finite(value) ? math::log(value) : 0.0; };
    const auto allowed = [](double rho) {
      return clamped(rho, (1e-9 - widest_ap) * ln_10, (widest_ap - 1e-9) * ln_10);
    };
    const double stiffest = log_or_zero(level) - log_or_zero(largest);
    const double gentlest = greater(stiffest, log_or_zero(level) - log_or_zero(least));
    lower = allowed(stiffest - math::log(reach));
    rough = allowed(lesser(stiffest, gentlest - math::log(reach) / 2));
    smooth = allowed(gentlest + ln_10);
    upper = allowed(gentlest + math::log(reach));
  }
};

/// The two sides that a criterion weighs.
struct Balance {
  /// Below this share of its data, a stated penalty leaves a direction as good as free.
  static constexpr double faint_penalty = 1e-6;

  double misfit = missing;
  double complexity = missing;   ///< REML's is NaN where there is no factor of A
  double unpenalised = missing;  ///< M, the directions that the data alone fix; for REML
};

/// A fit's Balance with its derivatives, in someone else's memory. The curvatures lack the δ terms.
class Sensitivity {
 public:
  KOKKOS_FUNCTION Sensitivity(int size, double* numbers) : size_(size), numbers_(numbers) {}
  [[nodiscard]] KOKKOS_FUNCTION static constexpr Index length(int size) { return head + Index{2} * size * (size + 1); }

  /// `least_gain` is the smallest relative change that these numbers are accurate enough to show.
  KOKKOS_FUNCTION void set(const Balance& sides, Index rows, double target_squares, double least_gain) const {
    const double values[] = {sides.misfit,   sides.complexity, sides.unpenalised, static_cast<double>(rows),
                             target_squares, least_gain};
    for (int i = 0; i < head; ++i) numbers_[i] = values[i];
  }

  [[nodiscard]] KOKKOS_FUNCTION int size() const { return size_; }
  [[nodiscard]] KOKKOS_FUNCTION Balance balance() const { return {numbers_[0], numbers_[1], numbers_[2]}; }
  [[nodiscard]] KOKKOS_FUNCTION double& complexity() const { return numbers_[1]; }
  [[nodiscard]] KOKKOS_FUNCTION double rows() const { return numbers_[3]; }
  [[nodiscard]] KOKKOS_FUNCTION double target_squares() const { return numbers_[4]; }
  [[nodiscard]] KOKKOS_FUNCTION double least_gain() const { return numbers_[5]; }
  [[nodiscard]] KOKKOS_FUNCTION double& misfit_slope(int j) const { return numbers_[head + j]; }
  [[nodiscard]] KOKKOS_FUNCTION double& complexity_slope(int j) const { return numbers_[head + size_ + j]; }
  [[nodiscard]] KOKKOS_FUNCTION double& misfit_curvature(int j, int k) const {
    return numbers_[head + Index{2 + j} * size_ + k];
  }
  [[nodiscard]] KOKKOS_FUNCTION double& complexity_curvature(int j, int k) const {
    return misfit_curvature(size_ + j, k);
  }

 private:
  static constexpr int head = 6;

  int size_;
  double* numbers_;
};

/// The vectors from which any solver finds the misfit's derivatives. Those with an index j are rows, `stride` apart.
struct MisfitVectors {
  const double* solution;
  double* forces;  ///< Sⱼθ
  double* shifts;  ///< vⱼ
  double* bias;    ///< c, which only GCV needs, as it does the next
  double* pulls;   ///< Sⱼc
  Index stride;

  struct ProductTerm {
    double factor;
    const double *left, *right;
    KOKKOS_FUNCTION double operator()(Index i) const { return factor * left[i] * right[i]; }
  };

  struct CurvatureTerm {
    const double *shift_j, *pull_j, *shift_k, *pull_k, *force_k, *penalised_k;
    KOKKOS_FUNCTION double operator()(Index i) const {
      return 2 * (shift_j[i] * (force_k[i] - penalised_k[i] - pull_k[i]) - shift_k[i] * pull_j[i]);
    }
  };

  /// For GCV, the slope and the curvatures by ρₖ. `penalised` is S·vₖ, and `sum(place, term)` stores the sum of
  /// `term(i)` over the coefficients. Being constexpr, this takes host and device code alike.
  template <class Sum>
  constexpr void differentiate_rss(int k, const double* penalised, const Sensitivity& fit, const Sum& sum) const {
    const Index own = k * stride;
    sum(fit.misfit_slope(k), ProductTerm{2, bias, forces + own});
    for (int j = 0; j < fit.size(); ++j) {
      sum(fit.misfit_curvature(j, k),
          CurvatureTerm{shifts + j * stride, pulls + j * stride, shifts + own, pulls + own, forces + own, penalised});
    }
  }

  /// The same for REML, by every ρ.
  template <class Sum>
  constexpr void differentiate_deviance(const Sensitivity& fit, const Sum& sum) const {
    for (int k = 0; k < fit.size(); ++k) {
      sum(fit.misfit_slope(k), ProductTerm{1, solution, forces + k * stride});
      for (int j = 0; j < fit.size(); ++j)
        sum(fit.misfit_curvature(j, k), ProductTerm{-2, shifts + j * stride, forces + k * stride});
    }
  }
};

}  // namespace tamarack::internal
