// From a tile's inputs to its non-zeros: scaling, the effects, extrapolation and tensor products.
#pragma once

#include "design/tile.hpp"
#include "terms/axis_range.hpp"

namespace tamarack::internal {

/// Evaluates the terms of one group on one tile. A faulty row gets harmless finite values.
struct TermEvaluator {
  const Worker& worker;
  const Layout& layout;
  const Tile& tile;
  GroupFrame frame;
  int rows;  ///< padded to whole lanes

  KOKKOS_FUNCTION void evaluate_terms() const {
    for (int i = 0; i < layout.term_count(); ++i) {
      const TermLayout& term = layout.terms(i);
      if (term.shape.columns > 0) evaluate_term(term);
    }
  }

  KOKKOS_FUNCTION void evaluate_term(const TermLayout& term) const {
    const MarginLayout* margins = &layout.margins(term.first_margin);
    Nonzeros product = term.margins == 1 ? tile.of(term) : tile.factors[0];
    Shape shape = margins[0].shape;
    evaluate_margin(margins[0], product);
    for (int i = 1; i < term.margins; ++i) {
      const Nonzeros next = i + 1 == term.margins ? tile.of(term) : tile.factors[i % 2];
      evaluate_margin(margins[i], tile.factors[2]);
      multiply_rows(worker, rows, tile.stride, product, shape, tile.factors[2], margins[i].shape, next);
      product = next;
      shape = kronecker(shape, margins[i].shape);
    }
  }

  KOKKOS_FUNCTION void evaluate_margin(const MarginLayout& margin, Nonzeros out) const {
    bool outside = false;
    for (int axis = 0; axis < margin.margin.axes; ++axis) outside = place_axis(margin.margin, axis) || outside;
    if (margin.shape.is_dense()) worker.lanes(rows, [=](int row) { out.starts[row] = 0; });
    evaluate_effect(margin, rows, tile.coordinates, out.values, out.starts);
    if (margin.height != 0 && out.values != nullptr) {
      worker.grid(static_cast<int>(margin.shape.nonzeros()), rows,
                  [out, stride = tile.stride, height = margin.height](int i, int row) {
                    out.values[i * stride + row] = height;
                  });
    }
    if (outside && margin.height == 0 && margin.margin.extrapolation >= Extrapolation::linear) add_slopes(margin, out);
  }

  template <class T>
  KOKKOS_FUNCTION void evaluate_effect(const MarginLayout& margin, int count, const T* inputs, T* values,
                                       int* starts) const {  // NOLINT(readability-non-const-parameter)
    const EffectTile<T> view{count,
                             tile.stride,
                             inputs,
                             values,
                             starts,
                             reinterpret_cast<T*>(tile.temporaries),
                             tile.temporary_starts,
                             layout.constants.data() + margin.constants,
                             frame.state + margin.state};
    visit_effect(margin.margin.effect, [&](const auto& effect) { effect.evaluate(worker, view); });
  }

  /// Writes an axis's coordinates. Unless the basis continues, they stop at the edges, `steps` gets how far to go on
  /// from there, and the result says whether any row does.
  [[nodiscard]] KOKKOS_FUNCTION bool place_axis(const Margin& margin, int index) const {
    const Axis& axis = layout.axes(margin.first_axis + index);
    const AxisRange range(axis, frame.ranges);
    const double* x = tile.inputs + axis.input * tile.stride;
    const double* faults = tile.faults;
    double* u = tile.coordinates + index * tile.stride;
    double* steps = tile.steps + index * tile.stride;
    const bool scaled = axis.scale == Axis::Scale::unit;
    const bool flat = range.half_span() == 0;
    const double low = scaled ? -1 : range.low;
    const double high = scaled ? 1 : range.high;
    const double harmless = axis.scale == Axis::Scale::own ? low : 0;
    if (scaled && flat) {
      worker.lanes(rows, [=](int row) { u[row] = 0; });
    } else if (scaled) {
      worker.lanes(rows, [=](int row) {
        const double unit = range.to_unit(x[row]);
        u[row] = faults[row] == Fault::none ? unit : harmless;
      });
    } else {
      worker.lanes(rows, [=](int row) {
        const double own = x[row];
        u[row] = faults[row] == Fault::none ? own : harmless;
      });
    }
    if (margin.extrapolation == Extrapolation::continued || axis.scale == Axis::Scale::level) return false;

    worker.lanes(rows, [=](int row) {
      const double edge = clamped(u[row], low, high);
      steps[row] = u[row] - edge;
      u[row] = edge;
    });
    if (worker.max(rows, [=](int row) { return math::fabs(steps[row]); }) == 0) return false;
    if (margin.extrapolation == Extrapolation::saturation) saturate(steps, scaled ? 1 : range.half_span());
    return true;
  }

  /// A distance d past the edge counts as (1 - e^(-2d))/2, in units of u.
  KOKKOS_FUNCTION void saturate(double* steps, double unit) const {
    worker.each(rows, [=](int row) {
      if (steps[row] == 0) return;
      const double reach = -0.5 * unit * math::expm1(-2 * math::fabs(steps[row]) / unit);
      steps[row] = steps[row] < 0 ? -reach : reach;
    });
  }

  /// Adds the basis's derivative along `steps`, on the rows from the first to the last that has one.
  KOKKOS_FUNCTION void add_slopes(const MarginLayout& margin, Nonzeros out) const {
    const Index stride = tile.stride;
    const int axes = margin.margin.axes;
    const double* steps = tile.steps;
    const auto farthest = [&](double sign) {
      return static_cast<int>(sign * worker.max(rows, [=](int row) {
        bool outside = false;
        for (int axis = 0; axis < axes; ++axis) outside = outside || steps[axis * stride + row] != 0;
        return outside ? sign * row : -infinity;
      }));
    };
    const int first = farthest(-1) / lane_count * lane_count;
    const int count = round_up(farthest(1) + 1, lane_count) - first;
    const double* edges = tile.coordinates;
    Dual* inputs = tile.dual_coordinates;
    const Dual* duals = tile.dual_values;
    worker.grid(axes, count, [=](int axis, int row) {
      inputs[axis * stride + row] = {edges[axis * stride + first + row], steps[axis * stride + first + row]};
    });
    evaluate_effect(margin, count, inputs, tile.dual_values, out.starts + first);
    worker.grid(static_cast<int>(margin.shape.nonzeros()), count,
                [=](int i, int row) { out.values[i * stride + first + row] += duals[i * stride + row].slope; });
  }
};

}  // namespace tamarack::internal
