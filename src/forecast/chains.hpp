// The inputs that come from the target, as steps that can be taken for one row at a time. History derives them for all
// rows at once, which needs every target first.
#pragma once

#include "core/worker.hpp"
#include "series/gaps.hpp"

namespace tamarack::internal {

/// The target, or a function of an earlier node.
struct ChainNode {
  enum class Kind : std::uint8_t { target, lag, log, ewm, recent_mean, previous, other };

  Kind kind = Kind::target;
  int operand = -1;
  bool is_lagged = false;  ///< so that a row has it before its own forecast
  int link = 0;            ///< its row of `Chains::earlier`
  Forgetting forgetting{};
  int window = 0;
};

/// Views of arrays that are all on the host or all on the device. Rows are numbered as in the Timeline.
struct Chains {
  /// The first rows of `earlier` have the row before in the group and in the series. Those of the lags follow.
  enum Link : std::uint8_t { in_group, in_series, lags };

  const ChainNode* nodes;
  int count;
  Index rows;
  double* values;               ///< by node and row
  const std::uint8_t* pending;  ///< likewise: above 0 where a value comes from a forecast
  const Index* earlier;
  const double* times;

  [[nodiscard]] KOKKOS_INLINE_FUNCTION double& value(int node, Index row) const { return values[node * rows + row]; }
  [[nodiscard]] KOKKOS_INLINE_FUNCTION bool is_pending(int node, Index row) const {
    return pending[node * rows + row] != 0;
  }
  [[nodiscard]] KOKKOS_INLINE_FUNCTION Index before(int link, Index row) const { return earlier[link * rows + row]; }

  /// Calls `visit(node, row, slope)` for each value that this one is made of. But for a logarithm, it is their sum by
  /// those slopes. With no call, it is missing.
  template <class Visitor>
  constexpr void for_sources(int node, Index row, double usual_step, const Visitor& visit) const {
    const ChainNode& own = nodes[node];
    if (own.kind == ChainNode::Kind::lag) {
      if (const Index source = before(own.link, row); source >= 0) visit(own.operand, source, 1.0);
      return;
    }
    if (own.kind == ChainNode::Kind::other || !is_finite(value(own.operand, row))) return;
    if (own.kind == ChainNode::Kind::log) return visit(own.operand, row, 1 / value(own.operand, row));
    if (own.kind == ChainNode::Kind::ewm) {
      Index last = before(own.link, row);
      while (last >= 0 && is_missing(value(node, last))) last = before(own.link, last);
      const double weight = last < 0 ? 1 : own.forgetting.weight_after(times[row] - times[last], usual_step);
      visit(own.operand, row, weight);
      if (last >= 0) visit(node, last, 1 - weight);
      return;
    }
    const Index last = in_window(own, row, usual_step);
    if (own.kind == ChainNode::Kind::previous) return visit(own.operand, last < 0 ? row : last, 1.0);
    int length = 1;
    for (Index at = last; at >= 0 && length < own.window; at = in_window(own, at, usual_step)) ++length;
    Index at = row;
    for (int i = 0; i < length; ++i, at = in_window(own, at, usual_step)) visit(own.operand, at, 1.0 / length);
  }

  /// Finds a row's pending values: those that it has before its forecast, or those that follow from it.
  KOKKOS_INLINE_FUNCTION void derive(Index row, double usual_step, bool lagged) const {
    for (int node = 1; node < count; ++node) {
      if (nodes[node].is_lagged != lagged || !is_pending(node, row)) continue;
      double sum = 0;
      bool has_any = false;
      for_sources(node, row, usual_step, [&](int source, Index at, double slope) {
        sum += slope * value(source, at);
        has_any = true;
      });
      if (nodes[node].kind == ChainNode::Kind::log) sum = math::log(value(nodes[node].operand, row));
      value(node, row) = has_any && is_finite(sum) ? sum : missing;
    }
  }

 private:
  /// The row of a `pid`'s value before this one, unless the gap makes it start afresh.
  [[nodiscard]] KOKKOS_INLINE_FUNCTION Index in_window(const ChainNode& own, Index row, double usual_step) const {
    Index last = before(in_group, row);
    while (last >= 0 && !is_finite(value(own.operand, last))) last = before(in_group, last);
    return last >= 0 && steps_in(times[row] - times[last], usual_step) <= own.window ? last : -1;
  }
};

}  // namespace tamarack::internal
