// The report's figures, as HTML.
#pragma once

#include "explain/term_curves.hpp"
#include "report/plot.hpp"
#include "terms/formula.hpp"

namespace tamarack::internal {

/// Rows that have both a target and a prediction.
struct FittedRows {
  PlotAxis time_axis;
  std::vector<double> times;  ///< rising, where the rows are of one group
  std::vector<double> actual;
  std::vector<double> fitted;
  std::vector<double> shifts;   ///< what adaptation added, or NaN
  std::vector<double> covered;  ///< 1 or 0, or NaN with no interval
};

/// One group's curve with its band, or its surface and the band's width. The encoding tells which inputs are dates.
std::string term_chart(const std::string& label, const TermCurve& curve, const TimeEncoding& time_encoding);

/// Several groups' curves of one input, in one chart.
std::string overlay_chart(const std::string& label, const std::vector<TermCurve>& curves,
                          const TimeEncoding& time_encoding);

/// Actual against fitted, and a histogram of the residuals.
std::string fit_charts(const FittedRows& rows, const Formula& formula);

/// Both over time, the residuals over time, and their autocorrelation.
std::string series_charts(const FittedRows& rows, const Formula& formula);

/// How the adaptation moved, and how many of the recent targets lay within the interval, where the rows tell.
std::string forecast_charts(const FittedRows& rows, const Formula& formula, double coverage);

/// From lag 1 on.
std::vector<double> autocorrelations(Series values, Index lags);

}  // namespace tamarack::internal
