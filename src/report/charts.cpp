#include "report/charts.hpp"

#include <fmt/format.h>

#include "core/text.hpp"
#include "shard/dataset.hpp"

namespace tamarack::internal {
namespace {

using Numbers = std::vector<double>;

Numbers plus(Series values, Series more, double factor) {
  Numbers sums(more.size());
  for (std::size_t i = 0; i < sums.size(); ++i) sums[i] = values[i] + factor * more[i];
  return sums;
}

/// A dimension's places, and the axis that shows them.
std::pair<Numbers, PlotAxis> placed(const TermCurve::Dimension& dimension, const TimeEncoding& time_encoding) {
  Numbers places = dimension.values;
  PlotAxis axis{dimension.name, dimension.levels};
  std::ranges::replace(axis.levels, std::string(), std::string("\"\""));
  if (const Times times = time_encoding.times(Column(places), dimension.name);
      times.are_dates() && dimension.levels.empty()) {
    for (Index i = 0; i < std::ssize(places); ++i) places[i] = times.wall.value(i);
    axis.dates = times.calendar;
  }
  axis.cover(places);
  return {places, axis};
}

std::string surface_charts(const std::string& label, const TermCurve& curve, const TimeEncoding& time_encoding) {
  const auto across = placed(curve.dimensions[0], time_encoding);
  const auto down = placed(curve.dimensions[1], time_encoding);
  Plot surface(across.second, down.second);
  const double deepest = surface.cells(across.first, down.first, curve.values);
  std::string html =
      surface.figure(label, fmt::format("{}Blue is −{:.3g}, red is {:.3g}.", curve.remark, deepest, deepest));
  if (curve.margins.empty()) return html;
  Plot band(across.second, down.second);
  const double widest = band.cells(across.first, down.first, curve.margins);
  return html + band.figure(label, fmt::format("The 95% band: white is 0, red is ±{:.3g}.", widest));
}

std::string residual_name(const Family& family) {
  return family.link == Link::identity ? "actual − fitted" : "deviance residual";
}

/// With a link the spread changes with the mean, which deviance residuals allow for.
Numbers residuals_of(const FittedRows& rows, const Family& family) {
  Numbers residuals = plus(rows.actual, rows.fitted, -1);
  for (std::size_t i = 0; family.link != Link::identity && i < residuals.size(); ++i)
    residuals[i] = std::copysign(std::sqrt(std::fmax(0.0, family.loss(rows.actual[i], rows.fitted[i]))), residuals[i]);
  return residuals;
}

/// Single rows of 0 and 1, or around a quantile, say little. So this bins the rows by their fit.
std::string calibration_chart(const FittedRows& rows, const Formula& formula) {
  constexpr Index most_bins = 12;
  const bool is_quantile = std::string_view(formula.family.traits().name) == "quantile";
  if (formula.family.link == Link::identity && !is_quantile) return "";
  std::vector<Index> order = list_of({0, std::ssize(rows.fitted)});
  std::ranges::stable_sort(order, {}, [&](Index row) { return rows.fitted[row]; });
  Numbers fitted;
  Numbers found;
  for (const Span& bin :
       cut_evenly({0, std::ssize(order)}, std::max<Index>(20, divide_up(std::ssize(order), most_bins)))) {
    fitted.push_back(0);
    found.push_back(0);
    for (const Index row : std::span(order).subspan(bin.begin, bin.size())) {
      const double is_below = rows.actual[row] <= rows.fitted[row] ? 1 : 0;
      fitted.back() += rows.fitted[row] / static_cast<double>(bin.size());
      found.back() += (is_quantile ? is_below : rows.actual[row]) / static_cast<double>(bin.size());
    }
  }
  const Numbers right = is_quantile ? Numbers(fitted.size(), formula.family.parameter) : fitted;
  Plot plot(PlotAxis{"mean fit"}.cover(fitted),
            PlotAxis{is_quantile ? "share below the fit" : "mean " + formula.target}.cover(found).cover(right));
  plot.line(fitted, right, "rule");
  plot.line(fitted, found, "thin");
  plot.dots(fitted, found, "dot");
  return plot.figure("Calibration", "Rows in bins by their fit, which should keep to the straight line.");
}

std::string histogram(const Numbers& residuals, const std::string& name) {
  constexpr int bins = 41;
  const PlotAxis range = PlotAxis{name}.cover(residuals);
  const double width = (range.high - range.low) / bins;
  Numbers middles(bins);
  Numbers counts(bins);
  for (int bin = 0; bin < bins; ++bin) middles[bin] = range.low + (bin + 0.5) * width;
  for (const double residual : residuals) {
    const double place = (residual - range.low) / width;
    counts[std::isfinite(place) ? static_cast<int>(std::clamp(place, 0.0, bins - 1.0)) : 0] += 1;
  }
  const Numbers zeros(bins);
  Plot plot(range, PlotAxis{"rows"}.cover(counts).cover(zeros));
  plot.stems(middles, zeros, counts, "bar");
  return plot.figure("Residuals");
}

std::string autocorrelation_chart(const Numbers& residuals) {
  const Numbers values = autocorrelations(residuals, std::min<Index>(50, std::ssize(residuals) / 2));
  Numbers lags(values.size());
  std::iota(lags.begin(), lags.end(), 1);
  const Numbers ends{0, static_cast<double>(values.size()) + 1};
  const Numbers noise(2, 1.96 / std::sqrt(static_cast<double>(residuals.size())));
  const Numbers below(2, -noise[0]);
  Plot plot(PlotAxis{"lag, in rows"}.cover(ends), PlotAxis{"correlation"}.cover(values).cover(noise).cover(below));
  plot.band(ends, below, noise);
  plot.stems(lags, Numbers(values.size()), values, "stem");
  return plot.figure("Autocorrelation of the residuals", "The band holds 95% of pure noise.");
}

}  // namespace

std::string term_chart(const std::string& label, const TermCurve& curve, const TimeEncoding& time_encoding) {
  if (curve.dimensions.size() > 1) return surface_charts(label, curve, time_encoding);
  const auto [x, axis] = placed(curve.dimensions[0], time_encoding);
  const Numbers low = plus(curve.values, curve.margins, -1);
  const Numbers high = plus(curve.values, curve.margins, 1);
  Plot plot(axis, PlotAxis{"contribution"}.cover(curve.values).cover(low).cover(high));
  if (!low.empty()) axis.levels.empty() ? plot.band(x, low, high) : plot.stems(x, low, high, "range");
  axis.levels.empty() ? plot.line(x, curve.values, "fit") : plot.dots(x, curve.values, "level");
  return plot.figure(label, curve.remark);
}

std::string overlay_chart(const std::string& label, const std::vector<TermCurve>& curves,
                          const TimeEncoding& time_encoding) {
  PlotAxis across = placed(curves[0].dimensions[0], time_encoding).second;
  PlotAxis up{"contribution"};
  for (const TermCurve& curve : curves) {
    across.cover(placed(curve.dimensions[0], time_encoding).first);
    up.cover(curve.values);
  }
  Plot plot(across, up);
  for (const TermCurve& curve : curves)
    plot.line(placed(curve.dimensions[0], time_encoding).first, curve.values, "faint");
  return plot.figure(label, curves[0].remark);
}

std::string fit_charts(const FittedRows& rows, const Formula& formula) {
  const std::string& target = formula.target;
  constexpr Index most_dots = 1500;
  Numbers actual;
  Numbers fitted;
  for (Index i = 0; i < std::ssize(rows.actual); i += divide_up(std::ssize(rows.actual), most_dots) | 1) {
    actual.push_back(rows.actual[i]);
    fitted.push_back(rows.fitted[i]);
  }
  const PlotAxis across = PlotAxis{"fitted"}.cover(actual).cover(fitted);
  Plot plot(across, {target, {}, {}, across.low, across.high});
  const Numbers ends{across.low, across.high};
  plot.dots(fitted, actual, "dot");
  plot.line(ends, ends, "rule");
  return plot.figure("Actual against fitted",
                     actual.size() < rows.actual.size() ? fmt::format("{} of the rows.", actual.size()) : "") +
         (formula.family.reweights() ? calibration_chart(rows, formula) : "") +
         histogram(residuals_of(rows, formula.family), residual_name(formula.family));
}

std::string series_charts(const FittedRows& rows, const Formula& formula) {
  const std::string& target = formula.target;
  const Numbers residuals = residuals_of(rows, formula.family);
  const PlotAxis time = PlotAxis(rows.time_axis).cover(rows.times);
  Plot both(time, PlotAxis{target}.cover(rows.actual).cover(rows.fitted), true);
  both.line(rows.times, rows.actual, "actual");
  both.line(rows.times, rows.fitted, "thin");
  Plot errors(time, PlotAxis{residual_name(formula.family)}.cover(residuals), true);
  errors.line(rows.times, residuals, "actual");
  return autocorrelation_chart(residuals) + both.figure("Actual and fitted", "Grey is actual, blue is fitted.") +
         errors.figure("Residuals in order");
}

std::string forecast_charts(const FittedRows& rows, const Formula& formula, double coverage) {
  const PlotAxis time = PlotAxis(rows.time_axis).cover(rows.times);
  std::string figures;
  if (formula.adapts) {
    Plot shifts(time, PlotAxis{"added to the terms"}.cover(rows.shifts), true);
    shifts.line(rows.times, rows.shifts, "thin");
    figures += shifts.figure("How the adaptation moved", "It is 0 in rows that the model had already learnt from.");
  }
  const Index count = std::ssize(rows.covered);
  const Index window = std::max<Index>(30, count / 20);
  if (count < 2 * window || std::isnan(std::reduce(rows.covered.begin(), rows.covered.end()))) return figures;
  Numbers sums(count + 1);
  std::partial_sum(rows.covered.begin(), rows.covered.end(), sums.begin() + 1);
  Numbers shares(count, missing);
  for (Index end = window; end <= count; ++end)
    shares[end - 1] = 100 * (sums[end] - sums[end - window]) / static_cast<double>(window);
  const Numbers aim(count, 100 * coverage);
  Plot recent(time, PlotAxis{"% within the interval"}.cover(shares).cover(aim), true);
  recent.line(rows.times, aim, "actual");
  recent.line(rows.times, shares, "thin");
  return figures +
         recent.figure("Coverage", "Blue is over the last " + counted(window, "row") + ", and grey is the aim.");
}

std::vector<double> autocorrelations(Series values, Index lags) {
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
  const Numbers centred = plus(values, Numbers(values.size(), mean), -1);
  const auto product = [&](Index lag) {
    return std::inner_product(centred.begin() + lag, centred.end(), centred.begin(), 0.0);
  };
  const double variance = product(0);
  Numbers correlations(lags);
  for (Index lag = 1; lag <= lags; ++lag) correlations[lag - 1] = product(lag) / variance;
  return correlations;
}

}  // namespace tamarack::internal
