#include "solve/iterative/smooth_directions.hpp"

#include <cmath>
#include <numeric>

namespace tamarack::internal {
namespace {

int polynomials_on(const GridAxis& axis, int degrees) { return std::clamp(degrees, axis.null_count, axis.size); }

/// Each is the one before times the index, made orthogonal to all before, twice over for accuracy.
std::vector<Vector> orthonormal_polynomials(int size, int count) {
  std::vector<Vector> polynomials;
  for (Vector next(size, 1); std::ssize(polynomials) < count;) {
    for (int round = 0; round < 2; ++round) {
      for (const Vector& earlier : polynomials) {
        const double overlap = std::inner_product(next.begin(), next.end(), earlier.begin(), 0.0);
        for (int i = 0; i < size; ++i) next[i] -= overlap * earlier[i];
      }
    }
    const double norm = std::sqrt(std::inner_product(next.begin(), next.end(), next.begin(), 0.0));
    for (double& value : next) value /= norm;
    polynomials.push_back(next);
    for (int i = 0; i < size; ++i) next[i] *= i - (size - 1) / 2.0;
  }
  return polynomials;
}

/// Each direction's polynomial on each axis.
std::vector<std::vector<int>> choose_degrees(const Grid& grid, int degrees) {
  std::vector<std::vector<int>> free{{}};
  std::vector<std::vector<int>> rough;
  for (const GridAxis& axis : grid.axes) {
    const auto extend = [](const auto& shorter, int from, int to, auto& longer) {
      for (const std::vector<int>& start : shorter) {
        for (int degree = from; degree < to; ++degree) longer.emplace_back(start).push_back(degree);
      }
    };
    std::vector<std::vector<int>> next_free;
    std::vector<std::vector<int>> next_rough;
    extend(free, 0, axis.null_count, next_free);
    extend(rough, 0, axis.null_count, next_rough);
    extend(free, axis.null_count, polynomials_on(axis, degrees), next_rough);
    free = std::move(next_free);
    rough = std::move(next_rough);
  }
  free.insert(free.end(), rough.begin(), rough.end());
  return free;
}

}  // namespace

Index count_smooth_directions(const Grid& grid, int degrees) {
  Index free = 1;
  Index rough = 0;
  for (const GridAxis& axis : grid.axes) {
    rough = rough * axis.null_count + free * (polynomials_on(axis, degrees) - axis.null_count);
    free *= axis.null_count;
  }
  return free + rough;
}

TermColumns smooth_directions(const Grid& grid, int degrees, int term, int first) {
  const auto chosen = choose_degrees(grid, degrees);
  const Index count = std::ssize(chosen);
  Vector values(count, 1);
  for (std::size_t axis = 0; axis < grid.axes.size(); ++axis) {
    const int size = grid.axes[axis].size;
    const std::vector<Vector> polynomials = orthonormal_polynomials(size, polynomials_on(grid.axes[axis], degrees));
    Vector longer(values.size() * size);
    for (Index node = 0; node < std::ssize(longer) / count; ++node) {
      for (Index j = 0; j < count; ++j)
        longer[node * count + j] = values[node / size * count + j] * polynomials[chosen[j][axis]][node % size];
    }
    values = std::move(longer);
  }
  return {term, first, static_cast<int>(count), std::move(values)};
}

TermColumns all_directions(Index columns, int term, int first) {
  TermColumns part{term, first, static_cast<int>(columns), Vector(columns * columns)};
  for (Index i = 0; i < columns; ++i) part.values[i * columns + i] = 1;
  return part;
}

}  // namespace tamarack::internal
