#include "solve/dense/shared_factors.hpp"

#include "solve/dense/null_space.hpp"

namespace tamarack::internal {

#ifdef TAMARACK_TEAM_WORKERS

void SharedFactors::solve(const SolveContext& /*context*/, Workers& /*workers*/, const DenseBatch& systems,
                          const Solutions& /*solutions*/, const SolveAlone& solve_alone) {
  solve_alone(list_of({0, static_cast<Index>(systems.groups.size())}));
}

#else

namespace {

std::vector<double> row_at(const Matrix<double>& matrix, Index row) {
  return {row_of(matrix, row), row_of(matrix, row + 1)};
}

SharedFactor factor_of(const DenseBatch& systems, const Solutions& solutions, Index member) {
  const DenseSystem system = systems[member];
  const SolveState& progress = system.progress;
  const Index size = system.size;
  SharedFactor factor{row_at(systems.ap, member)};
  factor.is_sound =
      progress.status == Status::ok && !progress.inexact_factor && Solved{0, 0, progress.trace}.is_trusted(0);
  if (!factor.is_sound) return factor;
  factor.trace = progress.trace;
  factor.outcome = solutions.outcomes(member);
  factor.scale.assign(system.scale, system.scale + size);
  factor.penalty.assign(system.penalty, system.penalty + size);
  factor.column_means = row_at(solutions.column_means, member);
  factor.term_edf = row_at(solutions.term_edf, member);
  factor.inverse.resize(size * size);
  for (Index i = 0; i < size; ++i) std::copy_n(system.matrix + i * system.side, i + 1, &factor.inverse[i * size]);
  // The rows of ZZᵀ, after the intercept is eliminated as in NullSpace.
  for (Index i = 1; i < size && !progress.may_damp; ++i) {
    if (system.ties[i] == 0) continue;
    const auto row = factor.null_signals.insert(factor.null_signals.end(), size, 0.0);
    for (Index j = 1; j < size; ++j) {
      row[j] = (i == j ? system.ties[i] : system.matrix[lesser(i, j) * system.side + greater(i, j)]) /
               DenseSystem::light_tie;
      row[0] -= row[j] * system.scale[j] * system.gram[j * system.side] * system.scale[0];
    }
  }
  return factor;
}

/// Some members with one factor. Their vectors are the columns of matrices.
struct FactorUsers {
  static constexpr int most = 32;
  const SharedFactor* factor;
  std::span<const Index> members;
};

struct SharedFactorTask {
  static constexpr int most = FactorUsers::most;
  DenseBatch systems;
  Solutions solutions;
  const FactorUsers* users;
  std::uint8_t* is_solved;  ///< by member

  double* scratch(Arena& arena) const { return arena.take<double>(Index{2} * most * systems.layout.size); }

