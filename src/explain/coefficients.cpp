#include "explain/coefficients.hpp"

#include <cmath>

#include "core/text.hpp"
#include "design/tile_variances.hpp"
#include "explain/units.hpp"
#include "forecast/distributions.hpp"

namespace tamarack::internal {
namespace {

/// One group's estimates, which are written in turn.
class EstimateRow {
 public:
  EstimateRow(const Estimates& estimates, const Model& part, Index group)
      : value_(row_of(estimates.values, group)),
        se_(row_of(estimates.se, group)),
        p_(row_of(estimates.p, group)),
        freedom_(part.noise_freedom(group)) {}

  /// With Student's two-sided test against 0.
  void add(double value, double se) {
    const double t = std::min(std::fabs(value / se), 1e100);
    const bool is_known = !std::isnan(t) && freedom_ > 0 && freedom_ < infinity;
    add(value, se, is_known ? student_tails(freedom_, t) : missing);
  }

  /// The amplitude and the peak of a·cos + b·sin, from its probes. Their errors are by the delta method, and the test
  /// is Wald's of a = b = 0, by the F distribution.
  void add_harmonic(const double* values, const double* variances, double scale, double period, double start) {
    const double a = scale * values[0];
    const double b = scale * values[2];
    const double aa = scale * scale * variances[0];
    const double bb = scale * scale * variances[2];
    const double ab = scale * scale * variances[1] - (aa + bb) / 2;
    const double amplitude = std::hypot(a, b);
    const double c = a / amplitude;
    const double s = b / amplitude;
    const bool is_fixed = !std::isinf(aa + bb + variances[1]);
    const double along = is_fixed ? c * c * aa + 2 * c * s * ab + s * s * bb : infinity;
    const double across = is_fixed ? s * s * aa - 2 * c * s * ab + c * c * bb : infinity;
    const double wald = is_fixed ? amplitude * amplitude / (aa - ab * (ab / bb)) * (across / bb) : 0;
    add(amplitude, std::sqrt(along), wald >= 0 ? std::exp(-freedom_ / 2 * std::log1p(wald / freedom_)) : missing);
    const double turns = std::atan2(s, c) / (2 * pi) - start / period;
    add(start + period * (turns - std::floor(turns)), period / (2 * pi) * std::sqrt(across) / amplitude, missing);
  }

 private:
  void add(double value, double se, double p) {
    *value_++ = value;
    *se_++ = std::isnan(value) ? missing : se;
    *p_++ = p;
  }

