// Every family. A new one takes its own file and a place in this list.
#pragma once

#include <array>

#include "families/binomial.hpp"
#include "families/expectile.hpp"
#include "families/gamma.hpp"
#include "families/gaussian.hpp"
#include "families/huber.hpp"
#include "families/negative_binomial.hpp"
#include "families/poisson.hpp"
#include "families/quantile.hpp"
#include "families/student.hpp"
#include "families/tweedie.hpp"

namespace tamarack::internal {

template <class... Members>
struct FamilyList {
  static constexpr std::array<FamilyTraits, sizeof...(Members)> traits{Members::traits...};

  /// Calls `body` with the family's own struct. Being constexpr, it takes host and device code alike.
  template <class Body>
  static constexpr void visit(const Family& family, const Body& body) {
    const auto call = [&](auto own) {
      own.parameter = family.parameter;
      body(own);
    };
    int index = 0;
    ((index++ == family.index ? call(Members()) : void()), ...);
  }
};

using Families =
    FamilyList<Gaussian, Poisson, NegativeBinomial, Binomial, Gamma, Tweedie, Huber, Student, Expectile, Quantile>;

}  // namespace tamarack::internal
