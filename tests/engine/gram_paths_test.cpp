// The ways in which a CPU sums Gram matrices with less work, against the plain sums; and shared factors.
#include "core/small_matrices.hpp"
#include "engine/fixtures.hpp"
#include "passes/gram_sums.hpp"
#include "solve/dense/triangles.hpp"

namespace tamarack::internal::test {
namespace {

/// The groups have the same inputs and weights, in turn by time or one after the other, and a y and an `own` each.
Data under_one_station(Index rows, Index groups, bool by_time = false) {
  Data data = take_rows(sample(3, rows), [&] {
    std::vector<Index> times = list_of({0, rows * groups});
    for (Index& row : times) row = by_time ? row / groups : row % rows;
    return times;
  }());
  Draws draws(4);
  data["g"] = generate(rows * groups, [&](Index row) { return by_time ? row % groups : row / rows; });
  data["own"] = draws.uniforms(rows * groups);
  for (Index row = 0; row < rows * groups; ++row) data["y"][row] += data["g"][row] * data["own"][row] + draws.normal();
  return data;
}

void change(Data& data, const std::string& column, double group, double time, double value) {
  for (std::size_t row = 0; row < data["t"].size(); ++row) {
    if ((group < 0 || data["g"][row] == group) && data["t"][row] == time) data[column][row] = value;
  }
}

void expect_as_if_alone(const Data& data, const std::string& formula, const FitOptions& options,
                        double tolerance = 1e-9) {
  SCOPED_TRACE(formula);
  const Model all = fit(data, formula, options);
  for (Index group = 0; group < all.groups(); group += group < 8 ? 1 : 17) {
    SCOPED_TRACE(group);
    const Model alone = fit(
        rows_where(data, [&](Index row) { return data.at("g")[row] == static_cast<double>(group); }), formula, options);
    ASSERT_EQ(all.fits.status(group), Status::ok);
    const auto numbers = [](const HostFits& fits, Index own) {
      Values found{fits.edf(own), fits.sigma(own), fits.gcv(own)};
      for (const auto& matrix : {fits.coefficients, fits.term_edf, fits.term_means, fits.column_means})
        found.insert(found.end(), row_of(matrix, own), row_of(matrix, own + 1));
      return found;
    };
    EXPECT_LT(distance(numbers(all.fits, group), numbers(alone.fits, 0)), tolerance);
    if (all.fits.sigma(group) > 1e-3) {
      EXPECT_NEAR(all.fits.reml(group), alone.fits.reml(0), 100 * tolerance);
    }
  }
}

TEST(SharedInputs, GiveEachGroupTheFitThatItHasAlone) {
  Data data = under_one_station(150, 40);
  change(data, "x", -1, 9, missing);
  change(data, "y", 2, 20, missing);
  change(data, "y", 3, 20, missing);
  change(data, "y", 4, 21, missing);
  change(data, "w", 5, 30, 0.5);
  change(data, "z", 6, 40, 0.125);
  // A line leaves no residual, and so must be checked against its rows.
  for (Index row = 0; row < 150; ++row) data["y"][150 + row] = 2 * data["z"][row];
  for (const char* formula : {"y ~ s(x) + s(z) + c(day) + f(hour, m=3, cyclic=True)",
                              "y ~ te(s(x, k=2), s(z, k=2)) + l(own)", "y ~ rbf(x, n_centers=5) + s(z) + offset(own)"})
    expect_as_if_alone(data, formula, weighted(grouped()));
}

TEST(SharedInputs, KeepTheirOwnTunedPenaltiesAndCovariances) {
  const Data data = under_one_station(200, 3, true);
  expect_as_if_alone(data, "y ~ s(x) + c(day)", tuned(grouped()), 1e-5);
  FitOptions options = grouped();
  options.covariance = true;
  const Model model = fit(data, "y ~ s(x) + c(day)", options);
  const auto unscaled = [&](Index group) {
    const double variance = std::pow(model.fits.sigma(group), 2) * model.fits.gamma(group);
    return generate(static_cast<Index>(model.fits.covariance.extent(1)),
                    [&](Index i) { return model.fits.covariance(group, i) / variance; });
  };
  EXPECT_LT(distance(unscaled(2), unscaled(0)), 1e-9);
}

TEST(SharedInputs, ReachAcrossBatches) {
  expect_as_if_alone(under_one_station(230, 60), "y ~ s(x, k=200) + l(z)", grouped(-2), 1e-8);
}

TEST(SharedInputs, LetYDecideOnADirectionThatTheGramMatrixCannotSee) {
  Data data = under_one_station(100, 3);
  data["v"] = generate(300, [&](Index row) { return data["x"][row] + 1e-7 * data["z"][row]; });
  for (Index row = 0; row < 100; ++row) data["y"][row] = 1;
  FitOptions options = grouped();
  options.jitter = 0;
  const std::string formula = "y ~ s(x, k=1, deg=1) + s(v, k=1, deg=1)";
  const Data last = rows_where(data, [](Index row) { return row >= 200; });
  EXPECT_LT(distance(predict(fit(data, formula, options), last), predict(fit(last, formula, options), last)), 1e-6);
}

#ifndef TAMARACK_TEAM_WORKERS

/// A fitted model's design, on its own training rows.
struct GramProblem {
  ExecutionSpace space;
  Table table;
  Model model;
  Block block;
  std::optional<Rows> source;
  Design design;

