// Seeded properties of random models on random ragged tables.
#include <cmath>

#include "engine/fixtures.hpp"

namespace tamarack::internal::test {
namespace {

std::string join_terms(const std::vector<std::string>& terms) {
  std::string formula = "y ~ 1";
  for (const std::string& term : terms) formula += " + " + term;
  return formula;
}

class Invariance : public testing::TestWithParam<unsigned> {
 protected:
  Invariance() {
    const std::vector<std::string> pool{"l(x)",
                                        "l(v)",
                                        "s(x, k=7)",
                                        "s(z, k=5, deg=2, p=1)",
                                        "s(v, k=3, extrapolate='saturation')",
                                        "f(hour, m=3, cyclic=True)",
                                        "f(z, m=2)",
                                        "p(x, deg=4)",
                                        "c(day)",
                                        "c(hour, topo='ordinal')",
                                        "c(day, topo='fourier')",
                                        "te(s(x, k=2), s(z, k=2))",
                                        "te(l(z), c(day))",
                                        "w(x, n_scales=2, n_locations=5)",
                                        "rbf(x, others='z', n_centers=9)",
                                        "rbf(v, n_centers=5, nu=0.8)",
                                        "n(x, others='v', n_neurons=45, act='tanh')",
                                        "n(z, n_neurons=8, n_hidden_layers=2)",
                                        "t(x, others='z', n_trees=4, max_depth=3)",
                                        "t(v, n_trees=3, max_leaves=5, split_strategy='quantile', sp_alpha=0.5)",
                                        "lt(x, slope='z', max_depth=2)",
                                        "phys(x, k=6, D0=4, D2=1)"};
    for (const Index pick : draws.permutation(std::ssize(pool))) terms.push_back(pool[pick]);
    terms.resize(2 + draws.below(4));
    // Three groups have two, three and four rows: too few to fix even the unpenalised directions.
    Data tiny = sample(GetParam() + 100, 9);
    tiny["g"] = {4, 4, 5, 5, 5, 6, 6, 6, 6};
    train = append(sample(GetParam(), 600, 4), tiny);
    options = weighted(grouped(static_cast<double>(draws.below(10)) - 6));
    options.rules = 1;  // so that rows far outside the tiny groups' ranges are compared too

    model = fit(train, join_terms(terms), options);
    expected = predict(model, test);
  }

  void expect_same(const Values& predictions, double tolerance = 1e-7) const {
    ASSERT_TRUE(std::isfinite(deviation(expected))) << join_terms(terms);
    EXPECT_LT(distance(predictions, expected), tolerance) << join_terms(terms);
  }

  [[nodiscard]] Values refit(const Data& data) const { return predict(fit(data, join_terms(terms), options), test); }

  Draws draws{GetParam()};
  std::vector<std::string> terms;
  Data train;
  Data test = sample(GetParam() + 200, 150, 7);
  FitOptions options;
  Model model;
  Values expected;
};

TEST_P(Invariance, ToRowOrder) { expect_same(refit(take_rows(train, draws.permutation(609)))); }

TEST_P(Invariance, ToTermOrder) {
  std::ranges::reverse(terms);
  expect_same(refit(train));
}

TEST_P(Invariance, ToAnOffsetInTheTarget) {
  // Rounded first, so that adding 1e9 changes no difference between targets.
  for (double& y : train["y"]) y = (y + 1e9) - 1e9;
  expected = refit(train);
  for (double& y : train["y"]) y += 1e9;
  Values shifted = refit(train);
  for (double& y : shifted) y -= 1e9;
  expect_same(shifted, 1e-6);
}

TEST_P(Invariance, ToTheScaleOfTheTarget) {
  for (double& y : train["y"]) y *= 1e-180;
  Values scaled = refit(train);
  for (double& y : scaled) y *= 1e180;
  expect_same(scaled);
}

TEST_P(Invariance, ToOtherGroupsTargets) {
  for (std::size_t row = 0; row < train["y"].size(); ++row) train["y"][row] *= train["g"][row] == 1 ? 1 : -1e6;
  test = rows_where(test, [&](Index row) { return test["g"][row] == 1; });
  expected = predict(model, test);
  expect_same(refit(train));
}

TEST_P(Invariance, ToUnusableRows) {
  Data junk = sample(GetParam() + 300, 60, 7);
  for (Index row = 0; row < 60; ++row) {
    for (const char* input : {"x", "z", "v", "hour", "day", "t"}) junk[input][row] += 1e4;
    junk[row % 3 == 0 ? "y" : "w"][row] = row % 3 == 1 ? 0 : missing;
  }
  expect_same(refit(append(train, junk)));
}

TEST_P(Invariance, OfARowToTheRowsPredictedWithIt) {
  for (Index row = 0; row < 150; row += 13) EXPECT_EQ(predict(model, take_rows(test, {row}))[0], expected[row]);
  const auto in_group = [&](Index row) { return test["g"][row] == 2; };
  EXPECT_EQ(predict(model, rows_where(test, in_group)), rows_where({{"p", expected}}, in_group)["p"]);
}

TEST_P(Invariance, TermsAreCentredAndSumToThePrediction) {
  const Table parts = predict_terms(model, train);
  Values sum = values_of(parts["intercept"]);
  for (const Term& term : model.basis.formula().terms) {
    const Values contribution = values_of(parts["term:" + term.label]);
    Values moments(7);
    for (std::size_t row = 0; row < sum.size(); ++row) {
      sum[row] += contribution[row];
      moments[static_cast<std::size_t>(train["g"][row])] += train["w"][row] * contribution[row];
    }
    EXPECT_LT(distance(moments, Values(7)), 1e-9) << term.label;
  }
  EXPECT_LT(distance(sum, values_of(parts["prediction"])), 1e-11);
}

TEST_P(Invariance, DesignTimesCoefficientsIsThePrediction) {
  const Explanation full = explain(model, test, 3);
  const Values product = generate(static_cast<Index>(full.design.extent(0)), [&](Index row) {
    return std::inner_product(full.coefficients.begin(), full.coefficients.end(), row_of(full.design, row), 0.0);
  });
  EXPECT_LT(distance(product, rows_where({{"p", expected}}, [&](Index row) { return test["g"][row] == 3; })["p"]),
            1e-11);
}

INSTANTIATE_TEST_SUITE_P(Seeds, Invariance, testing::Range(0U, 32U));

}  // namespace
}  // namespace tamarack::internal::test
