#pragma once

#include "solve/dense/active_set.hpp"
#include "solve/dense/shapes.hpp"

namespace tamarack::internal {

/// One member's quadratic program, with what its worker needs to solve it.
///
/// The factor has the ties ZZᵀ of null_space.hpp, though a move along them costs nothing. Where such a move would help
/// to meet an inequality, the unknowns are w and v, with x = x₀ + L⁻ᵀw + stretch·ZZᵀv. So it costs next to nothing.
/// Moving x₀ along the ties, and solving again, takes out the rest.
class ShapeProgram {
 public:
  struct Scratch {
    ActiveSet active;
    double* slacks;
    double* coefficients;
    double* normal;
    double* move;
    double* other;
    double* spare;

    KOKKOS_FUNCTION Scratch(int size, int inequalities, Arena& arena)
        : active(2 * size, lesser(size, inequalities), arena),
          slacks(arena.take<double>(inequalities)),
          coefficients(arena.take<double>(size)),
          normal(arena.take<double>(Index{2} * size)),
          move(arena.take<double>(size)),
          other(arena.take<double>(size)),
          spare(arena.take<double>(size)) {}
  };

  struct Batch {
    DenseBatch systems;
    Array<Inequality> inequalities;
    Matrix<double> state;
    Matrix<double> starts;

    KOKKOS_FUNCTION Scratch scratch(Arena& arena) const {
      return {systems.layout.size, static_cast<int>(inequalities.size()), arena};
    }
  };

  KOKKOS_FUNCTION ShapeProgram(const Worker& worker, const Batch& batch, const Scratch& scratch, Index member)
      : worker_(worker),
        batch_(batch),
        system_(batch.systems[member]),
        member_(member),
        size_(system_.size),
        own_(scratch) {}

  [[nodiscard]] KOKKOS_FUNCTION const ActiveSet& active() const { return own_.active; }

  /// Leaves x - x₀ in the scratch's `move`, and may move x₀. False if rounding kept it from the answer.
  [[nodiscard]] KOKKOS_FUNCTION bool solve() {
    constexpr int most_rounds = 8;
    constexpr double faint_pull = 1e-8;  // relative to y
    const double* v = own_.active.point + size_;
    for (int round = 0; round < most_rounds && solve_from_start(); ++round) {
      const double pull = worker_.sum(size_, [=](int i) { return v[i] * v[i]; });
      if (pull <= faint_pull * faint_pull * system_.target_squares()) return true;
      add_tied_move(row_of(batch_.starts, member_));
    }
    return false;
  }

  /// result = ΦᵀWΦ·vector, in the system's coordinates and another array.
  KOKKOS_FUNCTION void multiply_gram(const double* vector, double* result) const {
    worker_.lanes(size_, [&](int i) { own_.spare[i] = system_.scale[i] * vector[i]; });
    multiply(worker_, {own_.spare, 1, size_, size_}, {system_.gram, size_, size_, static_cast<int>(system_.side)},
             result, size_);
    worker_.lanes(size_, [&](int i) { result[i] *= system_.scale[i]; });
  }

 private:
  static constexpr double stretch = 1e7;
  // Shares of the coefficients' size, or of y's, by which an inequality may be broken: at the start, and by rounding.
  static constexpr double negligible = 1e-12;
  static constexpr double tolerance = 1e-8;

  /// Of up to three coefficients.
  struct Difference {
    int column;
    int step;
    int count;
    double weights[3];

    [[nodiscard]] KOKKOS_FUNCTION double of(const double* coefficients) const {
      double total = 0;
      for (int j = 0; j < count; ++j) total += weights[j] * coefficients[column + j * step];
      return total;
    }
  };

  [[nodiscard]] KOKKOS_FUNCTION bool solve_from_start() {
    const auto count = static_cast<int>(batch_.inequalities.size());
    ActiveSet& active = own_.active;
    active.start(worker_, size_);
    worker_.lanes(size_, [&](int i) { own_.move[i] = 0; });
    for (int step = 0; step < 100 + 20 * count; ++step) {
      find_slacks();
      const double worst_of_all = worker_.max(count, [&](int k) { return -own_.slacks[k]; });
      worker_.each(active.count, [&](int k) { own_.slacks[active.names[k]] = 0; });
      const double worst = worker_.max(count, [&](int k) { return -own_.slacks[k]; });
      if (!(worst > negligible)) return worst_of_all <= tolerance;
      const auto broken =
          static_cast<int>(worker_.max(count, [&](int k) { return -own_.slacks[k] == worst ? k : -1.0; }));
      const Difference difference = difference_of(broken);
      const double lack = -difference.of(own_.coefficients);
      find_normal(difference);
      if (!active.take_in(worker_, broken, own_.normal, lack)) return false;
      system_.solve_upper(worker_, active.point, own_.move);
      if (active.size > size_) add_tied_move(own_.move);
    }
    return false;
  }