  void operator()(const Worker& worker, double* vectors, Index item) const {
    const SharedFactor& factor = *users[item].factor;
    const std::span<const Index> members = users[item].members;
    const int size = systems.layout.size;
    const int width = round_up(static_cast<int>(members.size()), lane_count);
    double* spare = vectors + Index{most} * size;
    const auto scale = [&] {
      worker.grid(size, width, [=, by = factor.scale.data()](Index i, int j) { vectors[i * width + j] *= by[i]; });
    };
    const auto squares = [&](const double* matrix, int rows, const double* weights) {
      std::array<double, most> sums{};
      for (Index i = 0; i < rows; ++i) {
        worker.lanes(width, [&, row = matrix + i * width, weight = weights == nullptr ? 1 : weights[i]](int j) {
          sums[j] += weight * row[j] * row[j];
        });
      }
      return sums;
    };

    std::fill_n(vectors, size * width, 0.0);
    for (Index j = 0; j < std::ssize(members); ++j) {
      const double* products = row_of(systems.grams, members[j]) + Index{size} * systems.side();
      for (Index i = 0; i < size; ++i) vectors[i * width + j] = products[i];
    }
    systems.spectra.rotate(worker, systems.layout, members[0], false, vectors, width, spare);
    scale();
    const auto loose = static_cast<int>(factor.null_signals.size() / size);
    multiply(worker, {factor.null_signals.data(), loose, size, size}, {vectors, size, width, width}, spare, width);
    const auto signals = squares(spare, loose, nullptr);
    const MatrixView inverse{factor.inverse.data(), size, size, size};
    multiply(worker, inverse, {vectors, size, width, width}, spare, width);
    const auto explained = squares(spare, size, nullptr);
    multiply(worker, inverse.transposed(), {spare, size, width, width}, vectors, width);
    const auto roughness = squares(vectors, size, factor.penalty.data());
    scale();
    systems.spectra.rotate(worker, systems.layout, members[0], true, vectors, width, spare);

    for (Index j = 0; j < std::ssize(members); ++j) {
      const Index member = members[j];
      Solution outcome = factor.outcome;
      const double total = outcome.target_squares = systems[member].target_squares();
      outcome.iterations = 0;
      outcome.rss = total - explained[j] - roughness[j];
      outcome.reml.misfit = outcome.rss + roughness[j];
      if (!is_finite(outcome.rss) || !Solved{0, outcome.rss, factor.trace}.is_trusted(total) ||
          signals[j] > NullSpace::signal_level * NullSpace::signal_level * total)
        continue;
      is_solved[member] = 1;
      solutions.outcomes(member) = outcome;
      for (Index i = 0; i < size; ++i) solutions.coefficients(member, i) = vectors[i * width + j];
      std::ranges::copy(factor.column_means, row_of(solutions.column_means, member));
      std::ranges::copy(factor.term_edf, row_of(solutions.term_edf, member));
    }
  }
};

}  // namespace

void SharedFactors::solve(const SolveContext& context, Workers& workers, const DenseBatch& systems,
                          const Solutions& solutions, const SolveAlone& solve_alone) {
  const auto count = static_cast<Index>(systems.groups.size());
  // These read each member's own factor.
  const bool may_share =
      context.passes != nullptr && !context.options.covariance && !context.basis.formula().has_shapes();
  std::vector<Index> alone;
  std::map<Index, std::vector<Index> > by_design;
  for (Index member = 0; member < count; ++member) {
    const Index design = may_share ? context.passes->shared_design(systems.groups(member)) : -1;
    (design < 0 ? alone : by_design[design]).push_back(member);
  }
  if (!may_share || by_design.empty()) return solve_alone(alone);

  for (Index member = 0; member < count; ++member) systems.progress(member).stage = SolveState::Stage::done;
  if (std::ssize(factors_) > context.passes->shared_designs())
    std::erase_if(factors_, [&](const auto& entry) { return !by_design.contains(entry.first); });
  for (const auto& [design, members] : by_design) {
    if (!factors_.contains(design)) alone.push_back(members[0]);
  }
  solve_alone(alone);
  std::vector<std::uint8_t> is_solved(count);
  for (const Index member : alone) is_solved[member] = 1;

  std::vector<FactorUsers> users;
  for (auto& [design, members] : by_design) {
    if (!factors_.contains(design)) factors_[design] = factor_of(systems, solutions, members[0]);
    const SharedFactor& factor = factors_[design];
    std::erase_if(members, [&](Index member) {
      return is_solved[member] != 0 || !factor.is_sound ||
             !std::equal(factor.ap.begin(), factor.ap.end(), row_of(systems.ap, member));
    });
    const Index each = std::min<Index>(FactorUsers::most, round_up(divide_up(count, workers.count()), lane_count));
    for (Index first = 0; first < std::ssize(members); first += each)
      users.push_back({&factor, std::span(members).subspan(first, std::min(each, std::ssize(members) - first))});
  }
  workers.run("shared_factors", std::ssize(users),
              SharedFactorTask{systems, solutions, users.data(), is_solved.data()});
  std::vector<Index> rest = list_of({0, count});
  std::erase_if(rest, [&](Index member) { return is_solved[member] != 0; });
  if (!rest.empty()) solve_alone(rest);
}

#endif

}  // namespace tamarack::internal
