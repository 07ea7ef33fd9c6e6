#include "terms/spline.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "core/bytes.hpp"
#include "core/quadrature.hpp"

namespace tamarack::internal {
namespace {

/// Up to `most` of the distinct values, in rising order. Those with the least hashes do not depend on the rows' order.
std::vector<double> distinct_sample(const std::vector<double>& values, std::size_t most) {
  std::vector<std::pair<std::uint64_t, double>> kept;
  std::uint64_t highest = std::numeric_limits<std::uint64_t>::max();
  const auto prune = [&] {
    std::ranges::sort(kept);
    drop_repeats(kept);
    if (kept.size() < most) return;
    kept.resize(most);
    highest = kept.back().first;
  };
  for (const double value : values) {
    // Few values are all kept, and one sort puts them in order.
    const std::uint64_t hash = values.size() <= most ? 0 : mix_bits(1, bits_of(value + 0.0));
    if (hash <= highest) kept.emplace_back(hash, value);
    if (kept.size() == 2 * most) prune();
  }
  prune();
  std::vector<double> sample(kept.size());
  std::ranges::transform(kept, sample.begin(), [](const auto& entry) { return entry.second; });
  if (values.size() > most) std::ranges::sort(sample);
  return sample;
}

std::size_t sample_size(int intervals) { return std::max<std::size_t>(4096, std::size_t{16} * intervals); }

/// The ends of intervals that hold equally many of the rising values.
std::vector<double> quantiles_of(std::span<const double> values, int intervals) {
  std::vector<double> ends(intervals + 1);
  for (int i = 0; i <= intervals; ++i) {
    const double place = i * static_cast<double>(values.size() - 1) / intervals;
    const std::size_t below = std::min(static_cast<std::size_t>(place), values.size() - 2);
    ends[i] = std::lerp(values[below], values[below + 1], place - static_cast<double>(below));
  }
  return ends;
}

/// How many values at one end lie beyond a wide gap, after a last interval that is ordinary without them. `value(i)`
/// counts inward from that end.
template <class Value>
std::size_t far_values(const Value& value, std::size_t per_interval) {
  const auto distance = [&](std::size_t a, std::size_t b) { return std::fabs(value(a) - value(b)); };
  for (std::size_t i = per_interval; i > 0 && distance(i, per_interval) < 8 * distance(per_interval, 2 * per_interval);
       --i) {
    if (distance(i - 1, i) > 5 * distance(i, 2 * per_interval)) return i;
  }
  return 0;
}

}  // namespace

Spline::Spline(Declaration& term)
    : intervals(read_intervals(term)),
      degree(read_degree(term)),
      difference(read_difference(term)),
      knots(read_knots(term)) {
  if (const auto shape = term.choice<int>("shape", {"increasing", "decreasing", "convex", "concave"}))
    constraint = {1 + *shape / 2, *shape % 2 == 0 ? 1 : -1};
  if (constraint.order == 2 && degree == 0) term.reject("shape", "steps, as deg=0 has, are never convex or concave");
  term.take_number();
  term.extrapolation = Extrapolation::linear;
}

std::vector<double> Spline::constants() const {
  if (!is_wide) return {};
  std::vector<double> slopes(columns());
  std::array<double, highest_degree + 1> pieces{};
  for (const auto [place, weight] : gauss_rule(degree / 2 + 2)) {
    bspline_pieces(degree, place, pieces.data(), 1);
    for (int interval = 0; interval < intervals; ++interval) {
      const double u = 2 * (interval + place) / intervals - 1;
      for (int j = 0; j <= degree; ++j) slopes[interval + j] += 3 * weight / intervals * u * pieces.at(j);
    }
  }
  return slopes;
}

/// On uneven knots the differences are divided ones, over the places where a straight line has its coefficients. Each
/// keeps the size that it has on even knots, so that a wide interval is no freer than a narrow one.
UnitPenalty Spline::penalty(const PenaltyContext& context) const {
  UnitPenalty unit = difference_penalty(columns(), difference);
  // Polynomials in a coefficient's index are not what this one leaves free.
  if (penalty_varies()) {
    unit.null_dimension.reset();
    unit.order = 0;
  }
  if (unit.is_diagonal() || !is_uneven(context.state)) return unit;
  std::vector<double> places(columns());
  for (int column = 0; column < columns(); ++column) places[column] = place(context.state, column);
  for (SparseRow& row : unit.root[0].factors[0].rows) {
    const double* own = places.data() + row.first;
    double size = 0;
    for (int i = 0; i <= difference; ++i) {
      row.values[i] = 1;
      for (int j = 0; j <= difference; ++j)
        row.values[i] /= i == j ? 1 : (own[i] - own[j]) / (own[difference] - own[0]);
      size += std::fabs(row.values[i]);
    }
    for (double& value : row.values) value *= std::exp2(difference) / size;
  }
  return unit;
}

void Spline::thin(GroupSample& sample) const {
  sample.x[0] = sample.u[0] = distinct_sample(sample.u[0], sample_size(intervals));
  sample.rows = std::ssize(sample.u[0]);
}

void Spline::learn(const GroupSample& sample, double* state) const {
  std::fill_n(state, state_size(), 0);
  if (!needs_rows(sample)) return;
  std::vector<double> values = distinct_sample(sample.u[0], sample_size(intervals));
  std::erase_if(values, [](double u) { return std::fabs(u) >= 1; });
  // Even knots serve as well for no more values than one piece can follow.
  if (values.size() < (knots == Knots::automatic ? 3U : 1U)) return;
  values.insert(values.begin(), -1);
  values.push_back(1);

  // Far values get an interval of their own. A repeated knot lets the curve bend there, so that they do not flatten the
  // end of the rest.
  const int repeats = std::max(1, degree);
  const std::size_t count = values.size();
  const std::size_t per_interval = std::max<std::size_t>(1, count / std::max(intervals, 5));
  std::size_t low = far_values([&](std::size_t i) { return values[i]; }, count < 5 ? 0 : per_interval);
  std::size_t high = far_values([&](std::size_t i) { return values[count - 1 - i]; }, count < 5 ? 0 : per_interval);
  int inner = intervals - (low > 0 ? repeats : 0) - (high > 0 ? repeats : 0);
  if (inner < 3) {
    low = high = 0;
    inner = intervals;
  }
  const std::vector<double> ends = quantiles_of(std::span(values).subspan(low, count - low - high), inner);
  // Rounding can make knots meet.
  if (std::ranges::adjacent_find(ends, std::greater_equal()) != ends.end()) return;
  double* next = std::fill_n(state + knots_at, degree + (low > 0 ? 1 : 0), -1);
  next = std::fill_n(next, low > 0 ? repeats - 1 : 0, ends.front());
  next = std::fill_n(std::ranges::copy(ends, next).out, high > 0 ? repeats - 1 : 0, ends.back());
  std::fill(next, state + state_size(), 1);
  state[is_uneven_at] = 1;
}

}  // namespace tamarack::internal
