#include <cmath>
#include <numeric>

#include "engine/columns.hpp"
#include "engine/reference.hpp"

namespace tamarack::internal::test {
namespace {

double rms_difference(const Values& a, const Values& b) {
  const Values squares = generate(std::ssize(a), [&](Index i) { return std::pow(a[i] - b[i], 2); });
  return std::sqrt(std::accumulate(squares.begin(), squares.end(), 0.0) / static_cast<double>(a.size()));
}

/// θᵀPθ for the term's own coefficients.
double roughness(const Explanation& full, const Values& theta) {
  double total = 0;
  for (std::size_t i = 0; i < theta.size(); ++i) {
    for (std::size_t j = 0; j < theta.size(); ++j) total += theta[i] * full.penalty(i + 1, j + 1) * theta[j];
  }
  return total;
}

double value_at(const Explanation& full, Index row, const Values& theta) {
  return std::inner_product(theta.begin(), theta.end(), row_of(full.design, row) + 1, 0.0);
}

class PhysicsBasis : public testing::TestWithParam<std::string> {};

TEST_P(PhysicsBasis, PenalisesTheOperatorInTheInputsOwnUnits) {
  constexpr Index cells = 600;
  constexpr double step = 30.0 / cells;
  const Model model =
      fit(Data{{"x", {10, 40}}, {"y", {0, 1}}}, "y ~ phys(x, D0=0.3, D1=-2, D2=5, " + GetParam() + ")", with_ap(0));
  const Explanation full = explain(model, {{"x", evenly(cells + 2, 10 - step / 2, 40 + step / 2)}});
  const Values theta = Draws(1).uniforms(model.basis.size() - 1, -1, 1);
  double mean_square = 0;
  for (Index i = 1; i <= cells; ++i) {
    const Values f = generate(3, [&](Index j) { return value_at(full, i - 1 + j, theta); });
    mean_square +=
        std::pow(0.3 * f[1] - (f[2] - f[0]) / step + 5 * (f[2] - 2 * f[1] + f[0]) / (step * step), 2) / cells;
  }
  EXPECT_NEAR(roughness(full, theta) / mean_square, 1, 1e-3);
}

TEST_P(PhysicsBasis, PenalisesMixedDerivativesOfTwoInputs) {
  constexpr Index cells = 40;
  constexpr double h = 1e-4;
  const Model model = fit(Data{{"x", {0, 4}}, {"z", {0, 0.5}}, {"y", {0, 1}}},
                          "y ~ phys(x, others='z', D1_1=1, D0_1=-0.5, D0_0=2, " + GetParam() + ")", with_ap(0));
  const Data corners{{"x", generate(4 * cells * cells,
                                    [](Index i) { return (i / 4 % cells + 0.5) * 4 / cells + (i % 2 == 0 ? -h : h); })},
                     {"z", generate(4 * cells * cells, [](Index i) {
                        return (i / 4 / cells % cells + 0.5) * 0.5 / cells + (i % 4 < 2 ? -h : h);
                      })}};
  const Explanation full = explain(model, corners);
  const Values theta = Draws(1).uniforms(model.basis.size() - 1, -1, 1);
  double mean_square = 0;
  for (Index cell = 0; cell < cells * cells; ++cell) {
    const Values f = generate(4, [&](Index j) { return value_at(full, 4 * cell + j, theta); });
    const double result = (f[3] - f[2] - f[1] + f[0]) / (4 * h * h) - 0.5 * (f[3] + f[2] - f[1] - f[0]) / (4 * h) +
                          (f[0] + f[1] + f[2] + f[3]) / 2;
    mean_square += result * result / (cells * cells);
  }
  EXPECT_NEAR(roughness(full, theta) / mean_square, 1, 0.02);
}

TEST_P(PhysicsBasis, IsSolvedExactly) {
  const Data train = sample(1, 200);
  for (const double ap : {-5, -2, 1}) {
    const Model model = fit(train, "y ~ phys(x, D0=4, D2=1, " + GetParam() + ") + l(z)", with_ap(ap));
    EXPECT_LT(distance(predict(model, train), solve_in_quad(model, train, train).predictions), 1e-6) << ap;
  }
}

INSTANTIATE_TEST_SUITE_P(All, PhysicsBasis,
                         testing::Values("k=5", "basis='fourier', n_coeffs=6", "basis='neural', k=5",
                                         "basis='neural', k=4, act='cos'"));

double oscillator(double t) { return std::exp(-0.15 * t) * std::cos(2 * t); }

double oscillator_error(unsigned seed, const std::string& basis) {
  Draws draws(seed);
  const Values t = draws.uniforms(80, 0, 3);
  const Data train{{"t", t}, {"y", generate(80, [&](Index i) { return oscillator(t[i]) + 0.05 * draws.normal(); })}};
  const Model model = fit(train, "y ~ phys(t, " + basis + ", D0=4.0225, D1=0.3, D2=1, ap=2, min=0, max=10)");
  const Values grid = evenly(500, 0, 10);
  return rms_difference(predict(model, Data{{"t", grid}}), generate(500, [&](Index i) { return oscillator(grid[i]); }));
}

TEST(Physics, CarriesADampedOscillatorPastItsData) {
  for (unsigned seed = 0; seed < 10; ++seed) {
    EXPECT_LT(oscillator_error(seed, "k=100"), 0.04);
    EXPECT_LT(oscillator_error(seed, "basis='fourier', n_coeffs=40"), 0.04);
  }
}

TEST(Physics, NumericallyDependentBasesStillFit) {
  const Data train = sample(1, 300);
  for (const std::string basis :
       {"basis='fourier'", "basis='fourier', n_coeffs=60", "basis='neural'", "basis='neural', k=100, act='cos'"}) {
    for (const double ap : {-9, -4, 0, 6}) {
      const Model model = fit(train, "y ~ phys(x, " + basis + ")", with_ap(ap));
      ASSERT_EQ(model.fits.status(0), Status::ok) << basis << " at " << ap;
      // Every basis approximates the same smoothing spline.
      if (ap >= 0) {
        EXPECT_LT(distance(predict(model, train), predict(fit(train, "y ~ phys(x, k=40)", with_ap(ap)), train)), 2e-3)
            << basis << ap;
      }
    }
  }
}

double heat(double x, double t) { return std::exp(-0.05 * pi * pi * t) * std::sin(pi * x); }

TEST(Physics, SolvesTheHeatEquationFromItsBoundary) {
  Draws draws(1);
  Data train{{"x", draws.uniforms(200)}, {"t", draws.uniforms(200)}};
  for (Index i = 0; i < 200; ++i) {
    (i % 2 == 0 ? train["t"][i] : train["x"][i]) = i % 4 == 3 ? 1 : 0;
    train["y"].push_back(heat(train["x"][i], train["t"][i]) + 0.02 * draws.normal());
  }
  const Model model = fit(train, "y ~ phys(x, others='t', D0_1=1, D2_0=-0.05, ap=0)");
  const Data inside{{"x", draws.uniforms(1000)}, {"t", draws.uniforms(1000)}};
  const Values truth = generate(1000, [&](Index i) { return heat(inside.at("x")[i], inside.at("t")[i]); });
  EXPECT_LT(rms_difference(predict(model, inside), truth), 0.015);
}

TEST(Physics, ARigidOperatorOfThreeInputsKeepsItsSolutions) {
  const auto with_solution = [](Data data) {
    data["y"] = generate(std::ssize(data["x"]), [&](Index i) {
      return std::pow(data["x"][i], 2) + data["x"][i] * data["z"][i] + 0.02 * data["v"][i];
    });
    return data;
  };
  const Data test = with_solution(sample(2, 40));
  const Model model = fit(with_solution(sample(1, 300)),
                          "y ~ phys(x, others='z|v', k=2, D0_0_1=100, D2_0_0=-1, D0_2_0=-1)", with_ap(12));
  EXPECT_LT(distance(predict(model, test), test.at("y")), 1e-6);
}

TEST(Physics, AHighOrderRaisesTheDegree) {
  const Values x = evenly(50, 0, 1000);
  const Data data{{"x", x}, {"y", generate(50, [&](Index i) { return std::pow(x[i] / 1000, 3); })}};
  const Model model = fit(data, "y ~ phys(x, k=8, D4=1)", with_ap(30));
  EXPECT_EQ(model.basis.size(), 1 + 8 + 5);
  EXPECT_LT(distance(predict(model, data), data.at("y")), 1e-9);
}

TEST(Physics, EachGroupHasItsOwnUnits) {
  Data data = sample(1, 300, 2);
  for (Index row = 0; row < 300; ++row) data["x"][row] *= data["g"][row] == 1 ? 5 : 1;
  const Model both = fit(data, "y ~ phys(x, D0=1, D2=1)", grouped(0));
  const Data second = rows_where(data, [&](Index row) { return data["g"][row] == 1; });
  EXPECT_LT(distance(predict(both, second), predict(fit(second, "y ~ phys(x, D0=1, D2=1)", with_ap(0)), second)), 1e-9);
}

TEST(Physics, APenaltyThatOverflowsFailsOnlyItsGroup) {
  Data data = sample(1, 300, 2);
  for (Index row = 0; row < 300; ++row) data["x"][row] *= data["g"][row] == 1 ? 1e-200 : 1;
  const Model model = fit(data, "y ~ phys(x, others='z', k=2)", grouped(0));
  EXPECT_EQ(model.fits.status(0), Status::ok);
  EXPECT_TRUE(has_failed(model.fits.status(1)));
}

TEST(Physics, MistakesNameTheirCause) {
  EXPECT_THAT([] { Formula::parse("y ~ phys(x, others='t', D2=1)"); }, fails_with("as in D2_0"));
  EXPECT_THAT([] { Formula::parse("y ~ phys(x, d2=1)"); }, fails_with("did you mean 'D2'"));
  EXPECT_THAT([] { Formula::parse("y ~ phys(x, others='a|b|c')"); }, fails_with("at most 3 inputs"));
  EXPECT_THAT([] { Formula::parse("y ~ phys(x, others='t', min='0|1|2')"); },
              fails_with("each of the term's 2 inputs"));
  EXPECT_THAT([] { Formula::parse("y ~ phys(x, others='t|z', k=1000000)"); }, fails_with("too large"));
}

}  // namespace
}  // namespace tamarack::internal::test
