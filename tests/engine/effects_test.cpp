// Each structured term against its textbook definition.
#include <cmath>

#include "engine/columns.hpp"

namespace tamarack::internal::test {
namespace {

Values inside() { return evenly(23, -1, 1); }

/// The cardinal B-spline, as a sum of truncated powers.
double cardinal(int degree, double t) {
  long double sum = 0;
  long double weight = 1 / std::tgamma(degree + 1.0L);
  for (int j = 0; j <= degree + 1 && j <= t && t < degree + 1; ++j) {
    sum += weight * std::pow(static_cast<long double>(t) - j, degree);
    weight *= -(degree + 1.0L - j) / (j + 1);
  }
  return static_cast<double>(sum);
}

Values splines(int intervals, int degree, double u) {
  return generate(intervals + degree, [=](Index j) { return cardinal(degree, (u + 1) * intervals / 2 - j + degree); });
}

Values harmonics(Index count, double angle) {
  return generate(2 * count,
                  [=](Index j) { return j < count ? std::cos((j + 1) * angle) : std::sin((j - count + 1) * angle); });
}

TEST(Effects, Linear) {
  expect_columns("l(x)", {-3, 0.2}, [](double u) { return Values{pi * u}; });
  expect_columns("l(x, scaled=2, min=-4, max=4)", inside(), [](double u) { return Values{u + 1}; });
}

TEST(Effects, SplinesOfEveryDegree) {
  for (int degree = 0; degree <= 6; ++degree) {
    expect_columns("s(x, k=7, deg=" + std::to_string(degree) + ")", evenly(24, -1, 0.999),
                   [=](double u) { return splines(7, degree, u); });
  }
}

TEST(Effects, Fourier) {
  expect_columns("f(x, m=40)", evenly(23, -3, 3), [](double u) { return harmonics(40, pi * u / 2); });
  expect_columns("f(x, m=3, period=2.5)", inside(), [](double u) { return harmonics(3, 2 * pi * (2 * u + 2) / 2.5); });
  EXPECT_EQ(penalty_diagonal(explain_at("f(x, m=2, s=2)", {0})), (Values{2, 17, 2, 17}));
}

TEST(Effects, Chebyshev) {
  expect_columns("p(x, deg=9)", inside(),
                 [](double u) { return generate(9, [=](Index j) { return std::cos((j + 1) * std::acos(u)); }); });
  EXPECT_EQ(penalty_diagonal(explain_at("p(x, deg=3, s=1)", {0})), (Values{2, 5, 10}));
}

TEST(Effects, CategoriesOnACircle) {
  expect_columns("c(x, topo='fourier')", evenly(9, -1, 1),
                 [](double u) { return harmonics(4, 2 * pi * (4 * u + 4) / 9); });
}

TEST(Effects, ExtrapolationModes) {
  const Values u{-4, -1.3, 0.4, 1.01, 2.5};
  const auto cubic = [](double at) { return Values{at, 2 * at * at - 1, 4 * at * at * at - 3 * at}; };
  const auto beyond = [&](const std::function<double(double)>& reach) {
    return [=](double at) {
      const double edge = std::clamp(at, -1.0, 1.0);
      const Values slope{1, 4 * edge, 12 * edge * edge - 3};
      return generate(3, [&](Index j) { return cubic(edge)[j] + edge * reach(std::fabs(at - edge)) * slope[j]; });
    };
  };
  expect_columns("p(x, deg=3, extrapolate='continue')", u, cubic);
  expect_columns("p(x, deg=3, extrapolate='constant')", u, beyond([](double) { return 0; }));
  expect_columns("p(x, deg=3, extrapolate='linear')", u, beyond([](double d) { return d; }));
  expect_columns("p(x, deg=3)", u, beyond([](double d) { return (1 - std::exp(-2 * d)) / 2; }));
}

TEST(Effects, AContinuedSplineKeepsItsLastPolynomial) {
  const Values x = evenly(40, 0, 2);
  const Data train{{"x", x}, {"y", generate(40, [&](Index i) { return std::pow(x[i], 3); })}};
  const Model model = fit(train, "y ~ s(x, k=4, extrapolate='continue')", with_ap(-30));
  EXPECT_LT(distance(predict(model, Data{{"x", {-1, 3}}}), {-1, 27}), 1e-9);
}

TEST(Effects, ATensorIsTheKroneckerProductOfItsMargins) {
  const std::vector<std::string> margins{"s(x, k=3)",
                                         "f(z, m=1)",
                                         "c(day)",
                                         "l(v)",
                                         "s(v, k=2, deg=4)",
                                         "s(z, k=1)",
                                         "w(x, n_scales=1, n_locations=3)",
                                         "rbf(x, others='z', n_centers=3)",
                                         "n(x, others='v', n_neurons=3, n_hidden_layers=2)",
                                         "t(z, n_trees=2, max_depth=2, split_strategy='quantile')",
                                         "lt(x, max_leaves=3)",
                                         "pid(x, w=3)",
                                         "phys(x, others='z', k=1)",
                                         "phys(v, basis='fourier', n_coeffs=2)"};
  const Data train = sample(1, 60);
  Data test = sample(2, 10);
  test["x"][3] = 9;  // each margin extrapolates in its own way
  const auto design = [&](const std::string& term) { return explain(fit(train, "y ~ " + term), test); };
  Draws draws(3);
  for (int trial = 0; trial < 30; ++trial) {
    std::string listed;
    std::vector<Values> expected(10, Values{1});
    for (int count = 0; count < (trial % 4 == 0 ? 3 : 2); ++count) {
      const std::string& margin = margins[(count == trial / 14 ? trial : draws.below(14)) % std::ssize(margins)];
      listed += margin + ",";
      const Explanation own = design(margin);
      for (Index row = 0; row < 10; ++row) {
        const Values left = expected[row];
        const Values right = columns_of(own, row);
        const Index n = std::ssize(right);
        expected[row] = generate(std::ssize(left) * n, [&](Index i) { return left[i / n] * right[i % n]; });
      }
    }
    const Explanation whole = design("te(" + listed + ")");
    for (Index row = 0; row < 10; ++row) EXPECT_LT(distance(columns_of(whole, row), expected[row]), 1e-11) << listed;
  }
}

TEST(VectorMath, SineAndCosineMatchTheLibrary) {
  for (const double turns : evenly(4001, -2.5, 2.5)) {
    const long double angle = 2 * std::acos(-1.0L) * turns;
    EXPECT_NEAR(sincos_turns(turns).sine, static_cast<double>(std::sin(angle)), 4e-16);
    EXPECT_NEAR(sincos_turns(turns).cosine, static_cast<double>(std::cos(angle)), 4e-16);
  }
}

}  // namespace
}  // namespace tamarack::internal::test
