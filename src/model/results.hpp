#pragma once

#include <array>
#include <span>

#include <tamarack/options.hpp>

#include "core/worker.hpp"
#include "solve/status.hpp"
#include "terms/basis.hpp"

namespace tamarack::internal {

/// What a result has one number for, in each group.
enum class Per : std::uint8_t {
  group,
  term,
  margin,
  coefficient,
  coefficient_pair,
  range_end,
  learnt_value,
  column,
  target_end,
  scale_coefficient,
  scale_learnt_value
};

/// One entry of results.def.
struct ResultField {
  const char* name;
  const char* help = "";
  Per per = Per::group;
  bool in_json = false;   ///< of `summary`
  int screen_column = 0;  ///< its place in `summary`'s table of groups, from 1
  bool needs_covariance = false;
  int since = 1;                    ///< the `format_version` that first stored it
  double in_older_files = missing;  ///< the value that keeps their meaning

  /// Its numbers in each group.
  [[nodiscard]] Index width(const Basis& basis, const FitOptions& options) const {
    const Formula& formula = basis.formula();
    const Index size = basis.size();
    const std::array<Index, 11> widths{1,
                                       std::ssize(formula.terms),
                                       std::ssize(formula.margins),
                                       size,
                                       size * size,
                                       2 * std::ssize(formula.inputs),
                                       basis.state_size(),
                                       std::ssize(formula.inputs) + 2,
                                       2,
                                       basis.scale() != nullptr ? basis.scale()->size() : 0,
                                       basis.scale() != nullptr ? basis.scale()->state_size() : 0};
    return needs_covariance && !options.covariance ? 0 : widths.at(static_cast<std::size_t>(per));
  }
};

/// The results of some groups, with a row for each. Floats are NaN where nothing was computed.
template <class Space>
struct GroupFits {
#define TAMARACK_RESULT(View, Type, member, ...) View<Type, Space> member;  // NOLINT(bugprone-macro-parentheses)
#include "model/results.def"
};

using HostFits = GroupFits<Kokkos::HostSpace>;

/// Calls `visit(field, view...)` for each result, with its View in each of some GroupFits.
template <class Visitor, class... Fits>
void for_each_result(const Visitor& visit, Fits&... fits) {
#define TAMARACK_RESULT(View, Type, member, ...) visit(ResultField{.name = #member, __VA_ARGS__}, fits.member...);
#include "model/results.def"
}

/// Some groups' numbers in one of those Views.
template <class View>
auto values_of(const View& view, Span groups) {
  return std::span(row_of(view, groups.begin), groups.size() * view.extent(1));
}

/// In a result that holds no floats, NaN becomes 0.
template <class T>
void fill_result(std::span<T> values, double value) {
  std::ranges::fill(values, std::is_floating_point_v<T> || !std::isnan(value) ? static_cast<T>(value) : T{});
}

/// Not initialised.
HostFits allocate_fits(const Basis& basis, const FitOptions& options, Index groups);

/// What one group takes in memory: its results, and about what a job keeps to find and describe its rows.
double bytes_per_group(const Basis& basis, const FitOptions& options);

}  // namespace tamarack::internal
