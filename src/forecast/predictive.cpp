// A new row varies as its family says, and also as its prediction does. The second is folded into the family's own
// dispersion, so that counts stay whole and amounts stay positive.
#include "forecast/predictive.hpp"

#include <cmath>

#include <tamarack/error.hpp>

#include "core/text.hpp"
#include "families/response.hpp"
#include "forecast/distributions.hpp"

namespace tamarack::internal {
namespace {

/// NaN where T - edf < 1.
double reach_of(const Model& model, Index group, double level) {
  const double freedom = model.noise_freedom(group);
  return std::isfinite(model.fits.sigma(group)) && freedom > 0.5 && freedom < infinity
             ? student_quantile(freedom, level)
             : missing;
}

struct NewRow {
  double linear;
  double se;  ///< of that
  double weight;
  double sigma;  ///< of a Gaussian row of weight 1
};

/// The distribution of one group's new rows.
class Predictive {
 public:
  Predictive(const Model& model, Index group, const std::vector<double>& levels)
      : response(model.basis.formula().family, model.fits.smearing(group), model.fits.target_ranges(group, 0)),
        family_(model.basis.formula().family),
        distribution_(family_.traits().distribution),
        dispersion_(model.fits.dispersion(group)),
        levels_(levels) {
    for (const double level : levels) {
      if (distribution_ == Distribution::gaussian) reaches_.push_back(reach_of(model, group, level));
      if (distribution_ == Distribution::normal) reaches_.push_back(normal_quantile(level));
      if (distribution_ == Distribution::student) reaches_.push_back(student_quantile(family_.parameter, level));
    }
  }

  [[nodiscard]] double quantile(const NewRow& row, std::size_t which) const {
    if (!reaches_.empty()) {
      const double noise = distribution_ == Distribution::gaussian ? row.sigma / std::sqrt(row.weight) : dispersion_;
      return response.bound(row.linear + (reaches_[which] == 0 ? 0 : reaches_[which] * std::hypot(row.se, noise)));
    }
    const double level = levels_[which];
    const double mean = response.mean(row.linear);
    const double doubt = row.se * row.se;
    if (std::isnan(mean + doubt)) return missing;
    if (distribution_ == Distribution::shares) return share_quantile(row, mean, level);
    const bool is_count = distribution_ == Distribution::counts;
    const double own = is_count ? std::fmax(dispersion_, 0) : dispersion_ / row.weight;
    if (std::isnan(own)) return missing;
    if (mean + doubt + own == infinity) return level <= 0.5 ? 0 : infinity;
    if (is_count) return count_quantile(mean, own + doubt * (1 + own), level);
    if (distribution_ == Distribution::gamma) return mean * gamma_quantile(own + doubt * (1 + own), level);
    return mean == 0
               ? 0
               : tweedie_quantile(mean, own + doubt * std::pow(mean, 2 - family_.parameter), family_.parameter, level);
  }

  Response response;

 private:
  /// Trials that share one uncertain chance spread further than independent ones.
  [[nodiscard]] static double share_quantile(const NewRow& row, double chance, double level) {
    if (row.se == infinity) return level <= 0.5 ? 0 : 1;
    const double trials = std::max(1.0, std::round(row.weight));
    const double stretch = std::sqrt(1 + (trials - 1) * std::min(1.0, row.se * row.se * chance * (1 - chance)));
    const double count = trials * chance + stretch * (binomial_quantile(trials, chance, level) - trials * chance);
    return clamped(std::round(count), 0.0, trials) / trials;
  }

  Family family_;
  Distribution distribution_;
  double dispersion_;
  const std::vector<double>& levels_;
  std::vector<double> reaches_;  ///< by level, where the distribution is symmetric
};

}  // namespace

void check_bounds(const Model& model, const ForecastOptions& options) {
  constexpr std::size_t most_quantiles = 1000;
  const auto check_share = [](const std::string& name, double share) {
    if (!(share > 0 && share < 1))
      throw UsageError(name + " between 0 and 1, such as 0.95, not " + format_number(share));
  };
  if (options.interval) check_share("--interval takes a share", *options.interval);
  if (options.quantiles.size() > most_quantiles)
    throw UsageError("--quantiles takes at most " + counted(most_quantiles, "level"));
  for (const double level : options.quantiles) {
    check_share("--quantiles takes levels", level);
    if (std::ranges::count(options.quantiles, level) > 1)
      throw UsageError("--quantiles has " + format_number(level) + " twice");
  }
  const Family& family = model.basis.formula().family;
  if (!options.quantiles.empty() && family.traits().distribution == Distribution::none)
    throw UsageError("the family " + family.name() +
                     " has no distribution to take --quantiles from; fit one model for each level");
  if (options.needs_covariance() && !model.options.covariance)
    throw UsageError(std::string(options.interval ? "--interval" : "--quantiles") +
                     " needs a model that was fitted with --covariance");
}

HostArray<double> interval_reaches(const Model& model, double coverage) {
  auto reaches = allocate<HostArray<double>>("interval_reaches", model.fits.rows.size());
  for_host_items("student_quantiles", static_cast<Index>(reaches.size()),
                 [&](Index group) { reaches(group) = -reach_of(model, group, (1 - coverage) / 2); });
  return reaches;
}

void add_bounds(const Model& model, const ResultColumns& columns, const std::vector<double>& levels,
                const LoadedBlock& block, const std::vector<Segment>& segments, const HostMatrix<double>& results) {
  const bool is_weighted = block.rows.source().weights.data != nullptr;
  // A column on the device comes to the host when it is first read.
  if (is_weighted && block.table.rows() > 0) static_cast<void>(block.rows.weight(0));
  for_host_items("bounds", std::ssize(segments), [&](Index item) {
    const Segment& segment = segments[item];
    const Predictive predictive(model, segment.group, levels);
    for (Index position = segment.positions.begin; position < segment.positions.end; ++position) {
      const Index row = block.grouping.row(position);
      const double weight = is_weighted ? block.rows.weight(row) : missing;
      if (weight < 0 || weight == infinity) block.rows.reject(row);
      const NewRow own{results(0, row), results(columns.se, row),
                       std::isnan(weight) ? model.fits.mean_weight(segment.group) : std::fabs(weight),
                       columns.sigma >= 0 ? results(columns.sigma, row) : model.fits.sigma(segment.group)};
      for (std::size_t i = 0; i < levels.size(); ++i) results(columns.bounds + i, row) = predictive.quantile(own, i);
      results(0, row) = predictive.response.mean(own.linear);
      if (own.se < infinity) results(columns.se, row) *= predictive.response.slope(own.linear);
    }
  });
}

}  // namespace tamarack::internal
