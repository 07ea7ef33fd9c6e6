#include <cmath>

#include <fmt/format.h>

#include "engine/fixtures.hpp"
#include "support/whole_csv.hpp"

namespace tamarack::internal::test {
namespace {

constexpr const char* mixed = "y ~ s(x) + l(v) + c(day) + f(hour, m=3, period=24) + te(s(x, k=3), s(z, k=3))";

FitOptions by_gcv(FitOptions options = tuned()) {
  options.criterion = Criterion::gcv;
  return options;
}

/// `pattern` has a {} for each margin's ap.
std::string with_aps(const std::string& pattern, const Values& aps) {
  std::string text = pattern;
  for (const double ap : aps) text.replace(text.find("{}"), 2, fmt::format("{}", ap));
  return text;
}

Values chosen(const Model& model, Index group = 0) {
  return {row_of(model.fits.ap, group), row_of(model.fits.ap, group + 1)};
}

double pooled_score(const Model& model) {
  double sum = 0;
  double rows = 0;
  for (Index group = 0; group < model.groups(); ++group) {
    const bool is_gcv = model.options.criterion == Criterion::gcv;
    const double score = is_gcv ? std::log(model.fits.gcv(group)) : model.fits.reml(group) / model.fits.rows(group);
    if (!std::isfinite(score)) continue;
    sum += static_cast<double>(model.fits.rows(group)) * score;
    rows += static_cast<double>(model.fits.rows(group));
  }
  return sum / rows;
}

/// No nearby point of stated penalties has a lower score.
void expect_minimum(const Data& train, const std::string& pattern, const Model& model, const FitOptions& options) {
  for (std::size_t margin = 0; margin < chosen(model).size(); ++margin) {
    for (const double step : {-0.2, -0.01, 0.01, 0.2}) {
      Values aps = chosen(model);
      aps[margin] += step;
      EXPECT_GT(pooled_score(fit(train, with_aps(pattern, aps), options)), pooled_score(model) - 1e-8)
          << pattern << ", margin " << margin << ", step " << step;
    }
  }
}

TEST(Tuning, ReachesTheScoresOfMgcv) {
  const Table table =
      read_csv(TAMARACK_TEST_DIR "/engine/mgcv/scores.csv", {{"g"}, {"a"}, {"b"}, {"c"}, {"y"}, {"gcv"}});
  const Model model = fit(table, "y ~ s(a) + s(b) + s(c)", by_gcv(tuned(grouped())));
  ASSERT_EQ(model.groups(), 4);
  for (Index group = 0; group < 4; ++group) {
    EXPECT_NEAR(model.fits.gcv(group) / table["gcv"].value(120 * group), 0.99, 0.0101) << group;
  }
}

TEST(Tuning, EndsAtAMinimumThatStatedPenaltiesRepeat) {
  const Data train = sample(1, 300);
  for (const std::string pattern :
       {"y ~ s(x, ap={}) + l(v, ap={}) + c(day, ap={}) + f(hour, m=3, period=24, ap={})",
        "y ~ te(s(x, k=4, ap={}), s(z, k=3, ap={})) + c(hour, topo='ordinal', ap={})",
        "y ~ phys(x, k=10, D0=4, D2=1, ap={}) + t(v, n_trees=4, max_depth=2, ap={}) + n(z, n_neurons=9, ap={})"}) {
    FitOptions options = weighted(by_gcv());
    options.gamma = 1.2;
    std::string formula = pattern;
    for (std::size_t at = 0; (at = formula.find("{}")) != std::string::npos;) formula.replace(at, 2, "'auto'");
    const Model model = fit(train, formula, options);
    EXPECT_LT(distance(predict(fit(train, with_aps(pattern, chosen(model)), options), train), predict(model, train)),
              1e-9);
    expect_minimum(train, pattern, model, options);
  }
}

TEST(Tuning, FitsAsMgcvDoesByReml) {
  const Table table = read_csv(TAMARACK_TEST_DIR "/engine/mgcv/reml.csv",
                               {{"g"}, {"a"}, {"b"}, {"c"}, {"level"}, {"w"}, {"y"}, {"additive"}, {"tensor"}});
  const double sd = deviation(values_of(table["y"]));
  for (const auto& [column, formula] : {std::pair("additive", "y ~ s(a) + s(b) + l(c) + c(level)"),
                                        std::pair("tensor", "y ~ te(s(a, k=4), s(b, k=4))")}) {
    EXPECT_LT(distance(predict(fit(table, formula, weighted(tuned(grouped()))), table), values_of(table[column])),
              1e-3 * sd)
        << formula;
  }
}

TEST(Tuning, FitsCyclesAndByAsMgcvDoes) {
  const Table table = read_csv(TAMARACK_TEST_DIR "/engine/mgcv/terms.csv",
                               {{"x"}, {"h"}, {"z"}, {"level"}, {"y"}, {"cyclic"}, {"varying"}, {"by_level"}});
  const double sd = deviation(values_of(table["y"]));
  for (const auto& [column, formula] : {std::pair("cyclic", "y ~ te(s(h, period=24, k=8), s(x, k=4))"),
                                        std::pair("varying", "y ~ s(h, period=24) + s(x, by=z) + c(level, by=z)"),
                                        std::pair("by_level", "y ~ s(h, period=24, by=c(level)) + s(x)")}) {
    EXPECT_LT(distance(predict(fit(table, formula, tuned()), table), values_of(table[column])), 1e-3 * sd) << formula;
  }
}

TEST(Tuning, EliminatingAWideCategoryChangesNothing) {
  Data train = sample(3, 1200, 2);
  Draws draws(4);
  const Values effects = draws.uniforms(130, -1, 1);
  for (std::size_t row = 0; row < train["y"].size(); ++row) {
    const Index item = draws.below(130);
    train["item"].push_back(static_cast<double>(item));
    // A term of it lies wholly in the category's span.
    train["size"].push_back(effects[(item + 1) % 130]);
    train["y"][row] += effects[item] * (1 + train["z"][row]) + std::sin(3 * train["size"][row]);
  }
  FitOptions options = weighted(tuned(grouped()));
  options.time = "t";
  for (const std::string by : {"", ", by=z"}) {
    options.jitter = by.empty() ? 0 : 1e-5;
    const auto fit_with = [&](const std::string& topology) {
      return fit(train, fmt::format("y ~ s(x, k=4) + c(item{}{}) + s(size, k=4) + l(v)", by, topology), options);
    };
    // The same penalty, by a name that is not eliminated.
    const Model whole = fit_with(", topo='ordinal', p_order=0");
    EXPECT_LT(distance(predict(fit_with(""), train), predict(whole, train)), 1e-7) << by;
  }
}

TEST(Tuning, EndsAtAMinimumOfReml) {
  Data train = sample(1, 300, 2);
  train.erase("t");
  FitOptions pooled = weighted(tuned(grouped()));
  pooled.pool = true;
  const std::string pattern =
      "y ~ te(s(x, k=4, ap={}), s(z, k=3, ap={})) + c(day, ap={}) + f(hour, m=3, period=24, ap={})";
  for (const FitOptions& options : {weighted(tuned()), pooled})
    expect_minimum(train, pattern,
                   fit(train, "y ~ te(s(x, k=4), s(z, k=3)) + c(day) + f(hour, m=3, period=24)", options), options);
}

TEST(Tuning, LeavesStatedPenaltiesAlone) {
  const Values aps = chosen(fit(sample(2, 200), "y ~ s(x, ap=-1) + te(s(z, k=3, ap=2), s(v, k=3)) + c(day)", tuned()));
  EXPECT_EQ(aps[0], -1);
  EXPECT_EQ(aps[1], 2);
  EXPECT_TRUE(std::isfinite(aps[2] + aps[3]));
}

TEST(Tuning, DoesNotDependOnUnitsOrOrder) {
  for (unsigned seed = 0; seed < 8; ++seed) {
    const FitOptions options = weighted(seed < 4 ? by_gcv() : tuned());
    const Data train = sample(seed, 150 + 60 * (seed % 4));
    const Values expected = predict(fit(train, mixed, options), train);
    const double allowed = 1e-5 * deviation(train.at("y"));
    for (const double factor : {1e-12, 1e9}) {
      Data scaled = train;
      for (double& weight : scaled["w"]) weight *= factor;
      for (double& y : scaled["y"]) y /= factor;
      Values found = predict(fit(scaled, mixed, options), train);
      for (double& value : found) value *= factor;
      EXPECT_LT(distance(found, expected), allowed) << seed << " " << factor;
    }
    const Data shuffled = take_rows(train, Draws(seed).permutation(std::ssize(train.at("y"))));
    const char* reordered = "y ~ te(s(z, k=3), s(x, k=3)) + f(hour, m=3, period=24) + c(day) + l(v) + s(x)";
    EXPECT_LT(distance(predict(fit(shuffled, reordered, options), train), expected), allowed) << seed;
  }
}

TEST(Tuning, FollowsThePhysicalUnitsOfAnInput) {
  Data train = sample(3, 200);
  const Model model = fit(train, "y ~ phys(x, k=12)", tuned());
  const Values expected = predict(model, train);
  for (double& x : train["x"]) x *= 1e6;
  const Model stretched = fit(train, "y ~ phys(x, k=12)", tuned());
  EXPECT_NEAR(stretched.fits.ap(0, 0), model.fits.ap(0, 0) + 24, 1e-3);
  EXPECT_LT(distance(predict(stretched, train), expected), 1e-5);
}

TEST(Tuning, FollowsANoiselessSeries) {
  const Values x = evenly(200, 0, 3);
  for (const double wave : {0.0, 1.0}) {
    const Data train{{"x", x}, {"y", generate(200, [&](Index i) { return 2 * x[i] + wave * std::sin(2 * x[i]); })}};
    EXPECT_LT(distance(predict(fit(train, "y ~ s(x, k=30)", {}), train), train.at("y")), wave == 0 ? 1e-9 : 1e-5);
  }
}

TEST(Tuning, GivesTinyAndConstantGroupsTheSmoothestFit) {
  const Data train{{"g", {0, 0, 0, 1, 1, 2, 3, 3, 3, 3}},
                   {"x", {0, 1, 2, 0, 1, 5, 0, 1, 2, 3}},
                   {"y", {0, 2, 1, 3, 5, 7, 4, 4, 4, 4}}};
  const Model model = fit(train, "y ~ s(x)", by_gcv(tuned(grouped())));
  EXPECT_LT(distance(predict(model, train), {0.5, 1, 1.5, 3, 5, 7, 4, 4, 4, 4}), 1e-5);
  for (Index group = 0; group < 4; ++group) EXPECT_TRUE(std::isfinite(model.fits.ap(group, 0)));
}

TEST(Tuning, SharesTheEdfAmongTheTerms) {
  const Data train = sample(5, 300);
  const Model model = fit(train, "y ~ s(x, ap=12) + s(z, k=4, ap=-12) + l(v, ap=12) + c(day, ap=-9)", tuned());
  EXPECT_LT(distance({row_of(model.fits.term_edf, 0), row_of(model.fits.term_edf, 1)}, {1, 6, 0, 6}), 1e-4);
  EXPECT_NEAR(model.fits.edf(0), 14, 1e-4);
}

TEST(Tuning, PoolsByTheMeanLogScore) {
  Data train = sample(6, 400, 5);
  // A group with no score at any useful penalty, one whose score is 0, and one in other units.
  train = append(train, take_rows(sample(7, 400, 6), {5, 5}));
  for (std::size_t row = 0; row < train["y"].size(); ++row)
    train["y"][row] *= train["g"][row] == 1 ? 1e3 : train["g"][row];
  FitOptions options = by_gcv(tuned(grouped()));
  options.pool = true;
  const Model model = fit(train, "y ~ s(x) + c(day)", options);
  for (Index group = 1; group < model.groups(); ++group) EXPECT_EQ(chosen(model, group), chosen(model));
  expect_minimum(train, "y ~ s(x, ap={}) + c(day, ap={})", model, options);

  options.solving.memory = 3e5;  // too little to keep the Gram matrices
  EXPECT_LT(distance(chosen(fit(train, "y ~ s(x) + c(day)", options)), chosen(model)), 1e-6);
}

TEST(Tuning, ATinyGroupDoesNotHoldBackThePool) {
  const Data train = sample(8, 300, 2);
  Data tiny = sample(9, 3);
  tiny["g"] = {2, 2, 2};
  FitOptions options = by_gcv(tuned(grouped()));
  options.pool = true;
  EXPECT_LT(distance(chosen(fit(append(train, tiny), "y ~ s(x)", options)), chosen(fit(train, "y ~ s(x)", options))),
            1e-3);
}

TEST(Tuning, ATrainerReusesItsGramMatrices) {
  const Data train = sample(10, 200, 3);
  const Formula first = Formula::parse("y ~ s(x, ap=-5) + c(day, ap=0)");
  const Shard shard(dataset_of(train), shard_to_fit(first, grouped()), {});
  Trainer trainer(ExecutionSpace(), shard, first, grouped(), {}, true);
  FitMonitor nobody;
  trainer.fit(first, nobody);
  ASSERT_TRUE(trainer.has_grams());
  const std::string second = "y ~ s(x, ap=-1) + c(day, ap=-3)";
  const internal::Model again = trainer.fit(Formula::parse(second), nobody);
  EXPECT_LT(distance(predict(opened(Access::publish(again)), train), predict(fit(train, second, grouped()), train)),
            1e-12);
}

class MatrixFree : public testing::TestWithParam<std::pair<std::string, std::string>> {};

TEST_P(MatrixFree, ComesWithinAPercentOfTheExactScore) {
  const auto& [formula, pattern] = GetParam();
  const Data train = sample(11, 1500);
  const Model exact = fit(train, formula, weighted(by_gcv()));
  FitOptions options = weighted(by_gcv());
  options.solving.solver = SolverChoice::cg;
  const Model model = fit(train, formula, options);
  ASSERT_EQ(model.fits.status(0), Status::ok);
  const Model checked = fit(train, with_aps(pattern, chosen(model)), weighted(by_gcv()));
  EXPECT_NEAR(checked.fits.gcv(0) / exact.fits.gcv(0), 1, 0.002);
  EXPECT_NEAR(model.fits.gcv(0) / exact.fits.gcv(0), 1, 0.01);
  EXPECT_NEAR(model.fits.term_edf(0, 0), checked.fits.term_edf(0, 0), 4);
}

TEST_P(MatrixFree, PredictsAsTheExactSolverDoesByReml) {
  if (team_threads > 1 && runs_on_cpu) GTEST_SKIP() << "teams on a CPU take minutes for so many solves";
  Data train = sample(11, 1500);
  Draws draws(3);
  double slow = 0;
  for (double& y : train["y"]) y += slow = 0.8 * slow + 0.3 * draws.normal();
  FitOptions options = weighted(tuned());
  const Model exact = fit(train, GetParam().first, options);
  options.solving.solver = SolverChoice::cg;
  const Model model = fit(train, GetParam().first, options);
  EXPECT_GT(model.fits.gamma(0), 1.1);
  EXPECT_LT(distance(predict(model, train), predict(exact, train)), 0.02 * deviation(train.at("y")));
}

INSTANTIATE_TEST_SUITE_P(
    Tuning, MatrixFree,
    testing::Values(std::pair("y ~ te(s(x, k=8), s(z, k=6))", "y ~ te(s(x, k=8, ap={}), s(z, k=6, ap={}))"),
                    std::pair("y ~ p(z) + phys(x, basis='fourier', n_coeffs=6, D0=1, D2=1)",
                              "y ~ p(z, ap={}) + phys(x, basis='fourier', n_coeffs=6, D0=1, D2=1, ap={})"),
                    std::pair("y ~ s(x, k=30) + c(hour)", "y ~ s(x, k=30, ap={}) + c(hour, ap={})"),
                    std::pair("y ~ t(x, others='z', n_trees=10, max_depth=3)",
                              "y ~ t(x, others='z', n_trees=10, max_depth=3, ap={})")));

TEST(Tuning, MatrixFreeRemlIsExactWithMoreProbesThanColumns) {
  Data train = sample(13, 200);
  train.erase("t");
  FitOptions options = tuned();
  options.solving.solver = SolverChoice::cg;
  EXPECT_LT(distance(chosen(fit(train, "y ~ c(day)", options)), chosen(fit(train, "y ~ c(day)", tuned()))), 1e-2);
}

TEST(Tuning, MatrixFreeDoesNotDependOnOrderOrRepeatedInputs) {
  const Data train = sample(12, 1200);
  FitOptions options = by_gcv();
  options.solving.solver = SolverChoice::cg;
  const Model model = fit(train, "y ~ s(hour) + c(day)", options);
  EXPECT_NEAR(model.fits.edf(0), fit(train, "y ~ s(hour) + c(day)", by_gcv()).fits.edf(0), 3);
  const Model other = fit(take_rows(train, Draws(1).permutation(1200)), "y ~ c(day) + s(hour)", options);
  EXPECT_LT(distance(predict(other, train), predict(model, train)), 1e-4 * deviation(train.at("y")));
}

}  // namespace
}  // namespace tamarack::internal::test
