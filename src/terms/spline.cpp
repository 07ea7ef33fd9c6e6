#include "terms/spline.hpp"

#include <algorithm>
#include <array>
#include <cmath>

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
    kept.erase(std::unique(kept.begin(), kept.end()), kept.end());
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

}  // namespace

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
  if (penalty_varies()) unit.null_dimension.reset();
  if (unit.is_diagonal() || !is_uneven(context.state)) return unit;
  std::vector<double> places(columns());
  for (int column = 0; column < columns(); ++column)
    places[column] = mean_knot(context.state, column, degree > 0 ? 1 : 0);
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
  if (values.empty()) return;
  values.insert(values.begin(), -1);
  values.push_back(1);
  double* all = state + knots_at;
  for (int i = 0; i <= columns() + degree; ++i) {
    const double place = std::clamp(i - degree, 0, intervals) * static_cast<double>(values.size() - 1) / intervals;
    const std::size_t below = std::min(static_cast<std::size_t>(place), values.size() - 2);
    all[i] = std::lerp(values[below], values[below + 1], place - static_cast<double>(below));
  }
  // Rounding can make knots meet.
  const double* end = all + degree + intervals + 1;
  state[is_uneven_at] = std::adjacent_find<const double*>(all + degree, end, std::greater_equal()) == end ? 1 : 0;
}

}  // namespace tamarack::internal
