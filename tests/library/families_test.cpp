// The families through the libraries. The program's tests hold their numbers to mgcv's.
#include <numeric>

#include "library/samples.hpp"

namespace tamarack::test {
namespace {

Sample counts_sample() {
  Sample sample(300);
  for (std::size_t row = 0; row < sample.y.size(); ++row) {
    sample.x[row] = static_cast<double>(row % 50) / 10;
    sample.y[row] = std::floor(std::exp(std::sin(sample.x[row]) + sample.z[row]) * 3 * sample.w[row]);
  }
  return sample;
}

TEST(Families, APoissonFitHasTheTotalOfItsCounts) {
  const Sample sample = counts_sample();
  FitOptions options{.covariance = true};
  options.family = "poisson";
  const Model model = fit(ExecutionSpace(), sample.table(), Formula("y ~ s(x) + offset(z)"), options);
  const Predictions found = model.predict(ExecutionSpace(), sample.table(), {true, 0.8, {0.1, 0.5}});
  const Values means = values_of(found.prediction);
  EXPECT_NEAR(std::reduce(means.begin(), means.end()), std::reduce(sample.y.begin(), sample.y.end()), 1e-4);
  EXPECT_THAT(values_of(found.quantiles.at(0)), is_near(values_of(found.lower), 0));
  EXPECT_NEAR(found.quantiles.at(1)(5), means[5], 1);
  EXPECT_NEAR(found.intercept(5) + found.terms[0](5) + found.offset(5), found.link(5), 1e-12);
  const std::array<double, 2> row{sample.x[5], sample.z[5]};
  EXPECT_NEAR(model.predict_row(0, row.data(), 2), means[5], 1e-12);
}

TEST(Families, AQuantileHasItsShareOfRowsBelow) {
  const Sample sample = counts_sample();
  FitOptions options;
  options.family = "quantile(0.8)";
  const Values found = predicted(fit(ExecutionSpace(), sample.table(), Formula("w ~ l(x)"), options), sample.table());
  EXPECT_NEAR(std::transform_reduce(found.begin(), found.end(), sample.w.begin(), 0.0, std::plus(), std::greater()),
              240, 6);
}

TEST(Families, AScaleFollowsTheSpread) {
  Sample sample = counts_sample();
  for (std::size_t row = 0; row < sample.y.size(); ++row) sample.y[row] = (sample.w[row] - 1) * std::exp(sample.x[row]);
  FitOptions options{.ap = -9, .covariance = true};
  options.scale = "~ l(x)";
  const Model model = fit(ExecutionSpace(), sample.table(), Formula("y ~ l(z)"), options);
  const Column sigma = model.predict(ExecutionSpace(), sample.table(), {.interval = 0.9}).sigma;
  for (const int row : {0, 49}) EXPECT_NEAR(sigma(row) / std::exp(sample.x[row]), std::sqrt(1.0 / 12), 0.04);
}

TEST(Families, AnAccumulatorRefusesASecondPassByName) {
  FitOptions options;
  options.family = "poisson";
  EXPECT_THAT([&] { return Accumulator(Formula(streamable), options); }, fails_with<UsageError>("the family poisson"));
  EXPECT_THAT([] { return Accumulator(Formula("log(y) ~ 1")); }, fails_with<UsageError>("log()"));
}

TEST(Families, AnAccumulatorTakesAnOffset) {
  const Sample sample = counts_sample();
  const Formula formula("y ~ s(x, min=0, max=5, ap=-4) + offset(z)");
  Accumulator accumulator(formula);
  accumulator.add(ExecutionSpace(), sample.table(0, 100));
  accumulator.add(ExecutionSpace(), sample.table(100, 300));
  EXPECT_THAT(predicted(accumulator.solve(ExecutionSpace()), sample.table()),
              is_near(predicted(fit(ExecutionSpace(), sample.table(), formula), sample.table()), 1e-9));
}

}  // namespace
}  // namespace tamarack::test
