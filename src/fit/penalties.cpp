#include "fit/penalties.hpp"

#include <cmath>

#include "terms/axis_range.hpp"

namespace tamarack::internal {
namespace {

/// The directions of a margin that its penalty leaves free. An operator's are not known, and count as a spline's.
Index free_directions(const Basis& basis, int margin) {
  if (const Spline* spline = std::get_if<Spline>(&basis.formula().margins[margin].effect))
    return std::min(spline->difference, spline->columns());
  const std::vector<double> zeros(2 * basis.formula().inputs.size() + basis.state_size());
  const UnitPenalty unit = basis.penalty(margin, zeros.data(), zeros.data());
  return unit.is_diagonal() ? std::ranges::count(unit.diagonal, 0) : unit.null_dimension.value_or(2);
}

/// It stays faint beside the data, whatever the scale of the weights, and however wide a stated range is.
double faint_ap(const Axis& axis, const double* ranges, double mean_weight) {
  const double used =
      AxisRange({axis.input, axis.range_input}, ranges).half_span() / AxisRange(axis, ranges).half_span();
  return -9 + std::log10(mean_weight) + (used > 0 && used < 0.01 ? 2 * std::log10(100 * used) : 0);
}

double mean_working_weight(const Family& family, const GroupStatistics& statistics, Index group) {
  const double prior = statistics.mean_weights[group];
  return family.link == Link::identity ? prior : prior * family.typical_weight(statistics.interior_mean(family, group));
}

bool is_free_line(const Formula& formula, const FitOptions& options, int margin) {
  return penalty_source(formula.penalties[margin], options) == PenaltySource::line;
}

/// What a line's `ap` gains to stay as faint beside z times the line, if the margin before it is a `by=z`.
double ap_of_multiplier(const Formula& formula, std::size_t line, const double* ranges) {
  if (line == 0 || !std::holds_alternative<Multiplier>(formula.margins[line - 1].effect)) return 0;
  const AxisRange z(formula.axes[formula.margins[line - 1].first_axis], ranges);
  const double size = std::max(std::fabs(z.low), std::fabs(z.high));
  return size > 0 ? 2 * std::log10(size) : 0;
}

}  // namespace

std::vector<PenaltyBlock> tuned_blocks(const Basis& basis, const FitOptions& options, bool has_few_rows) {
  std::vector<PenaltyBlock> blocks = basis.penalty_blocks();
  std::erase_if(blocks, [&](const PenaltyBlock& block) {
    const PenaltySource source = penalty_source(basis.formula().penalties[block.margin], options);
    return source == PenaltySource::stated || (source == PenaltySource::line && !has_few_rows);
  });
  return blocks;
}

Index rows_for_free_lines(const Basis& basis, const FitOptions& options) {
  constexpr Index rows_per_direction = 5;
  const Index lines = std::ssize(tuned_blocks(basis, options, true)) - std::ssize(tuned_blocks(basis, options, false));
  if (lines == 0) return 0;
  Index unpenalised = 1 + lines;
  for (const Term& term : basis.formula().terms) {
    Index own = 1;
    for (int margin = term.first_margin; own > 0 && margin < term.first_margin + term.margins; ++margin)
      own *= free_directions(basis, margin);
    // A line for each level.
    if (term.has_by && is_free_line(basis.formula(), options, term.first_margin + 1))
      own = basis.margin_shape(term.first_margin).columns;
    unpenalised += std::max<Index>(0, own - 1);  // one of them is the intercept's
  }
  return rows_per_direction * unpenalised;
}

void write_untuned_ap(const Formula& formula, const FitOptions& options, const GroupStatistics& statistics, Index group,
                      double* ap) {
  for (std::size_t margin = 0; margin < formula.penalties.size(); ++margin) {
    const StatedPenalty& own = formula.penalties[margin];
    const PenaltySource source = penalty_source(own, options);
    ap[margin] = source == PenaltySource::stated ? own.ap.value_or(options.ap.value_or(missing)) : missing;
    if (source == PenaltySource::line)
      ap[margin] = faint_ap(formula.axes[formula.margins[margin].first_axis], row_of(statistics.ranges, group),
                            mean_working_weight(formula.family, statistics, group)) +
                   ap_of_multiplier(formula, margin, row_of(statistics.ranges, group));
  }
}

}  // namespace tamarack::internal
