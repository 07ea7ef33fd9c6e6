// Fits against a quadruple-precision solve, where the Gram matrix alone would lose digits.
#include <cmath>

#include "engine/reference.hpp"

namespace tamarack::internal::test {
namespace {

/// Also on new rows, which see the directions that the training rows hide.
Model expect_exact(const Data& train, const Data& test, const std::string& formula, const FitOptions& options) {
  SCOPED_TRACE(formula + " at ap=" + std::to_string(options.ap.value_or(0)));
  Model model = fit(train, formula, options);
  EXPECT_EQ(model.fits.status(0), Status::ok);
  if (model.fits.status(0) != Status::ok) return model;
  const Data both = append(test, train);
  const Reference reference = solve_in_quad(model, train, both);
  EXPECT_LT(distance(predict(model, both), reference.predictions), 1e-6 * deviation(train.at("y")));
  return model;
}

TEST(Exactness, HoldsFromFaintToRigidPenalties) {
  const Data train = sample(1, 300);
  const Data test = sample(2, 40);
  for (const std::string formula : {"y ~ s(x, k=20) + s(z, deg=2, p=1) + c(day)", "y ~ l(x) + s(x) + s(z) + l(v)",
                                    "y ~ s(x, k=4) + te(s(x, k=3), s(z, k=2)) + f(hour, m=4, cyclic=True)",
                                    "y ~ te(c(day, topo='ordinal', p_order=2), s(x, k=2, deg=1)) + p(z, deg=6)",
                                    "y ~ te(s(x, k=2, deg=1), f(z, m=1), c(day)) + s(v, k=7, deg=5, p=3)"}) {
    for (const double ap : {-9, -5, 0, 4, 8}) expect_exact(train, test, formula, weighted(with_ap(ap)));
  }
}

TEST(Exactness, ReportsEdfSigmaAndGcv) {
  const Data train = sample(3, 400);
  for (const double ap : {-9, -3, 2}) {
    const Model model = fit(train, "y ~ s(x) + l(x) + te(s(x, k=3), s(z, k=3)) + c(day)", weighted(with_ap(ap)));
    const Reference reference = solve_in_quad(model, train, train);
    // Where terms overlap, the Gram matrix's rounding reaches the edf divided by λ.
    const double edf = model.fits.edf(0);
    EXPECT_NEAR(edf, reference.edf, 1e-8 + 1e-13 * std::pow(10.0, -ap));
    EXPECT_NEAR(model.fits.sigma(0), std::sqrt(reference.rss / (400 - edf)), 1e-10);
    EXPECT_NEAR(model.fits.gcv(0), 400 * reference.rss / std::pow(400 - 1.4 * edf, 2), 1e-10);
  }
}

TEST(Exactness, HoldsBetweenFewDistinctValues) {
  Data train = sample(4, 3000);
  for (double& x : train["x"]) x = std::round(x * 4 / 3) * 0.75;
  for (const char* formula : {"y ~ s(x, k=20)", "y ~ s(x, k=60) + s(z)", "y ~ f(x, m=8) + p(x, deg=9)"}) {
    for (const double ap : {-9, -7, -4}) expect_exact(train, sample(5, 50), formula, with_ap(ap));
  }
}

TEST(Exactness, HoldsAcrossTheGapToAnOutlier) {
  Data train = sample(6, 500);
  train["x"][17] = 200;
  Data test = sample(7, 50);
  test["x"] = evenly(50, 0, 200);
  expect_exact(train, test, "y ~ s(x, k=100, min=-2)", with_ap(-6));

  // Here the curve swings to hundreds of sd(y) in the gap, and double precision fixes it only relative to that swing.
  const Model model = expect_exact(train, train, "y ~ s(x, k=100, min=-2)", with_ap(-9));
  const Values swing = solve_in_quad(model, train, test).predictions;
  EXPECT_LT(distance(predict(model, test), swing), 1e-6 * deviation(swing));
}

TEST(Exactness, HoldsWithMoreCoefficientsThanRows) {
  for (const double ap : {-9, -2}) {
    expect_exact(sample(8, 9), sample(9, 30), "y ~ s(x, k=15) + s(z) + f(v, m=6)", with_ap(ap));
  }
}

TEST(Exactness, HoldsForNestedCategories) {
  const auto with_weekend = [](Data data) {
    data["weekend"] = generate(std::ssize(data["day"]), [&](Index i) { return data["day"][i] > 4; });
    return data;
  };
  Data test = with_weekend(sample(11, 40));
  std::ranges::reverse(test["weekend"]);  // combinations that training never has
  expect_exact(with_weekend(sample(10, 2000)), test, "y ~ c(day) + c(weekend) + l(x)", with_ap(-9));
}

TEST(Exactness, HoldsForNearlyCollinearInputs) {
  for (const double noise : {1e-3, 1e-5, 1e-6, 1e-7}) {
    Data train = sample(12, 400);
    Draws draws(13);
    for (Index i = 0; i < 400; ++i) train["z"][i] = 2 * train["x"][i] + noise * draws.normal();
    SCOPED_TRACE(noise);
    const Model model = fit(train, "y ~ s(x, k=5) + s(z, k=4)", with_ap(-2));
    ASSERT_EQ(model.fits.status(0), Status::ok);
    // At the optimum, the residuals are orthogonal to the unpenalised z - 2x.
    const Values fitted = predict(model, train);
    double overlap = 0;
    for (Index i = 0; i < 400; ++i)
      overlap += (train["y"][i] - fitted[i]) * (train["z"][i] - 2 * train["x"][i]) / noise;
    EXPECT_LT(std::fabs(overlap) / 400, 1e-6);
  }
}

TEST(Exactness, HoldsWhenOneRowIsPinnedByItsWeight) {
  Data train = sample(14, 300);
  for (const double weight : {1e6, 1e10}) {
    train["w"][5] = weight;
    expect_exact(train, sample(15, 30), "y ~ s(x) + s(z) + l(v)", weighted(with_ap(-3)));
  }
}

TEST(Exactness, IsNeverOkWhenWrong) {
  Data train = sample(16, 200);
  for (const double weight : {1e14, 1e17, 1e22}) {
    train["w"][5] = weight;
    const Model model = fit(train, "y ~ s(x) + l(z)", weighted(with_ap(-3)));
    if (has_failed(model.fits.status(0))) {
      EXPECT_TRUE(std::isnan(predict(model, train)[0]));
    } else {
      // Past 1e12 the pinned row is met, and more weight changes nothing.
      Data pinned = train;
      pinned["w"][5] = 1e12;
      EXPECT_LT(distance(predict(model, train), solve_in_quad(model, pinned, train).predictions), 1e-6) << weight;
    }
  }
}

TEST(Exactness, HoldsForSystemsThatGoToLapack) {
  expect_exact(sample(17, 500), sample(18, 30), "y ~ te(s(x, k=6), s(z, k=5)) + f(v, m=21)", weighted(with_ap(-5)));
}

TEST(Exactness, HoldsForALongGroupSplitByRows) {
  expect_exact(sample(19, 30'000), sample(20, 30), "y ~ s(x, k=6) + c(day) + l(z)", with_ap(-9));
}

TEST(Exactness, JitterIsARidgeOnAllButTheIntercept) {
  FitOptions options = with_ap(-3);
  options.jitter = 0.05;
  const Data train = sample(21, 200);
  const Model model = expect_exact(train, sample(22, 20), "y ~ s(x) + l(z)", options);
  EXPECT_EQ(explain(model, train).penalty(0, 0), 0);
  EXPECT_DOUBLE_EQ(explain(model, train).penalty(14, 14), 0.05 + 1e-3);
}

TEST(Exactness, AVanishingPenaltyGivesLeastSquares) {
  // A quintic plus residuals that are orthogonal to it: a sixth difference, which annihilates every quintic.
  const Values x = evenly(21, 0, 20);
  const Values quintic =
      generate(21, [&](Index i) { return 1 + x[i] * (1 + x[i] * (1 + x[i] * (1 + x[i] * (1 + x[i])))); });
  const Values difference{1, -6, 15, -20, 15, -6, 1};
  const Data data{{"x", x}, {"y", generate(21, [&](Index i) { return quintic[i] + 1000 * difference[i % 7]; })}};
  const Model model = fit(data, "y ~ p(x, deg=5)", with_ap(-30));
  EXPECT_LT(distance(predict(model, data), quintic), 1e-7);
  EXPECT_NEAR(model.fits.sigma(0) / (1000 * std::sqrt(3 * 924.0 / 15)), 1, 1e-11);
}

TEST(Exactness, AVanishingPenaltyStillFitsSingularSystems) {
  Data train = sample(23, 400);
  for (double& x : train["x"]) x = std::round(x);
  const Values means = predict(fit(train, "y ~ c(x) + c(day)", with_ap(-9)), train);
  for (const double ap : {-10, -12, -14, -16, -30}) {
    const Model model = fit(train, "y ~ s(x, k=20) + l(x) + c(day) + c(x)", with_ap(ap));
    EXPECT_LT(distance(predict(model, train), means), 1e-6) << ap;
  }
}

}  // namespace
}  // namespace tamarack::internal::test
