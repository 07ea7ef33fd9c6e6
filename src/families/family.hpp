#pragma once

#include <string>

#include "core/worker.hpp"

namespace tamarack::internal {

enum class Link : std::uint8_t { identity, log, logit };

/// What a formula does to its target, as in log(y) ~ s(x).
enum class Transform : std::uint8_t { none, log, log1p };

/// That of a new row around its prediction.
enum class Distribution : std::uint8_t { none, gaussian, normal, student, counts, shares, gamma, tweedie };

/// The values that a target may have.
struct Targets {
  double least = -infinity;
  bool includes_least = true;
  double most = infinity;
  bool are_whole = false;

  [[nodiscard]] KOKKOS_INLINE_FUNCTION bool spans(double y) const {
    return (includes_least ? y >= least : y > least) && y <= most;
  }
  [[nodiscard]] KOKKOS_INLINE_FUNCTION bool has(double y) const {
    return spans(y) && (!are_whole || y == math::floor(y));
  }
  [[nodiscard]] KOKKOS_INLINE_FUNCTION bool has_all() const { return least == -infinity; }
};

/// The number in brackets after a family's name. Its bounds are not allowed themselves.
struct FamilyParameter {
  double usual = missing;  ///< NaN if it must be stated
  double above = missing;  ///< NaN if there is none
  double below = missing;
};

/// What a family says of itself.
struct FamilyTraits {
  const char* name = "";
  Link link = Link::identity;
  Distribution distribution = Distribution::none;
  Targets targets{};
  const char* targets_in_words = "";
  FamilyParameter parameter{};
  bool has_unit_variance = false;  ///< its mean and dispersion fix the variance, so that no scale is estimated
  double first_dispersion = 0;     ///< with no link, in units of the residuals' spread
  double dispersion_step = 0;      ///< the most that its dispersion changes in a step, as a factor; 0 if it has none
};

/// A fit's choice among the families of registry.hpp, as kernels take it. The default is squared error.
struct Family {
  int index = 0;
  double parameter = missing;
  Link link = Link::identity;
  Transform transform = Transform::none;
  Targets targets{};

  /// From text such as "quantile(0.9)". Throws a UsageError.
  static Family parse(const std::string& text, Transform transform);

  [[nodiscard]] const FamilyTraits& traits() const;
  [[nodiscard]] std::string name() const;

  /// Whether its working rows depend on the fit. If not, one solve is all its IRLS.
  [[nodiscard]] KOKKOS_INLINE_FUNCTION bool reweights() const { return index != 0; }

  /// Whether the terms add up to the prediction itself.
  [[nodiscard]] KOKKOS_INLINE_FUNCTION bool is_linear() const {
    return link == Link::identity && transform == Transform::none;
  }

  /// A group's mean target, moved off an edge at which its link has no value.
  [[nodiscard]] double interior(double mean, double total_weight) const;

  /// The working weight of a row whose fit is this mean.
  [[nodiscard]] double typical_weight(double mean) const;

  /// A row's deviance, in a form that needs no dispersion, so that any two models can be compared by it.
  [[nodiscard]] double loss(double y, double prediction) const;

  /// Throws an Error for a target that is not among `targets`. `place` says where it is.
  [[noreturn]] void reject_target(const std::string& column, double y, const std::string& place) const;
};

}  // namespace tamarack::internal