  [[nodiscard]] KOKKOS_FUNCTION static const Spline& spline_of(const MarginLayout& margin) {
    return *std::get_if<Spline>(&margin.margin.effect);
  }

  [[nodiscard]] KOKKOS_FUNCTION Difference difference_of(int index) const {
    const Inequality inequality = batch_.inequalities(index);
    const MarginLayout& margin = batch_.systems.layout.margins(inequality.margin);
    const Spline& spline = spline_of(margin);
    const double sign = spline.constraint.sign;
    if (spline.constraint.order == 1) return {inequality.column, margin.penalty.inner, 2, {-sign, sign, 0}};
    const double* state = row_of(batch_.state, batch_.systems.groups(member_)) + margin.state;
    const int entry = margin.penalty.entry_of(inequality.column - margin.penalty.first_column);
    const double first = spline.place(state, entry);
    const double share = (spline.place(state, entry + 1) - first) / (spline.place(state, entry + 2) - first);
    return {inequality.column, margin.penalty.inner, 3, {sign * (1 - share), -sign, sign * share}};
  }

  /// Each inequality's value at x, over the size of what it compares.
  KOKKOS_FUNCTION void find_slacks() const {
    const double* start = row_of(batch_.starts, member_);
    worker_.lanes(size_, [&](int i) { own_.other[i] = start[i] + own_.move[i]; });
    batch_.systems.to_coefficients(worker_, member_, own_.other, own_.coefficients, own_.spare);
    for (int first = 0; first < static_cast<int>(batch_.inequalities.size());) {
      const MarginLayout& margin = batch_.systems.layout.margins(batch_.inequalities(first).margin);
      const PenaltyBlock block = margin.penalty;
      const double* diagonal = system_.gram + block.first_column * (system_.side + 1);
      const double* own = own_.coefficients + block.first_column;
      // Coefficients of this size would make the term as large as y.
      const double data = worker_.sum(block.columns, [&](int i) { return diagonal[i * (system_.side + 1)]; });
      const double size = greater(data > 0 ? math::sqrt(system_.target_squares() / data) : 0,
                                  worker_.max(block.columns, [=](int i) { return math::fabs(own[i]); }));
      const int count = block.columns / block.size * (block.size - spline_of(margin).constraint.order);
      worker_.each(count, [&](int k) {
        own_.slacks[first + k] = size > 0 ? difference_of(first + k).of(own_.coefficients) / size : 0;
      });
      first += count;
    }
  }

  /// x += stretch·ZZᵀv, with the intercept's part of those null directions, which Z leaves out.
  KOKKOS_FUNCTION void add_tied_move(double* x) const {
    double* along = own_.spare;
    stretch_along_ties(own_.active.point + size_, along);
    const double mean = worker_.sum(size_, [&](int i) { return system_.gram[i] * system_.scale[i] * along[i]; });
    worker_.lanes(size_, [&](int i) { x[i] += i == 0 ? -system_.scale[0] * mean : along[i]; });
  }

  KOKKOS_FUNCTION void stretch_along_ties(const double* vector, double* result) const {
    worker_.each(size_, [&](int i) { result[i] = stretch / DenseSystem::light_tie * system_.tied(i, vector); });
  }

  /// The inequality as one on w and v, from its row in the system's coordinates.
  KOKKOS_FUNCTION void find_normal(const Difference& difference) {
    constexpr double least_share = 1e-4;  // of v in the normal's square, above what the error of Z can give
    double* row = own_.other;
    double* normal = own_.normal;
    worker_.lanes(size_, [=](int i) { row[i] = 0; });
    worker_.each(difference.count,
                 [&](int j) { row[difference.column + j * difference.step] = difference.weights[j]; });
    batch_.systems.spectra.rotate(worker_, batch_.systems.layout, member_, false, row, 1, own_.spare);
    worker_.lanes(size_, [&](int i) { row[i] *= system_.scale[i]; });
    system_.solve_lower(worker_, row, normal);
    double* tied = normal + size_;
    stretch_along_ties(row, tied);
    const double along = worker_.sum(size_, [=](int i) { return tied[i] * tied[i]; });
    if (along > least_share * worker_.sum(size_, [=](int i) { return normal[i] * normal[i]; })) {
      own_.active.size = 2 * size_;
    } else {
      worker_.lanes(size_, [=](int i) { tied[i] = 0; });
    }
  }

  const Worker& worker_;
  const Batch& batch_;
  DenseSystem system_;
  Index member_;
  int size_;
  Scratch own_;
};

}  // namespace tamarack::internal
