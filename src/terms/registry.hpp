// Every effect. A new one takes its own file and a place in this list.
#pragma once

#include <variant>

#include "terms/category.hpp"
#include "terms/chebyshev.hpp"
#include "terms/cyclic_spline.hpp"
#include "terms/fourier.hpp"
#include "terms/linear.hpp"
#include "terms/linear_tree.hpp"
#include "terms/multiplier.hpp"
#include "terms/network.hpp"
#include "terms/physics.hpp"
#include "terms/pid.hpp"
#include "terms/radial.hpp"
#include "terms/spline.hpp"
#include "terms/trees.hpp"
#include "terms/wavelet.hpp"

namespace tamarack::internal {

/// Those that a formula calls by name, and more.
template <class... More>
using NamedEffects = std::variant<Linear, Spline, Fourier, Chebyshev, Category, Wavelet, Radial, Network, Trees,
                                  LinearTree, Pid, Physics, More...>;

/// With those that a parameter asks for.
using AnyEffect = NamedEffects<CyclicSpline, Multiplier>;

/// std::visit for device code, where a table of function pointers will not do.
template <class Body, class... Effects>
KOKKOS_FORCEINLINE_FUNCTION void visit_effect(const std::variant<Effects...>& effect, const Body& body) {
  const auto call = [&](const auto* held) {
    if (held != nullptr) body(*held);
  };
  (call(std::get_if<Effects>(&effect)), ...);
}

}  // namespace tamarack::internal