  GramProblem(const Data& data, const std::string& terms)
      : table(table_of(data)), model(fit(data, "y ~ " + terms, weighted(grouped()))) {
    GroupKeys keys{{"g"}, {}, {}};
    block = {{0, model.groups()}, {}, discover_groups(table, keys)};
    Rows& own = source.emplace(weighted_rows_of(table, model));
    own.set_order(block.grouping);
    const HostArray<GroupTotals> totals("test", model.groups());
    // As if the groups had other rows in other blocks, these counts tell nothing.
    for (Index group = 0; group < model.groups(); ++group) totals(group) = {1, 1, 0.5 * static_cast<double>(group), 2};
    design = Design::of(space, model.basis, model.fits.ranges, model.fits.state, totals);
    design.source = own.source();
  }

  /// Twice over, so that the second time adds to the first.
  template <class Sum>
  [[nodiscard]] Values grams(const Sum& sum) const {
    constexpr Index spare = 2;
    const Index entries = Index{gram_side(design.layout.size)} * gram_side(design.layout.size);
    const Matrix<double> sums("test", model.groups() + spare, entries);
    std::fill_n(sums.data(), sums.size(), missing);
    Workers workers(space);
    for (const bool adds : {false, true})
      sum(workers, Segments(space, list_of(block.groups), block, spare, adds), sums);
    return {sums.data(), row_of(sums, model.groups())};
  }

