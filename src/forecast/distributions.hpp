// Quantiles of the distributions that new rows have. Each takes a level between 0 and 1.
#pragma once

namespace tamarack::internal {

double normal_quantile(double level);
double student_quantile(double freedom, double level);

/// The chance that Student's t is further from 0 than this.
double student_tails(double freedom, double t);

/// With the mean 1 and this variance.
double gamma_quantile(double variance, double level);

/// Of a negative binomial with the variance mean + alpha·mean², which for an alpha of 0 is Poisson's.
double count_quantile(double mean, double alpha, double level);

/// Of the number of successes.
double binomial_quantile(double trials, double chance, double level);

/// With the variance dispersion·meanᵖ.
double tweedie_quantile(double mean, double dispersion, double power, double level);

}  // namespace tamarack::internal
