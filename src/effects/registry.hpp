// Every effect. A new one takes its own file and a place in this list.
#pragma once

#include <variant>

#include "effects/category.hpp"
#include "effects/chebyshev.hpp"
#include "effects/fourier.hpp"
#include "effects/linear.hpp"
#include "effects/linear_tree.hpp"
#include "effects/network.hpp"
#include "effects/physics.hpp"
#include "effects/pid.hpp"
#include "effects/radial.hpp"
#include "effects/spline.hpp"
#include "effects/trees.hpp"
#include "effects/wavelet.hpp"

namespace tamarack::internal {

using AnyEffect = std::variant<Linear, Spline, Fourier, Chebyshev, Category, Wavelet, Radial, Network, Trees,
                               LinearTree, Pid, Physics>;

/// std::visit for device code, where a table of function pointers will not do.
template <class Body, class... Effects>
KOKKOS_FORCEINLINE_FUNCTION void visit_effect(const std::variant<Effects...>& effect, const Body& body) {
  const auto call = [&](const auto* held) {
    if (held != nullptr) body(*held);
  };
  (call(std::get_if<Effects>(&effect)), ...);
}

}  // namespace tamarack::internal
