#include "forecast/distributions.hpp"

#include <cmath>

#include <boost/math/distributions/students_t.hpp>
#include <boost/math/special_functions/beta.hpp>
#include <boost/math/special_functions/gamma.hpp>
#include <boost/math/tools/toms748_solve.hpp>

#include "core/worker.hpp"

namespace tamarack::internal {
namespace {

namespace policies = boost::math::policies;
using InDoubles = policies::policy<policies::promote_double<false>, policies::domain_error<policies::ignore_error>,
                                   policies::overflow_error<policies::ignore_error>,
                                   policies::evaluation_error<policies::ignore_error>>;

/// From this variance on, a guess from three moments is well within one count, and the exact sums take long.
constexpr double wide_counts = 1e6;

/// Of the gamma distribution that is shifted to have these three cumulants.
double quantile_by_moments(double mean, double variance, double third, double level) {
  const double reach = 2 * variance * (variance / third);
  return mean + reach * (gamma_quantile(variance / reach / reach, level) - 1);
}

/// The least whole number, from 0 to `most`, at which `cumulative` reaches the level.
template <class Cumulative>
double settle(double guess, double most, double level, const Cumulative& cumulative) {
  double count = clamped(std::round(guess), 0.0, most);
  while (count > 0 && cumulative(count - 1) >= level) --count;
  while (count < most && cumulative(count) < level) ++count;
  return count;
}

}  // namespace

double normal_quantile(double level) { return -std::sqrt(2.0) * boost::math::erfc_inv(2 * level, InDoubles()); }

double student_tails(double freedom, double t) {
  return 2 * cdf(complement(boost::math::students_t_distribution<double, InDoubles>(freedom), std::fabs(t)));
}

double student_quantile(double freedom, double level) {
  return quantile(boost::math::students_t_distribution<double, InDoubles>(freedom), level);
}

double gamma_quantile(double variance, double level) {
  if (variance > 1e-6) return boost::math::gamma_p_inv(1 / variance, level, InDoubles()) * variance;
  return std::pow(1 - variance / 9 + normal_quantile(level) * std::sqrt(variance) / 3, 3);  // Wilson and Hilferty's
}

double count_quantile(double mean, double alpha, double level) {
  constexpr double most_summed = 200;
  alpha = std::max(alpha, 1e-9 / std::max(mean, 1.0));
  const double odds = alpha * mean;
  double chance = std::exp(-std::log1p(odds) / alpha);
  if (chance >= level) return 0;
  if (mean <= most_summed && odds <= 10 * most_summed) {
    double count = 0;
    for (double total = chance; total < level && (count < mean || chance > 1e-18); total += chance) {
      chance *= (mean + odds * count) / ((1 + odds) * (count + 1));
      ++count;
    }
    return count;
  }
  const double variance = mean * (1 + odds);
  const double guess = quantile_by_moments(mean, variance, variance * (1 + 2 * odds), level);
  if (variance > wide_counts) return std::max(0.0, std::round(guess));
  return settle(guess, infinity, level, [&](double count) {
    return boost::math::ibetac(count + 1, 1 / alpha, odds / (1 + odds), InDoubles());
  });
}

double binomial_quantile(double trials, double chance, double level) {
  if (trials == 1) return level > 1 - chance ? 1 : 0;
  const double variance = trials * chance * (1 - chance);
  const double z = normal_quantile(level);
  const double guess = trials * chance + z * std::sqrt(variance) + (1 - 2 * chance) * (z * z - 1) / 6;
  if (variance > wide_counts) return std::round(guess);
  return settle(guess, trials, level,
                [&](double count) { return boost::math::ibetac(count + 1, trials - count, chance, InDoubles()); });
}

// It is the sum of a Poisson number of gamma amounts.
double tweedie_quantile(double mean, double dispersion, double power, double level) {
  constexpr double many_events = 400;
  const double events = std::pow(mean, 2 - power) / (dispersion * (2 - power));
  if (std::exp(-events) >= level) return 0;
  const double variance = 1 / (events * (2 - power));  // of y / mean, as is all below
  const double guess = quantile_by_moments(1, variance, power * variance * variance, level);
  if (events > many_events) return mean * std::max(0.0, guess);
  const double shape = (2 - power) / (power - 1);
  const auto excess = [&](double y) {
    double chance = std::exp(-events);
    double total = chance;
    for (int count = 1; count < events || chance > 1e-12; ++count) {
      chance *= events / count;
      if (chance > 1e-14) total += chance * boost::math::gamma_p(count * shape, y * events * shape, InDoubles());
    }
    return total - level;
  };
  std::uintmax_t evaluations = 200;
  const auto [low, high] = boost::math::tools::bracket_and_solve_root(excess, std::max(guess, 0.01), 1.5, true,
                                                                      boost::math::tools::eps_tolerance<double>(30),
                                                                      evaluations, InDoubles());
  return mean * (low + high) / 2;
}

}  // namespace tamarack::internal
