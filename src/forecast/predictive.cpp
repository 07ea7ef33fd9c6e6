// A new row varies as its family says, and also as its prediction does. The second is folded into the family's own
// dispersion, so that counts stay whole and amounts stay positive.
#include "forecast/predictive.hpp"

#include <cmath>

#include "adapt/observation.hpp"
#include "forecast/distributions.hpp"
#include "forecast/group_response.hpp"

namespace tamarack::internal {
namespace {

/// NaN where T - edf < 1.
double reach_of(const Model& model, Index group, double level) {
  const double freedom = model.noise_freedom(group);
  return std::isfinite(model.fits.sigma(group)) && freedom > 0.5 && freedom < infinity
             ? student_quantile(freedom, level)
             : missing;
}

/// The distribution of one group's new rows.
class Predictive {
 public:
  Predictive(const Model& model, Index group, const std::vector<double>& levels)
      : response(response_of(model, group)),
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

/// The nearest value that a target can have.
double within(const Targets& targets, double value) {
  if (std::isnan(value)) return value;
  return std::clamp(targets.are_whole ? std::round(value) : value, targets.least, targets.most) + 0.0;
}

double root_weight(const Model& model, Index group, const NewRow& row) {
  return std::sqrt(row.weight *
                   Observer{model.basis.formula().family, model.fits.dispersion(group)}.expected_weight(row.linear));
}

double listed_or_missing(std::span<const double> values, Index row) { return values.empty() ? missing : values[row]; }

}  // namespace

HostArray<double> interval_reaches(const Model& model, double coverage) {
  auto reaches = allocate<HostArray<double>>("interval_reaches", model.fits.rows.size());
  for_host_items("student_quantiles", static_cast<Index>(reaches.size()),
                 [&](Index group) { reaches(group) = -reach_of(model, group, (1 - coverage) / 2); });
  return reaches;
}

NewRows::NewRows(const Model& model, const ResultColumns& columns, const LoadedBlock& block,
                 const HostMatrix<double>& results, const AdaptedRows& adapted)
    : model_(model),
      columns_(columns),
      block_(block),
      results_(results),
      adapted_(adapted.values),
      is_weighted_(block.rows.source().weights.data != nullptr) {
  // A column on the device comes to the host when it is first read.
  if (is_weighted_ && block.table.rows() > 0) static_cast<void>(block.rows.weight(0));
}

NewRow NewRows::of(Index group, Index row) const {
  const HostFits& fits = model_.fits;
  const Family& family = model_.basis.formula().family;
  const bool adapts = model_.options.adapt;
  NewRow own{results_(0, row) + (adapts ? adapted_(Index{AdaptedRows::shift}, row) : 0), 0, 0, 0, 0};
  if (columns_.se < 0 && columns_.variance < 0) return own;
  const double weight = is_weighted_ ? block_.rows.weight(row) : missing;
  if (weight < 0 || weight == infinity) block_.rows.reject(row);
  own.weight = std::isnan(weight) ? fits.mean_weight(group) : std::fabs(weight);
  own.sigma = columns_.sigma >= 0 ? results_(columns_.sigma, row) : fits.sigma(group);
  if (adapts) {
    const double noise = adapted_(Index{AdaptedRows::noise}, row) * (columns_.sigma >= 0 ? own.sigma : 1);
    set_adapted_noise(model_, group, noise, adapted_(Index{AdaptedRows::doubt}, row), own);
    return own;
  }
  const double root = root_weight(model_, group, own);
  own.se = columns_.se >= 0 ? results_(columns_.se, row) : 0;
  const Distribution distribution = family.traits().distribution;
  if (distribution == Distribution::normal || distribution == Distribution::student) {
    own.noise = fits.dispersion(group);
  } else if (family.link == Link::identity) {
    own.noise = own.sigma / root;
  } else {
    own.noise = (family.traits().has_unit_variance ? 1 : std::sqrt(fits.dispersion(group))) / root;
  }
  return own;
}

void set_adapted_noise(const Model& model, Index group, double noise, double doubt, NewRow& row) {
  row.noise = noise / root_weight(model, group, row);
  row.se = doubt > 0 ? doubt * row.noise : 0;
}

double adapted_bound(const Model& model, Index group, const NewRow& row, double standard) {
  const Family& family = model.basis.formula().family;
  const Response response = response_of(model, group);
  const double reach = standard * std::hypot(row.se, row.noise);
  if (family.link == Link::identity) return response.bound(row.linear + reach);
  return within(family.targets, response.mean(row.linear) + reach * response.slope(row.linear));
}

void finish_rows(const Model& model, const ResultColumns& columns, const LoadedBlock& block, const RowChanges& changes,
                 const HostMatrix<double>& results) {
  const NewRows rows(model, columns, block, results, changes.adapted);
  const bool adapts = model.options.adapt;
  const std::vector<double> no_levels;
  const auto finish = [&](const Predictive& predictive, Index group, Index row) {
    NewRow own = rows.of(group, row);
    const bool has_forecast = !std::isnan(own.linear);
    if (const double se = listed_or_missing(changes.se, row); !std::isnan(se)) own.se = se;
    const double mean = predictive.response.mean(own.linear);
    const double held = listed_or_missing(changes.held, row);
    const double own_forecast = std::isnan(held) ? mean : held;
    const double agreed = listed_or_missing(changes.agreed, row);
    const double forecast = std::isnan(agreed) ? own_forecast : agreed;
    for (std::size_t i = 0; i < columns.levels.size(); ++i) {
      double& bound = results(columns.bounds + i, row);
      bound = adapts ? adapted_bound(model, group, own, changes.adapted.values(AdaptedRows::bounds + i, row))
                     : predictive.quantile(own, i);
      if (forecast != mean) bound = within(model.basis.formula().family.targets, bound + (forecast - mean));
    }
    const double slope = predictive.response.slope(own.linear);
    const double se = adapts ? std::hypot(own.se, own.noise) : own.se;
    const auto write = [&](int column, double value) {
      if (column >= 0) results(column, row) = has_forecast ? value : missing;
    };
    write(columns.adaptation, own.linear - results(0, row));
    write(columns.link, own.linear);
    write(columns.reconciliation, forecast - own_forecast);
    write(columns.se, se < infinity ? se * slope : se);
    write(columns.variance, slope * slope * own.noise * own.noise);
    write(0, forecast);
  };
  std::vector<std::pair<Index, Span>> pieces;
  for (Index group = block.groups.begin; group < block.groups.end; ++group) {
    if (model.fits.status(group) != Status::ok) continue;
    for (const Span& positions : cut_evenly(block.positions_of(group), 8192)) pieces.emplace_back(group, positions);
  }
  for_host_items("finish_rows", std::ssize(pieces), [&](Index item) {
    const auto [group, positions] = pieces[item];
    const Predictive predictive(model, group, adapts ? no_levels : columns.levels);
    for (Index position = positions.begin; position < positions.end; ++position)
      finish(predictive, group, block.grouping.row(position));
  });
}

}  // namespace tamarack::internal
