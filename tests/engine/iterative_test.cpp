// The matrix-free solver against the dense one.
#include <cmath>

#include "engine/fixtures.hpp"

namespace tamarack::internal::test {
namespace {

FitOptions solved_by(SolverChoice solver, FitOptions options = with_ap(-4)) {
  options.solving.solver = solver;
  return options;
}

Data with_sites(Data data) {
  for (std::size_t row = 0; row < data["y"].size(); ++row) {
    const double site = std::floor(std::fmod(data["v"][row] * 1e4, 200));
    data["site"].push_back(site);
    data["y"][row] += std::sin(site);
  }
  return data;
}

/// On the training rows and on new ones.
Model expect_close(const Data& train, const std::string& formula, FitOptions options, Index most_iterations = 100) {
  SCOPED_TRACE(formula + " at ap=" + std::to_string(options.ap.value_or(0)));
  Data both = with_sites(sample(99, 500));
  std::ranges::fill(both["g"], train.at("g")[0]);
  for (double& time : both["t"]) time += 1e6;
  both = append(train, both);
  options.solving.solver = SolverChoice::cg;
  Model model = fit(train, formula, options);
  options.solving = {SolverChoice::direct};
  EXPECT_LT(distance(predict(model, both), predict(fit(train, formula, options), both)),
            1e-4 * deviation(train.at("y")));
  for (Index group = 0; group < model.groups(); ++group) {
    EXPECT_EQ(model.fits.status(group), Status::ok);
    EXPECT_EQ(model.fits.solver(group), Solver::cg);
    EXPECT_LE(model.fits.iterations(group), most_iterations);
  }
  return model;
}

TEST(Iterative, AStiffTensor) {
  const Data train = sample(1, 5000);
  for (const double ap : {-9, -5, -1, 4, 12, 40})
    expect_close(train, "y ~ te(s(x, k=20), s(z, k=15))", with_ap(ap), 15);
  expect_close(train, "y ~ te(s(x, k=20, ap=12), s(z, k=40, ap=-7))", with_ap(0));
}

TEST(Iterative, ASplineAndLevelsAndATensor) {
  const Data train = with_sites(sample(2, 6000));
  for (const double ap : {-7, -4, 0}) {
    expect_close(train, "y ~ s(v, k=300) + c(site) + te(s(x, k=12), s(z, k=12))", weighted(with_ap(ap)));
    expect_close(train, "y ~ s(x, k=300) + c(site) + te(s(x, k=12), s(z, k=12))", with_ap(ap));
  }
}

TEST(Iterative, NeuronsAndASpline) {
  const Data train = sample(3, 2500);
  for (const double ap : {-9, -6, -3}) {
    expect_close(train, "y ~ n(x, others='z|v|hour', n_neurons=600, act='cos') + s(x, k=30)", with_ap(ap));
  }
}

TEST(Iterative, AForest) {
  const Data train = sample(4, 4000);
  for (const double ap : {-5, -3})
    expect_close(train, "y ~ t(x, others='z|v|hour', n_trees=30, max_depth=5)", with_ap(ap));
}

TEST(Iterative, EveryTerm) {
  const Data train = sample(5, 1500);
  for (const std::string term :
       {"l(x)", "s(x, k=50, deg=2, p=3)", "s(x, k=30, deg=1, p=0)", "f(x, m=30)", "p(x, deg=60)",
        "c(hour, topo='ordinal')", "c(hour, topo='fourier')", "w(x)", "rbf(x, others='z', n_centers=80)",
        "lt(x, others='z')", "pid(x, d_pen=0)", "t(x, n_trees=1, max_leaves=40, sp_alpha=1)",
        "phys(x, k=40, D0=4, D2=1)", "phys(x, others='z', k=6, D0_1=1, D2_0=-1)",
        "phys(x, basis='fourier', n_coeffs=6)", "te(s(x), c(day))", "te(c(day, topo='ordinal'), f(x, m=2), s(z, k=2))",
        "te(s(x, k=3), t(z, n_trees=2, max_depth=2))", "te(s(x, k=2), s(z, k=2), s(v, k=2))"}) {
    expect_close(train, "y ~ " + term + " + l(v) + s(z)", weighted(with_ap(-4)), 300);
  }
}

TEST(Iterative, Multigrid) {
  // Uneven cover leaves the corners empty, and a small budget leaves no room for the band.
  Data train = sample(6, 20'000);
  for (Index row = 0; row < 20'000; ++row) train["z"][row] *= std::sin(train["x"][row]);
  for (const std::string aps : {"ap=-5), s(z, k=97, ap=-5", "ap=-1), s(z, k=97, ap=-1", "ap=1), s(z, k=97, ap=-6",
                                "ap=-7), s(z, k=97, ap=-7"}) {
    const std::string formula = "y ~ te(s(x, k=100, " + aps + "))";
    FitOptions options = with_ap(0);
    options.solving.memory = 2e7;
    const Model model = fit(train, formula, options);
    const Model banded = fit(train, formula, solved_by(SolverChoice::direct));
    ASSERT_EQ(model.fits.solver(0), Solver::cg);
    ASSERT_EQ(banded.fits.solver(0), Solver::banded);
    EXPECT_LT(model.fits.iterations(0), 60) << aps;

    const Data test = sample(7, 2000);
    EXPECT_LT(distance(predict(model, test), predict(banded, test)), 1e-4 * deviation(train["y"])) << aps;
  }
}

TEST(Iterative, ABandedSolveIsAsExactAsADenseOne) {
  const Data train = sample(8, 3000);
  const Data test = sample(9, 300);
  for (const char* formula : {"y ~ te(s(x, k=25), s(z, k=12))", "y ~ te(s(x, k=20), c(hour))"}) {
    for (const double ap : {-9, -3, 3, 12}) {
      FitOptions options = solved_by(SolverChoice::direct, weighted(with_ap(ap)));
      const Model dense = fit(train, formula, options);
      options.solving.memory = 5e6;
      const Model banded = fit(train, formula, options);
      ASSERT_EQ(dense.fits.solver(0), Solver::direct);
      ASSERT_EQ(banded.fits.solver(0), Solver::banded);
      EXPECT_LT(distance(predict(banded, test), predict(dense, test)), 1e-6) << formula << ap;
    }
  }
}

TEST(Iterative, SingularGroupsGetTheSameLeastNormFit) {
  for (const Index rows : {1, 2, 3, 5}) {
    const Data train = sample(10, rows);
    const Data test = sample(11, 50);
    const std::string formula = "y ~ s(x) + l(v) + te(s(z, k=4), s(v, k=3))";
    const Values direct = predict(fit(train, formula), test);
    EXPECT_LT(distance(predict(fit(train, formula, solved_by(SolverChoice::cg)), test), direct), 1e-4) << rows;
  }
}

TEST(Iterative, ConstantInputsJitterAndTermMeans) {
  Data train = sample(12, 800, 3);
  std::ranges::fill(train["v"], 3);
  for (double& y : train["y"]) y += 1e9;
  FitOptions options = weighted(grouped());
  options.jitter = 1e-3;
  const std::string formula = "y ~ s(x, k=40) + s(v) + c(day) + f(z, m=40)";
  const Model model = expect_close(train, formula, options);
  const Model direct = fit(train, formula, options);
  for (const char* name : {"intercept", "term:s(v)", "term:s(x)"}) {
    EXPECT_LT(distance(values_of(predict_terms(model, train)[name]), values_of(predict_terms(direct, train)[name])),
              1e-3)
        << name;
  }
}

TEST(Iterative, WeakPreconditionersAreRightOrFail) {
  const Data train = sample(13, 1000);
  for (const Preconditioning kind : {Preconditioning::none, Preconditioning::jacobi}) {
    FitOptions options = solved_by(SolverChoice::cg);
    options.solving.preconditioner = kind;
    EXPECT_GT(expect_close(train, "y ~ te(s(x), s(z)) + c(day)", options, 2000).fits.iterations(0), 30);
    for (const double ap : {-9, 4, 12}) {
      options.ap = ap;
      if (!has_failed(fit(train, "y ~ s(x, k=40) + s(z)", options).fits.status(0)))
        expect_close(train, "y ~ s(x, k=40) + s(z)", options, 2000);
    }
  }
}

TEST(Iterative, AGroupThatDoesNotConvergeFailsAlone) {
  Data train = sample(14, 1000, 2);
  for (Index row = 0; row < 1000; ++row) train["y"][row] *= train["g"][row];
  FitOptions options = solved_by(SolverChoice::cg, grouped());
  options.solving.max_iterations = 2;
  const Model model = fit(train, "y ~ s(x, k=50) + s(z, k=50) + c(hour)", options);
  EXPECT_EQ(model.fits.status(0), Status::ok);
  EXPECT_EQ(model.fits.status(1), Status::not_converged);
  EXPECT_GT(model.fits.residual(1), 1e-6);
  EXPECT_TRUE(std::isnan(predict(model, train)[1]));
}

TEST(Iterative, AnOperatorTooStiffToIterateIsNotOk) {
  const Model model = fit(sample(15, 300), "y ~ phys(x, D0=4, D2=1)", solved_by(SolverChoice::cg, with_ap(20)));
  EXPECT_EQ(model.fits.status(0), Status::too_stiff);
}

TEST(Planner, PicksTheRouteByCostAndMemory) {
  const Data train = sample(16, 2000);
  const auto route = [&](const std::string& formula, std::optional<double> memory = {}) {
    FitOptions options = with_ap(-2);
    options.solving.memory = memory;
    const Model model = fit(train, formula, options);
    EXPECT_EQ(model.fits.status(0), Status::ok) << formula;
    return model.fits.solver(0);
  };
  EXPECT_EQ(route("y ~ s(x, k=200) + s(z, k=200)"), Solver::direct);
  EXPECT_EQ(route("y ~ s(x, k=200) + s(z, k=200)", 3e6), Solver::cg);
  EXPECT_EQ(route("y ~ s(x, k=5000)"), Solver::banded);
  EXPECT_EQ(route("y ~ t(x, others='z', n_trees=20, max_depth=9)"), Solver::cg);
}

TEST(Planner, FallsBackOnADenseSolveThatFits) {
  FitOptions options = with_ap(-5);
  options.solving.max_iterations = 1;
  const Model model =
      fit(sample(17, 300), "y ~ t(x, others='z', n_trees=1, max_depth=10) + t(v, n_trees=1, max_depth=9)", options);
  EXPECT_EQ(model.fits.status(0), Status::ok);
  EXPECT_EQ(model.fits.solver(0), Solver::direct);
}

TEST(Planner, RefusesAJobThatCannotFit) {
  FitOptions options = with_ap(-2);
  options.solving.memory = 1e7;
  EXPECT_THAT([&] { fit(sample(1, 50), "y ~ te(s(x, k=1000), s(z, k=1000))", options); },
              testing::ThrowsMessage<Error>(testing::ContainsRegex("needs [0-9.]+ GB of memory, but only 10 MB")));
  EXPECT_THAT(
      [&] { fit(sample(1, 50), "y ~ t(x, n_trees=1000, max_depth=9, ap=-9)", solved_by(SolverChoice::direct)); },
      fails_with("directly needs"));
}

}  // namespace
}  // namespace tamarack::internal::test