  double* value_;
  double* se_;
  double* p_;
  double freedom_;
};

/// Then the intercept is that of a linear regression. At the epoch of a date it would mean nothing.
bool has_only_plain_lines(const Model& model) {
  const Formula& formula = model.basis.formula();
  return !formula.terms.empty() && formula.margins.size() == formula.terms.size() &&
         std::ranges::all_of(formula.margins, [&](const Margin& margin) {
           return std::holds_alternative<Linear>(margin.effect) && margin.extrapolation == Extrapolation::continued &&
                  !InputUnits(model, formula.axes[margin.first_axis].input).are_dates();
         });
}

/// The standard error of a row of Φ.
double se_of_row(const Model& part, Index group, const double* row) {
  if (!part.options.covariance) return missing;
  const Index size = part.basis.size();
  const auto times_row = [&](const double* vector) { return std::inner_product(row, row + size, vector, 0.0); };
  if (std::fabs(times_row(row_of(part.fits.unfixed, group))) > unfixed_share) return infinity;
  double variance = 0;
  for (Index i = 0; i < size; ++i) variance += row[i] * times_row(row_of(part.fits.covariance, group) + i * size);
  return variance < 0 ? 0 : std::sqrt(variance);
}

void add_mean(EstimateRow& out, const Model& part, Index group) {
  const auto means = values_of(part.fits.term_means, {group, group + 1});
  out.add(std::accumulate(means.begin(), means.end(), part.fits.coefficients(group, 0)),
          se_of_row(part, group, row_of(part.fits.column_means, group)));
}

void add_value_at_zero(EstimateRow& out, const Model& part, Index group) {
  const Formula& formula = part.basis.formula();
  std::vector<double> row{1};
  for (const Margin& margin : formula.margins) {
    const AxisRange range(formula.axes[margin.first_axis], row_of(part.fits.ranges, group));
    row.push_back(range.input_is_constant ? missing : std::get<Linear>(margin.effect).scaled * range.to_unit(0));
  }
  out.add(std::inner_product(row.begin(), row.end(), row_of(part.fits.coefficients, group), 0.0),
          se_of_row(part, group, row.data()));
}

void add_term(EstimateRow& out, const TermParameters& term, const Probed& found, const Model& part, Index group) {
  const double scale = term.scale(row_of(part.fits.ranges, group));
  const double* values = row_of(found.values, group);
  const double* variances = row_of(found.variances, group);
  const Index set = term.harmonics > 0 ? std::ssize(TermParameters::phases) : 1;
  for (Index probe = 0; probe < static_cast<Index>(found.values.extent(1)); probe += set) {
    if (term.harmonics == 0) {
      out.add(scale * values[probe], scale * std::sqrt(variances[probe]));
    } else {
      const auto harmonic = static_cast<double>(probe / set % term.harmonics + 1);
      out.add_harmonic(values + probe, variances + probe, scale, term.period / harmonic, term.cycle_start);
    }
  }
}

}  // namespace

Coefficients::Coefficients(const Model& outline)
    : Readout(outline), intercepts_(has_only_plain_lines(outline) ? 2 : 1), term_codes_(intercepts_) {
  TextColumnBuilder names;
  names.add("mean");
  if (intercepts_ > 1) names.add("at_zero");
  for (Index term = 0; term < std::ssize(outline.basis.formula().terms); ++term) {
    const std::optional<TermParameters> own = TermParameters::of(outline, term);
    if (!own) continue;
    terms_.push_back(*own);
    term_codes_.insert(term_codes_.end(), own->size(), static_cast<std::int32_t>(term_names_.size()));
    term_names_.push_back(outline.basis.formula().terms[term].label);
    for (Index parameter = 0; parameter < own->size(); ++parameter) names.add(own->name(outline.basis, parameter));
  }
  parameter_names_ = std::move(names).finish();
}

Estimates Coefficients::estimate(const ExecutionSpace& space, const Model& part) const {
  const Estimates estimates = Estimates::unknown(part.held.size(), width(), true);
  Prober prober(space, part);
  std::vector<Probed> found(terms_.size());
  std::ranges::transform(terms_, found.begin(), [&](const TermParameters& term) { return prober.read(term.probes); });
  for_host_items("coefficients", part.held.size(), [&](Index group) {
    if (part.fits.status(group) != Status::ok) return;
    EstimateRow out(estimates, part, group);
    add_mean(out, part, group);
    if (intercepts_ > 1) add_value_at_zero(out, part, group);
    for (std::size_t term = 0; term < terms_.size(); ++term) add_term(out, terms_[term], found[term], part, group);
  });
  return estimates;
}

Table Coefficients::own_columns(const Model& part, const Estimates& estimates) const {
  const auto* codes = static_cast<const std::int32_t*>(parameter_names_.view().data);
  Table table;
  table.add("term", texts_in_each(part.held.size(), term_codes_, term_names_));
  table.add("parameter", texts_in_each(part.held.size(), {codes, codes + width()}, parameter_names_.texts()));
  table.add("estimate", flattened(estimates.values));
  table.add("se", flattened(estimates.se));
  table.add("p", flattened(estimates.p));
  return table;
}

std::vector<MapLayer> Coefficients::layers() const {
  std::vector<MapLayer> layers;
  const auto add = [&](const std::string& units, bool has_p) {
    const Index at = std::ssize(layers);
    const std::string& term = term_names_[term_codes_[at]];
    const std::string& parameter = parameter_names_.texts()[static_cast<std::size_t>(parameter_names_.value(at))];
    layers.push_back({term, parameter, units, {at, at + 1}, has_p});
  };
  for (Index i = 0; i < intercepts_; ++i) add(effect_units(outline()), true);
  for (const TermParameters& term : terms_) {
    for (Index i = 0; i < term.size(); ++i) add(term.is_peak(i) ? term.peak_units : term.units, !term.is_peak(i));
  }
  return layers;
}

void Coefficients::count(const Model& part, GroupCounts& counts) const {
  Readout::count(part, counts);
  for (Index group = 0; group < part.held.size(); ++group) {
    const auto is_shrunk = [&](const TermParameters& term) {
      const double* ranges = row_of(part.fits.ranges, group);
      const auto varies = [&](const Sweep& sweep) { return !AxisRange(sweep.axis, ranges).input_is_constant; };
      // Users expect a lone line to be free, and another term to be shrunk, but not to nothing.
      const double least_edf = term.probes.size() == 1 ? 0.99 : 0.5;
      return part.fits.term_edf(group, term.probes.term) < least_edf && std::ranges::all_of(term.probes.sweeps, varies);
    };
    counts.shrunk += std::ranges::any_of(terms_, is_shrunk) ? 1 : 0;
  }
}

std::vector<std::string> Coefficients::notes(const GroupCounts& counts) const {
  std::vector<std::string> lines = Readout::notes(counts);
  if (counts.shrunk > 0) {
    lines.push_back(
        counted(counts.shrunk, "group") +
        " with estimates and their se shrunk towards 0, by a penalty or by terms that overlap; ap=-9 frees a term");
  }
  if (terms_.empty() && !outline().basis.formula().terms.empty())
    lines.emplace_back("no term has slopes, levels or cycles; curves shows the terms' shapes");
  return lines;
}

}  // namespace tamarack::internal
