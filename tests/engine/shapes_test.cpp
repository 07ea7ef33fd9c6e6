#include "engine/fixtures.hpp"

namespace tamarack::internal::test {
namespace {

/// Φᵀ(Φθ - y) + T·P·θ
Values gradient_of(const Explanation& full, const Values& y) {
  const Values& theta = full.coefficients;
  Values gradient(theta.size());
  for (std::size_t row = 0; row < y.size(); ++row) {
    double error = -y[row];
    for (std::size_t i = 0; i < theta.size(); ++i) error += full.design(row, i) * theta[i];
    for (std::size_t i = 0; i < theta.size(); ++i) gradient[i] += full.design(row, i) * error;
  }
  for (std::size_t i = 0; i < theta.size() * theta.size(); ++i)
    gradient[i / theta.size()] += static_cast<double>(y.size()) * full.penalty.data()[i] * theta[i % theta.size()];
  return gradient;
}

/// The conditions of Karush, Kuhn and Tucker. A step's multiplier is the gradient's sum over the coefficients after it.
TEST(Shapes, AnIncreasingFitIsOptimal) {
  FitOptions options = with_ap(-5);
  options.covariance = true;
  // The second has a free line in x twice over.
  for (const std::string others : {"s(z, period=1, k=8)", "s(x, k=1)"}) {
    Data train = sample(3, 150);
    for (std::size_t row = 0; row < train["y"].size(); ++row) train["y"][row] += std::sin(7 * train["x"][row]);
    const Model model = fit(train, "y ~ s(x, k=20, shape='increasing') + " + others, options);
    const Explanation full = explain(model, train);
    const Values gradient = gradient_of(full, train["y"]);
    const Span own = model.basis.columns(0);
    for (std::size_t i = own.end; i < gradient.size(); ++i) EXPECT_NEAR(gradient[i], 0, 1e-6) << others;
    double multiplier = 0;
    int active = 0;
    for (Index i = own.end - 1; i > own.begin; --i) {
      multiplier += gradient[i];
      const double step = full.coefficients[i] - full.coefficients[i - 1];
      EXPECT_NEAR(std::min(multiplier, step), 0, 1e-6) << others;
      active += step < 1e-9 ? 1 : 0;
    }
    EXPECT_NEAR(multiplier + gradient[own.begin], 0, 1e-6) << others;
    EXPECT_GT(active, 0) << others;
  }
}

}  // namespace
}  // namespace tamarack::internal::test
