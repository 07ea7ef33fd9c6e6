// The kernels that have a form for GPUs, against plain serial loops, and the choices that depend on the device.
#include "../apps/tamarack/device_choice.hpp"
#include "core/device_blas.hpp"
#include "engine/fixtures.hpp"
#include "passes/gram.hpp"
#include "passes/panel_gram.hpp"
#include "passes/residual.hpp"
#include "solve/plan.hpp"

namespace tamarack::internal::test {
namespace {

Matrix<double> matrix_on_device(const Values& values, Index rows) {
  const auto matrix = allocate<Matrix<double>>("test", rows, std::ssize(values) / rows);
  copy_to_device(ExecutionSpace(), values.data(), std::ssize(values), matrix.data());
  return matrix;
}

Values fetched(const Matrix<double>& matrix, Index rows) {
  return download(ExecutionSpace(), matrix.data(), rows * static_cast<Index>(matrix.extent(1)));
}

/// Groups of unequal sizes, one of them empty, that share one model's basis.
struct UnevenGroups {
  static constexpr Index rows = 2200;
  static constexpr Index groups = 4;
  ExecutionSpace space;
  Data data = sample(1, rows);
  Model model;
  HostMatrix<double> phi;
  Block block{{0, groups}, {}, {{{0, 3}, {3, 3}, {3, 2100}, {2100, rows}}, {}}};
  std::optional<Rows> source;
  Design design;

  explicit UnevenGroups(const std::string& formula)
      : model(fit(take_rows(data, list_of({0, 60})), formula)), phi(explain(model, data).design) {
    data["w"][5] = 0;
    const Rows& own = source.emplace(weighted_rows_of(table_of(data), model));
    const auto for_each_group = [](const HostMatrix<double>& first) {
      const HostMatrix<double> all("test", groups, first.extent(1));
      for (Index group = 0; group < groups; ++group) std::copy_n(first.data(), first.size(), row_of(all, group));
      return all;
    };
    design = Design::of(space, model.basis, for_each_group(model.fits.ranges), for_each_group(model.fits.state),
                        HostArray<GroupTotals>("test", groups));
    design.source = own.source();
  }

  [[nodiscard]] Values serial_grams() const {
    const Index size = model.basis.size();
    const Index side = gram_side(model.basis.size());
    Values grams(groups * side * side);
    block.grouping.for_rows([&](Index group, Index row) {
      std::vector<std::pair<Index, double>> nonzeros{{size, data.at("y")[row]}};
      for (Index i = 0; i < size; ++i) {
        if (phi(row, i) != 0) nonzeros.emplace_back(i, phi(row, i));
      }
      const double weight = data.at("w")[row];
      for (const auto& [i, left] : nonzeros) {
        for (const auto& [j, right] : nonzeros) grams[(group * side + i) * side + j] += weight * left * right;
      }
    });
    return grams;
  }

