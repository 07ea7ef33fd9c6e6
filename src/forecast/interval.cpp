#include <cmath>

#include <boost/math/distributions/students_t.hpp>
#include <tamarack/error.hpp>

#include "core/text.hpp"
#include "forecast/block_predictor.hpp"

namespace tamarack::internal {

void check_interval(const Model& model, double coverage) {
  if (!(coverage > 0 && coverage < 1)) {
    throw UsageError("--interval takes a share between 0 and 1, such as 0.95, not " + format_number(coverage));
  }
  if (!model.options.covariance) throw UsageError("--interval needs a model that was fitted with --covariance");
}

HostArray<double> interval_reaches(const Model& model, double coverage) {
  using InDoubles = boost::math::policies::policy<boost::math::policies::promote_double<false>>;
  const auto& fits = model.fits;
  auto reaches = allocate<HostArray<double>>("interval_reaches", fits.rows.size());
  for_host_items("student_quantiles", static_cast<Index>(reaches.size()), [&](Index group) {
    const double freedom = static_cast<double>(fits.rows(group)) - fits.edf(group);
    reaches(group) = missing;
    if (!std::isfinite(fits.sigma(group)) || !(freedom > 0.5 && freedom < infinity)) return;
    const boost::math::students_t_distribution<double, InDoubles> student(freedom);
    reaches(group) = quantile(complement(student, (1 - coverage) / 2));
  });
  return reaches;
}

}  // namespace tamarack::internal
