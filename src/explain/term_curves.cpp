#include "explain/term_curves.hpp"

#include <cmath>

#include <fmt/format.h>

#include "explain/explain.hpp"
#include "forecast/block_predictor.hpp"
#include "terms/axis_range.hpp"

namespace tamarack::internal {
namespace {

/// One for each variable that a term reads. With history, all of a variable's values are the same: a steady state.
std::vector<Axis> own_axes(const Formula& formula, const Term& term) {
  std::vector<Axis> axes;
  for (int margin = term.first_margin; margin < term.first_margin + term.margins; ++margin) {
    for (int i = 0; i < formula.margins[margin].axes; ++i) {
      const Axis& axis = formula.axes[formula.margins[margin].first_axis + i];
      const auto twin = std::ranges::find_if(axes, [&](const Axis& other) {
        return formula.inputs[other.input].variable == formula.inputs[axis.input].variable;
      });
      if (twin == axes.end()) {
        axes.push_back(axis);
      } else if (axis.scale == Axis::Scale::level) {
        *twin = axis;
      }
    }
  }
  return axes;
}

/// An axis at `count` even steps, or at its first levels.
TermCurve::Dimension span_of(const Model& model, const Axis& axis, Index count) {
  TermCurve::Dimension dimension{model.basis.formula().inputs[axis.input].name(), {}, {}};
  const Labels& levels = model.basis.levels_and_periods()[axis.input].levels;
  const AxisRange range(axis, model.fits.ranges.data());
  for (Index i = 0; i < (axis.scale == Axis::Scale::level ? std::min(count, levels.size()) : count); ++i) {
    const double share = count == 1 ? 0.5 : static_cast<double>(i) / static_cast<double>(count - 1);
    if (axis.scale == Axis::Scale::level) dimension.levels.push_back(levels.name(i));
    dimension.values.push_back(dimension.levels.empty() ? std::lerp(range.low, range.high, share)
                                                        : static_cast<double>(i));
  }
  return dimension;
}

/// Each value `stride` times over, again and again.
Column repeated(const TermCurve::Dimension& dimension, Index stride, Index rows) {
  std::vector<Index> places(rows);
  for (Index row = 0; row < rows; ++row) places[row] = row / stride % std::ssize(dimension.values);
  if (dimension.levels.empty()) return take_rows(Column(dimension.values), places);
  return {{places.begin(), places.end()}, dimension.levels};
}

}  // namespace

TermCurve TermTracer::trace(Index term) {
  const Formula& formula = model_.basis.formula();
  const std::vector<Axis> axes = own_axes(formula, formula.terms[term]);
  const Index steps = axes.size() == 1 ? 120 : 32;
  TermCurve curve;
  Index rows = 1;
  for (const Axis& axis : axes) {
    const bool varies = curve.dimensions.size() < 2;
    TermCurve::Dimension dimension = span_of(model_, axis, varies ? steps : 1);
    const Index levels = model_.basis.levels_and_periods()[axis.input].levels.size();
    if (!varies) {
      curve.remark += fmt::format("{} at {}. ", dimension.name,
                                  levels > 0 ? dimension.levels[0] : fmt::format("{:.4g}", dimension.values[0]));
      continue;
    }
    if (levels > std::ssize(dimension.levels))
      curve.remark += fmt::format("The first {} of {} levels. ", dimension.levels.size(), levels);
    rows *= std::ssize(dimension.values);
    curve.dimensions.push_back(std::move(dimension));
  }
  std::vector<Column> columns;
  for (int input = 0; input < std::ssize(formula.inputs); ++input) {
    const Input& own = formula.inputs[input];
    const auto drawn = std::ranges::find(curve.dimensions, own.name(), &TermCurve::Dimension::name);
    const auto read = std::ranges::find_if(
        axes, [&](const Axis& axis) { return formula.inputs[axis.input].variable == own.variable; });
    const bool suits =
        read != axes.end() && (read->input == input || !own.has_levels() || read->scale == Axis::Scale::level);
    const Axis still = suits ? *read : Axis{input, input, own.has_levels() ? Axis::Scale::level : Axis::Scale::unit};
    const Column column =
        suits && drawn != curve.dimensions.end()
            ? repeated(*drawn, drawn == curve.dimensions.begin() ? 1 : std::ssize(curve.dimensions[0].values), rows)
            : repeated(span_of(model_, still, 1), 1, rows);
    columns.push_back(own.has_levels() ? column : column.as_numbers(own.name()));
  }
  const LoadedBlock grid = predictor_.load({{{0, 1}, Table(rows), {{{0, rows}}, {}}}, std::move(columns)});
  const HostMatrix<double> results = predictor_.predict(grid);
  curve.values.assign(row_of(results, 2 + term), row_of(results, 3 + term));
  if (model_.options.covariance) curve.margins = margins_of(term, grid);
  return curve;
}

std::vector<double> TermTracer::margins_of(Index term, const LoadedBlock& grid) const {
  const Index size = model_.basis.size();
  const Span columns = model_.basis.columns(term);
  const auto matrix = allocate<Matrix<double>>("term_design", grid.table.rows(), size);
  expand(space_, model_, 0, grid, matrix, 0);
  const auto design = on_host(space_, matrix);
  // The covariance has the γ of a prediction.
  const double reach =
      interval_reaches(model_, 0.95)(0) * std::sqrt(model_.fits.term_gamma(0, term) / model_.fits.gamma(0));
  std::vector<double> margins(grid.table.rows());
  for_host_items("term_band", grid.table.rows(), [&](Index row) {
    double* centred = row_of(design, row);
    for (Index i = columns.begin; i < columns.end; ++i) centred[i] -= model_.fits.column_means(0, i);
    double variance = 0;
    for (Index i = columns.begin; i < columns.end; ++i) {
      const double* line = model_.fits.covariance.data() + i * size;
      variance +=
          centred[i] * std::inner_product(centred + columns.begin, centred + columns.end, line + columns.begin, 0.0);
    }
    margins[row] = reach * std::sqrt(std::max(variance, 0.0));
  });
  return margins;
}

}  // namespace tamarack::internal