  /// Of the block, `times` over.
  [[nodiscard]] Values grams(Index spare, double memory, int times = 1) const {
    const Index side = gram_side(model.basis.size());
    const Matrix<double> sums = matrix_on_device(Values((groups + spare) * side * side, missing), groups + spare);
    Workers workers(space, memory);
    for (int time = 0; time < times; ++time) {
      accumulate_grams(workers, design, {space, lay_out_terms(model.basis), design.layout},
                       {space, list_of({0, groups}), block, spare, time > 0}, sums);
    }
    return fetched(sums, groups);
  }
};

TEST(DeviceKernels, GramMatricesMatchASerialSumAndRepeatExactly) {
  for (const auto& [terms, by_panels] :
       {std::pair{"s(x) + te(s(x, k=2), s(z, k=2)) + c(day) + f(v, m=2)", vendor::exists},
        {"n(x, others='z', n_neurons=45) + rbf(v, n_centers=20)", true},
        {"s(x, k=500) + te(s(x, k=2, deg=1), s(z, k=2)) + t(v, n_trees=3, max_depth=2) + l(z)", false}}) {
    SCOPED_TRACE(terms);
    const UnevenGroups own(std::string("y ~ ") + terms);
    EXPECT_EQ(suits_panels(own.design.layout), by_panels && team_threads > 1);
    Values expected = own.serial_grams();
    const double tolerance = 1e-14 * std::ranges::max(expected);
    const Values whole = own.grams(2, infinity);
    EXPECT_LT(distance(whole, expected), tolerance);
    EXPECT_EQ(distance(own.grams(2, infinity), whole), 0);
    // With little memory, panels go in many rounds.
    for (double& entry : expected) entry *= 2;
    EXPECT_LT(distance(own.grams(0, 2e5, 2), expected), 2 * tolerance);
  }
}

TEST(DeviceKernels, ResidualProductsMatchASerialSumAndRepeatExactly) {
  const UnevenGroups own("y ~ s(x) + te(s(x, k=3), s(z, k=2)) + t(v, n_trees=3, max_depth=2) + c(day) + f(v, m=2)");
  constexpr Index groups = UnevenGroups::groups;
  const Index size = own.model.basis.size();
  const Values vectors = Draws(2).uniforms(groups * (size + 1));
  Values expected(vectors.size());
  own.block.grouping.for_rows([&](Index group, Index row) {
    const Index first = group * (size + 1);
    double error = vectors[first + size] * own.data.at("y")[row];
    for (Index i = 0; i < size; ++i) error -= own.phi(row, i) * vectors[first + i];
    for (Index i = 0; i <= size; ++i)
      expected[first + i] += own.data.at("w")[row] * error * (i < size ? own.phi(row, i) : error);
  });
  const auto products = [&] {
    const auto sums = allocate<Matrix<double>>("test", groups + 5, size + 1);
    Workers workers(own.space);
    residual_products(workers, own.design, {own.space, list_of({0, groups}), own.block, 5},
                      matrix_on_device(vectors, groups), sums);
    return fetched(sums, groups);
  };
  EXPECT_LT(distance(products(), expected), 1e-13 * std::ranges::max(expected));
  EXPECT_EQ(distance(products(), products()), 0);
}

TEST(DeviceKernels, ScoresAndCovariancesDoNotDependOnTheirRounds) {
  const Data train = sample(3, 500, 5);
  for (const Criterion criterion : {Criterion::gcv, Criterion::reml}) {
    const auto covariances = [&](std::optional<double> memory) {
      FitOptions options = tuned(grouped());
      options.criterion = criterion;
      options.covariance = true;
      options.solving.memory = memory;
      const Model model = fit(train, "y ~ s(x, k=30) + l(z)", options);
      return Values(model.fits.covariance.data(), model.fits.covariance.data() + model.fits.covariance.size());
    };
    const Values ample = covariances({});
    EXPECT_EQ(distance(covariances({}), ample), 0);
    EXPECT_LT(distance(covariances(7e5), ample), 1e-6 * std::ranges::max(ample));
  }
}

#ifdef TAMARACK_TEAM_WORKERS

TEST(DeviceKernels, SquaresMatchASerialProduct) {
  constexpr Index count = 2;
  constexpr int length = 11;
  for (const int size : {1, 37, 515}) {
    const Values panels = Draws(4).uniforms(count * size * (length + 2), -1, 1);
    const Matrix<double> given = matrix_on_device(panels, count);
    for (const bool with_vendor : {false, true}) {
      const Index step = Index{size} * (size + 3);
      const Matrix<double> results = matrix_on_device(Values(count * step, missing), count);
      Workers workers{ExecutionSpace()};
      device_blas::square(workers, count, size, length, {given.data(), length + 2, Index{size} * (length + 2)},
                          {results.data(), size + 3, step}, with_vendor);
      const Values found = fetched(results, count);
      Values errors;
      for (Index i = 0; i < count * size; ++i) {
        for (Index j = i - i % size; j <= i; ++j) {
          double& error = errors.emplace_back(found[i * (size + 3) + j % size]);
          for (Index k = 0; k < length; ++k) error -= panels[i * (length + 2) + k] * panels[j * (length + 2) + k];
        }
      }
      EXPECT_LT(distance(errors, Values(errors.size())), 1e-14) << size << with_vendor;
    }
  }
}

/// Replaces the lower triangle of A = LLᵀ by L⁻¹, as a textbook does.
void invert_serially(Index size, Index stride, double* a) {
  for (Index i = 0; i < size; ++i) {
    for (Index j = 0; j <= i; ++j) {
      double rest = a[i * stride + j];
      for (Index k = 0; k < j; ++k) rest -= a[i * stride + k] * a[j * stride + k];
      a[i * stride + j] = j == i ? std::sqrt(rest) : rest / a[j * stride + j];
    }
  }
  for (Index i = 0; i < size; ++i) {
    for (Index j = 0; j <= i; ++j) {
      double rest = j == i ? 1 : 0;
      for (Index k = j; k < i; ++k) rest -= a[i * stride + k] * a[k * stride + j];
      a[i * stride + j] = rest / a[i * stride + i];
    }
  }
}

TEST(DeviceKernels, InverseFactorsMatchASerialOne) {
  // In shared memory; in a team's own; on the whole device; in the vendor's batches, with one left over; and singly.
  for (const auto& [size, with_vendor] :
       {std::pair{1, true}, {30, true}, {90, false}, {256, false}, {90, true}, {512, true}}) {
    SCOPED_TRACE(std::to_string(size) + (with_vendor ? " by the vendor" : ""));
    const Index stride = size + 3;
    const Index entries = size * stride;
    // Matrix 1 is not listed, and matrix 2 is not positive definite.
    Values values = Draws(5).uniforms(4 * entries, -1, 1);
    for (Index i = 0; i < Index{4} * size; ++i) values[i * stride + i % size] = i == 2 * size + size / 2 ? -1 : size;
    const Matrix<double> matrices = matrix_on_device(values, 4);
    Workers workers(ExecutionSpace(), 80.0 * static_cast<double>(entries));
    device_blas::invert_cholesky_factors(workers, matrices,
                                         upload(workers.space(), "test", std::vector<Index>{3, 2, 0}), size,
                                         static_cast<int>(stride), with_vendor);
    Values found = fetched(matrices, 4);
    EXPECT_FALSE(std::isfinite(found[3 * entries - stride + size - 1]));
    for (const Index member : {0, 3}) invert_serially(size, stride, &values[member * entries]);
    for (Index i = Index{2} * size; i < Index{3} * size; ++i)
      std::copy_n(&values[i * stride], i % size + 1, &found[i * stride]);
    EXPECT_LT(distance(found, values), 1e-14);
  }
}

#endif

TEST(Planner, KnowsTheDevice) {
  using Routes = std::pair<Solver, Solver>;
  const auto routes = [](const std::string& terms, double rows, Index parameters = 0) {
    const Formula formula = Formula::parse("y ~ " + terms, {});
    const Basis basis(formula, std::vector<LevelsAndPeriod>(formula.inputs.size()));
    const auto route = [&](bool on_gpu) {
      const JobSize job{.groups = 1,
                        .rows_per_group = rows,
                        .workers = on_gpu ? 2000 : 16,
                        .memory = 6e10,
                        .parameters = parameters,
                        .on_gpu = on_gpu};
      return make_plan(basis, job, {}).solver;
    };
    return Routes{route(false), route(true)};
  };
  EXPECT_EQ(routes("te(s(x, k=150), s(z, k=150))", 5e5), Routes(Solver::banded, Solver::cg));
  EXPECT_EQ(routes("te(s(x, k=60), s(z, k=60))", 1e3), Routes(Solver::banded, Solver::banded));
  EXPECT_EQ(routes("s(x, k=5000)", 2e3), Routes(Solver::banded, Solver::banded));
  EXPECT_EQ(routes("t(x, n_trees=10, max_depth=8)", 3e3), Routes(Solver::cg, Solver::direct));
  EXPECT_EQ(routes("t(x, n_trees=20, max_depth=9)", 3e3, 1), Routes(Solver::cg, Solver::direct));
  EXPECT_EQ(routes("t(x, n_trees=300, max_depth=6)", 1e5), Routes(Solver::cg, Solver::cg));
}

TEST(Planner, WeighsATunedBandByItsRowsAndCriterion) {
  const Formula formula = Formula::parse("y ~ te(s(a), s(b), s(c))", {});
  const Basis basis(formula, std::vector<LevelsAndPeriod>(formula.inputs.size()));
  const auto route = [&](double rows, Criterion criterion) {
    const JobSize job{.groups = 1,
                      .rows_per_group = rows,
                      .workers = 2,
                      .memory = 6e10,
                      .parameters = 3,
                      .criterion = criterion,
                      .on_gpu = false};
    return make_plan(basis, job, {}).solver;
  };
  EXPECT_EQ(route(2e4, Criterion::reml), Solver::banded);
  EXPECT_EQ(route(2e4, Criterion::gcv), Solver::banded);
  // Few rows take many probes, and many rows make each pass long.
  EXPECT_EQ(route(2e3, Criterion::reml), Solver::direct);
  EXPECT_EQ(route(2e5, Criterion::reml), Solver::direct);
}

TEST(DeviceChoice, RanksTakeTheVisibleDevicesInTurn) {
  const auto choices = [](const char* listed, bool kokkos_reads_list) {
    return generate(
        4, [&](Index rank) { return program::choose_device(static_cast<int>(rank), 3, listed, kokkos_reads_list); });
  };
  EXPECT_EQ(choices(nullptr, true), (Values{0, 1, 2, 0}));
  EXPECT_EQ(choices("", true), (Values{0, 1, 2, 0}));
  EXPECT_EQ(choices("2,1", true), (Values{0, 1, 0, 1}));
  EXPECT_EQ(choices("2,1", false), (Values{2, 1, 2, 1}));
  EXPECT_EQ(choices("2", true), (Values{0, 0, 0, 0}));
}

}  // namespace
}  // namespace tamarack::internal::test
