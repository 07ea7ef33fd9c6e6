#include "terms/radial.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/random.hpp"

namespace tamarack::internal {
namespace {

double median_distance(const double* points, Index count, int dimensions) {
  std::vector<double> squares;
  squares.reserve(count * (count - 1) / 2);
  for (Index a = 0; a < count; ++a) {
    for (Index b = 0; b < a; ++b) {
      double& square = squares.emplace_back();
      for (int axis = 0; axis < dimensions; ++axis) {
        const double gap = points[a * dimensions + axis] - points[b * dimensions + axis];
        square += gap * gap;
      }
    }
  }
  if (squares.empty()) return 0;
  const auto upper = squares.begin() + std::ssize(squares) / 2;
  std::ranges::nth_element(squares, upper);
  const double lower = squares.size() % 2 == 1 ? *upper : *std::max_element(squares.begin(), upper);
  return (std::sqrt(lower) + std::sqrt(*upper)) / 2;
}

}  // namespace

/// The centres are the points with the least hashes, which no row order, thread or rank can change.
std::vector<Index> Radial::choose_centres(const GroupSample& sample) const {
  std::map<std::uint64_t, Index> chosen;
  for (Index row = 0; row < sample.rows; ++row) {
    std::uint64_t hash = 0;
    for (int axis = 0; axis < dimensions; ++axis)
      hash = RandomStream(seed, hash).bits(bits_of(sample.x[axis][row] + 0.0));
    if (std::ssize(chosen) == centres && hash > chosen.rbegin()->first) continue;
    chosen.emplace(hash, row);
    if (std::ssize(chosen) > centres) chosen.erase(std::prev(chosen.end()));
  }
  std::vector<Index> rows(chosen.size());
  std::ranges::transform(chosen, rows.begin(), [](const auto& entry) { return entry.second; });
  return rows;
}

void Radial::thin(GroupSample& sample) const {
  const std::vector<Index> rows = choose_centres(sample);
  for (auto* by_axis : {&sample.x, &sample.u}) {
    for (std::vector<double>& values : *by_axis) {
      std::vector<double> kept(rows.size());
      std::ranges::transform(rows, kept.begin(), [&](Index row) { return values[row]; });
      values = std::move(kept);
    }
  }
  sample.rows = std::ssize(rows);
}

void Radial::learn(const GroupSample& sample, double* state) const {
  const std::vector<Index> chosen = choose_centres(sample);
  std::fill_n(state, state_size(), 0);
  double* next = state + centres_at;
  for (const Index row : chosen) {
    for (int axis = 0; axis < dimensions; ++axis) *next++ = sample.u[axis][row];
  }
  state[found_at] = static_cast<double>(chosen.size());
  state[gamma_at] = gamma;
  if (!is_missing(gamma)) return;
  const double median = median_distance(state + centres_at, std::ssize(chosen), dimensions);
  state[gamma_at] = median > 0 ? 1 / (median * median) : 1;
}

}  // namespace tamarack::internal
