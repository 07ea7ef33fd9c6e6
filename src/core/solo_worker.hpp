#pragma once

#include <array>

#include "core/index.hpp"

namespace tamarack::internal {

/// One CPU thread that does a task alone, in SIMD lanes. See worker.hpp for what each loop promises.
struct SoloWorker {
  template <class Body>
  [[gnu::always_inline]] void lanes(int count, const Body& body) const {
#pragma omp simd
    for (int i = 0; i < count; ++i) body(i);
  }

  template <class Body>
  [[gnu::always_inline]] static void inner(int count, const Body& body) {
    SoloWorker().lanes(count, body);
  }

  template <class Body>
  [[gnu::always_inline]] void each(int count, const Body& body) const {
    for (int i = 0; i < count; ++i) body(i);
  }

  template <class Body>
  [[gnu::always_inline]] void grid(int rows, int columns, const Body& body) const {
    for (int i = 0; i < rows; ++i) {
#pragma omp simd
      for (int j = 0; j < columns; ++j) body(i, j);
    }
  }

  template <class Body>
  [[gnu::always_inline]] void spread(int count, int /*rows*/, const Body& body) const {
    for (int i = 0; i < count; ++i) body(*this, i);
  }

  template <class Body>
  [[gnu::always_inline]] void once(const Body& body) const {
    body();
  }

  template <class Term>
  [[gnu::always_inline, nodiscard]] double sum(int count, const Term& term) const {
    return reduce(count, 0, term, [](double a, double b) { return a + b; });
  }

  template <class Term>
  [[gnu::always_inline, nodiscard]] double max(int count, const Term& term) const {
    return reduce(count, -infinity, term, [](double a, double b) { return b > a ? b : a; });
  }

  static void add(double& sum, double term) { sum += term; }

 private:
  /// Keeps a partial result per lane, since compilers may not reorder floating-point sums themselves.
  template <class Term, class Join>
  [[gnu::always_inline]] static double reduce(int count, double identity, const Term& term, const Join& join) {
    constexpr int width = 8;
    int i = 0;
    double result = identity;
    if (count >= width) {
      std::array<double, width> partial{};
      partial.fill(identity);
      for (; i + width <= count; i += width) {
#pragma omp simd
        for (int lane = 0; lane < width; ++lane) partial[lane] = join(partial[lane], term(i + lane));
      }
      result = join(join(join(partial[0], partial[4]), join(partial[2], partial[6])),
                    join(join(partial[1], partial[5]), join(partial[3], partial[7])));
    }
    for (; i < count; ++i) result = join(result, term(i));
    return result;
  }
};

}  // namespace tamarack::internal
