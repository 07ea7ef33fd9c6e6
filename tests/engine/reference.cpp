#include "engine/reference.hpp"

namespace tamarack::internal::test {
namespace {

#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
using Quad = double;  // the pass for the device only parses this file, and has no wider type
#elif defined(__SIZEOF_FLOAT128__)
using Quad = __float128;
#else
using Quad = long double;
#endif
using Line = std::vector<Quad>;

/// Gauss–Jordan on [A, B], which leaves A⁻¹B in place of B.
void eliminate(std::vector<Line>& lines) {
  for (std::size_t k = 0; k < lines.size(); ++k) {
    const Quad pivot = lines[k][k];
    for (Quad& value : lines[k]) value /= pivot;
    for (std::size_t i = 0; i < lines.size(); ++i) {
      const Quad factor = lines[i][k];
      for (std::size_t j = k; i != k && factor != 0 && j < lines[i].size(); ++j) lines[i][j] -= factor * lines[k][j];
    }
  }
}

Values predictions_of(const HostMatrix<double>& design, const std::vector<Line>& solved) {
  return generate(static_cast<Index>(design.extent(0)), [&](Index row) {
    Quad total = 0;
    for (std::size_t i = 0; i < solved.size(); ++i) total += design(row, i) * solved[i].back();
    return static_cast<double>(total);
  });
}

}  // namespace

Reference solve_in_quad(const Model& model, const Data& train, const Data& test) {
  // Far below any penalty that must be exact, and far above the rounding of a design whose columns sum to 1.
  constexpr double tie_breaker = 1e-24;
  const Explanation full = explain(model, train);
  const std::size_t size = full.coefficients.size();
  const Values& y = train.at("y");
  const Values w = model.options.weights.empty() ? Values(y.size(), 1) : train.at("w");

  std::vector<Line> lines(size, Line(2 * size + 1));  // A, the Gram matrix, and the right-hand side
  for (std::size_t row = 0; row < y.size(); ++row) {
    for (std::size_t i = 0; i < size; ++i) {
      const Quad left = static_cast<Quad>(w[row]) * full.design(row, i);
      for (std::size_t j = 0; left != 0 && j < size; ++j) {
        if (full.design(row, j) != 0) lines[i][size + j] += left * full.design(row, j);
      }
      lines[i].back() += left * y[row];
    }
  }
  for (std::size_t i = 0; i < size; ++i) {
    for (std::size_t j = 0; j < size; ++j) {
      const Quad penalty = static_cast<Quad>(full.penalty(i, j)) + (i == j && i > 0 ? tie_breaker : 0);
      lines[i][j] = lines[i][size + j] + penalty * y.size();
    }
  }
  eliminate(lines);

  Reference reference{predictions_of(explain(model, test).design, lines)};
  for (std::size_t i = 0; i < size; ++i) reference.edf += static_cast<double>(lines[i][size + i]);
  const Values fitted = predictions_of(full.design, lines);
  for (std::size_t row = 0; row < y.size(); ++row) {
    reference.rss += w[row] * (y[row] - fitted[row]) * (y[row] - fitted[row]);
  }
  return reference;
}

}  // namespace tamarack::internal::test