  void expect_plain(const Values& found) const {
    GramOrder order(space, lay_out_terms(model.basis), design.layout);
    order.pair_blocks = 0;
    const Values plain = grams([&](Workers& workers, const Segments& segments, const Matrix<double>& sums) {
      accumulate_grams(workers, design, order, segments, sums);
    });
    EXPECT_LT(distance(found, plain), 1e-13 * std::ranges::max(plain));
  }
};

TEST(GramPaths, OnlyGroupsWithEqualRowsShareADesign) {
  for (const bool by_time : {false, true}) {
    Data data = under_one_station(2100, 8, by_time);
    change(data, "x", -1, 9, missing);
    change(data, "y", -1, 20, missing);
    // Unusable rows may hold values whose columns overflow.
    change(data, "own", -1, 9, 1.7e308);
    change(data, "y", -1, 30, missing);
    change(data, "z", -1, 30, 1.7e308);
    // Each of these keeps its group's ranges and middle row.
    change(data, "z", 2, 2090, 0.125);
    change(data, "w", 3, 2090, 0.5);
    change(data, "y", 4, 20, 1);
    change(data, "y", 5, 2090, missing);
    for (const std::string own : {"", " + l(own) + te(l(own), p(v, deg=2))"}) {
      const GramProblem problem(
          data, "s(x) + l(z) + te(s(z, k=2), c(day)) + f(hour, m=5) + t(x, n_trees=2, max_depth=2)" + own);
      GramSums sums;
      problem.expect_plain(problem.grams([&](Workers& workers, const Segments& segments, const Matrix<double>& grams) {
        sums.add_sharing(workers, problem.model.basis, problem.design, 0, segments, grams);
      }));
      EXPECT_EQ(sums.shared().designs(), 1);
      for (Index group = 1; group < 8; ++group)
        EXPECT_EQ(sums.shared().design_of(group), own.empty() && (group < 2 || group > 5) ? 0 : -1) << group;
    }
  }
}

TEST(GramPaths, CellsGiveThePlainSums) {
  // The last group is too short for cells, and the one before has too many hours.
  Data data = sample(5, 12'000);
  data["g"] = generate(12'000, [](Index row) { return (row < 11'000 ? 0 : 1) + (row < 11'960 ? 0 : 1); });
  for (Index row = 11'000; row < 12'000; ++row) data["hour"][row] += data["z"][row] / 3;
  for (Index row = 0; row < 12'000; row += 97)
    data[std::array{"x", "z", "hour", "day", "y", "v"}[row % 6]][row] = missing;
  data["w"][5] = 0;
  data["hour"][5] = 1.7e308;
  const Data shuffled = take_rows(data, Draws(6).permutation(12'000));
  for (const auto& [terms, keys] :
       {std::pair{"s(x) + f(hour, m=6, cyclic=True, period=24) + te(s(x, k=2), s(hour, k=3)) + c(day) + offset(z)", 1},
        {"s(hour, by=c(day), k=3) + te(s(hour, k=2), l(z)) + t(hour, n_trees=9, max_depth=2) + f(hour, m=20) + l(hour, "
         "scaled=1e3)",
         1},
        {"s(day, k=2, by=x) + te(c(day), s(v, k=1), p(day, deg=2)) + w(day, n_scales=2) + s(day, period=7, k=4)", 1},
        {"te(s(x, k=3), s(z, k=2)) + s(v, k=4) + l(x) + c(day)", 0},
        {"te(s(x, k=1, deg=2), s(z, k=2, knots='quantile'), s(v, k=2, deg=1))", 0}}) {
    SCOPED_TRACE(terms);
    const GramProblem problem(terms[0] == 's' ? shuffled : data, terms);
    const auto plan = plan_cells(problem.space, problem.design, {0, 0, 0, problem.block.positions_of(0), false});
    if (!plan) FAIL() << "no cells";
    EXPECT_EQ(std::popcount(plan->keys) > 0, keys > 0);
    const GramOrder order(problem.space, lay_out_terms(problem.model.basis), problem.design.layout);
    problem.expect_plain(problem.grams([&](Workers& workers, const Segments& segments, const Matrix<double>& sums) {
      accumulate_cell_grams(workers, problem.design, order, *plan, segments, sums);
    }));
  }
}

TEST(GramPaths, PairTablesGiveThePlainSums) {
  for (const char* terms :
       {"s(x) + s(z, deg=2) + s(v, k=4, deg=5) + c(day)", "s(x, deg=1) + te(s(x, k=1), l(z)) + f(v, m=5)"}) {
    const GramProblem problem(sample(7, 1500, 2), terms);
    const GramOrder order(problem.space, lay_out_terms(problem.model.basis), problem.design.layout);
    EXPECT_GT(order.pair_blocks, 0);
    problem.expect_plain(problem.grams([&](Workers& workers, const Segments& segments, const Matrix<double>& sums) {
      accumulate_grams(workers, problem.design, order, segments, sums);
    }));
  }
}

TEST(SmallMatrices, MatchPlainLoops) {
  for (const int size : {1, 7, 16, 41, 67}) {
    const int length = round_up(2 * size, lane_count);
    const Values panel = Draws(size).uniforms(Index{size} * length, -1, 1);
    Values square(Index{size} * size, 5);
    Values expected = square;
    small_matrices::add_products(size, length, panel.data(), length, square.data(), size);
    for (Index i = 0; i < size; ++i) {
      for (Index j = 0; j <= i; ++j)
        expected[i * size + j] +=
            std::inner_product(&panel[i * length], &panel[i * length] + length, &panel[j * length], 0.0);
    }
    EXPECT_LT(distance(square, expected), 1e-12);

    Values product(panel.size());
    Values by_blas = product;
    const MatrixView left{square.data(), size, size, size, size % 2 == 1};
    small_matrices::multiply(left, {panel.data(), size, length, length}, product.data(), length, false);
    lapack::multiply(left, {panel.data(), size, length, length}, by_blas.data(), length, false);
    EXPECT_LT(distance(product, by_blas), 1e-11);

    const int side = round_up(size, lane_count);
    Values padded(Index{side} * side);
    Values spare(2 * padded.size());
    for (Index i = 0; i < size; ++i) std::copy_n(&square[i * size], i + 1, &padded[i * side]);
    Values indefinite = padded;
    const Index last = Index{size - 1} * (side + 1);
    indefinite[last] = 0;
    invert_factor_in_registers(size, side, indefinite.data(), spare.data());
    EXPECT_FALSE(std::isfinite(indefinite[last]));
    invert_factor_in_registers(size, side, padded.data(), spare.data());
    for (Index i = 0; i < size; ++i) std::copy_n(&padded[i * side], i + 1, &square[i * size]);
    ASSERT_TRUE(lapack::invert_cholesky_factor(size, expected.data(), size));
    EXPECT_LT(distance(square, expected), 1e-12);
  }
}

#endif

}  // namespace
}  // namespace tamarack::internal::test
