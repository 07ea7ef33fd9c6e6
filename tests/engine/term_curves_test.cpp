#include "explain/term_curves.hpp"

#include <cmath>

#include "engine/fixtures.hpp"

namespace tamarack::internal::test {
namespace {

TEST(TermCurves, ALineHasTheTextbookBand) {
  const Data data = sample(1, 22);
  FitOptions options = with_ap(-30);
  options.covariance = true;
  const Model model = fit(data, "y ~ l(x)", options);
  const TermCurve curve = TermTracer(ExecutionSpace(), model).trace(0);
  const Values& x = data.at("x");
  const double mean = std::accumulate(x.begin(), x.end(), 0.0) / 22;
  double squares = 0;
  double products = 0;
  for (Index row = 0; row < 22; ++row) {
    squares += (x[row] - mean) * (x[row] - mean);
    products += (x[row] - mean) * data.at("y")[row];
  }
  constexpr double student_20 = 2.085963447265837;
  const Values& at = curve.dimensions[0].values;
  EXPECT_EQ(at.back(), std::ranges::max(x));
  EXPECT_LT(
      distance(curve.values, generate(std::ssize(at), [&](Index i) { return (at[i] - mean) * products / squares; })),
      1e-9);
  const auto margin = [&](Index i) {
    return student_20 * model.fits.sigma(0) * std::fabs(at[i] - mean) / std::sqrt(squares);
  };
  EXPECT_LT(distance(curve.margins, generate(std::ssize(at), margin)), 1e-9);
}

TEST(TermCurves, ASurfaceIsTheTermsContribution) {
  const Model model = fit(sample(1, 300), "y ~ l(v) + te(s(x, k=3), c(day))");
  const TermCurve curve = TermTracer(ExecutionSpace(), model).trace(1);
  const Values& x = curve.dimensions[0].values;
  const Index rows = std::ssize(curve.values);
  const Data grid{
      {"v", Values(rows)},
      {"x", generate(rows, [&](Index i) { return x[i % x.size()]; })},
      {"day", generate(rows, [&](Index i) { return std::stod(curve.dimensions[1].levels[i / x.size()]); })}};
  EXPECT_LT(distance(curve.values, values_of(predict_terms(model, grid)["term:te(s(x),c(day))"])), 1e-12);
}

}  // namespace
}  // namespace tamarack::internal::test
