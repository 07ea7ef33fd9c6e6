#include <random>

#include <gtest/gtest.h>

#include "adapt/kalman_bank.hpp"

namespace tamarack::internal {
namespace {

/// As a textbook writes it, with whole matrices.
struct TextbookFilter {
  static constexpr int size = 4;
  using Vector = std::array<double, size>;

  void step(const Vector& z, double r, double noise, double level_variance, double slope_variance) {
    for (int i = 0; i < size; ++i) covariance[i][i] += i == 0 ? level_variance : slope_variance;
    Vector gain{};
    for (int i = 0; i < size; ++i) gain[i] = std::inner_product(z.begin(), z.end(), covariance[i].begin(), 0.0);
    const double variance = std::inner_product(z.begin(), z.end(), gain.begin(), noise);
    const double error = r - forecast(z);
    const auto before = covariance;
    for (int i = 0; i < size; ++i) {
      state[i] += gain[i] / variance * error;
      for (int j = 0; j < size; ++j) {
        for (int k = 0; k < size; ++k) covariance[i][j] -= gain[i] / variance * z[k] * before[k][j];
      }
    }
  }

  [[nodiscard]] double forecast(const Vector& z) const {
    return std::inner_product(z.begin(), z.end(), state.begin(), 0.0);
  }

  Vector state{};
  std::array<Vector, size> covariance{{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}, {0, 0, 0, 1}}};
};

TEST(KalmanBank, EachFilterIsTheTextbookOne) {
  constexpr int size = TextbookFilter::size;
  std::mt19937_64 engine(3);
  std::normal_distribution normal;
  std::vector<double> values(KalmanBank::size(size));
  std::vector<double> room(KalmanBank::size(size));
  const KalmanBank bank{values.data(), size};
  bank.start();
  std::array<TextbookFilter, KalmanBank::filters> plain;
  for (int row = 0; row < 500; ++row) {
    const TextbookFilter::Vector z{1, normal(engine), normal(engine), row < 300 ? 0 : normal(engine)};
    const double r = 0.01 * row * z[1] - z[2] + normal(engine);
    const double precision = std::exp(normal(engine));
    const double steps = row % 50 == 49 ? 7 : 1;
    std::array<double, KalmanBank::filters> forecasts{};
    bank.forecast(z.data(), forecasts.data());
    ASSERT_EQ(forecasts[0], 0);
    for (int k = 1; k < KalmanBank::filters; ++k) {
      ASSERT_NEAR(forecasts[k], plain[k].forecast(z), 1e-9) << "filter " << k << ", row " << row;
      plain[k].step(z, r, 1 / precision, steps * KalmanBank::step_variance(0, k),
                    steps * KalmanBank::step_variance(1, k));
    }
    bank.walk(steps);
    bank.observe(z.data(), r, precision, infinity, room.data());
  }
}

}  // namespace
}  // namespace tamarack::internal
