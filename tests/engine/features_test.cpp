// Wavelets and the random terms against plain serial definitions.
#include <algorithm>
#include <cmath>
#include <set>

#include "core/random.hpp"
#include "engine/columns.hpp"
#include "engine/reference.hpp"

namespace tamarack::internal::test {
namespace {

/// Inputs whose training range is [-1, 1], so that they are their own u.
Data unit_square(unsigned seed, Index rows) {
  Draws draws(seed);
  Data data{{"x", draws.uniforms(rows, -1, 1)}, {"z", draws.uniforms(rows, -1, 1)}, {"y", draws.uniforms(rows)}};
  data["x"][0] = data["z"][1] = -1;
  data["x"][1] = data["z"][0] = 1;
  return data;
}

void expect_on_square(const std::string& term, const std::function<Values(double, double)>& definition) {
  const Data data = unit_square(1, 70);
  const Explanation full = explain(fit(data, "y ~ " + term), data);
  for (Index row = 0; row < 70; ++row) {
    EXPECT_LT(distance(columns_of(full, row), definition(data.at("x")[row], data.at("z")[row])), 1e-12) << term;
  }
}

TEST(Features, Wavelets) {
  expect_columns("w(x, n_scales=3, n_locations=5)", evenly(21, -2, 2), [](double u) {
    return generate(15, [=](Index column) {
      const double width = std::ldexp(0.4, static_cast<int>(-column / 5));
      const double z = (u - evenly(5, -1, 1)[column % 5]) / width;
      return (1 - z * z) * std::exp(-z * z / 2) / std::sqrt(width);
    });
  });
  EXPECT_EQ(penalty_diagonal(explain_at("w(x, n_scales=3, n_locations=2)", {0})), (Values{1, 1, 4, 4, 16, 16}));
}

double matern(double order, double q) {
  const double s = std::sqrt(2 * order * q);
  return s == 0 ? 1 : std::pow(2, 1 - order) / std::tgamma(order) * std::pow(s, order) * std::cyl_bessel_k(order, s);
}

TEST(Features, RadialKernelsSitOnTrainingPoints) {
  const Data data = unit_square(1, 70);
  const Model model = fit(data, "y ~ rbf(x, others='z', n_centers=4)");
  const double* centres = row_of(model.fits.state, 0) + Radial::centres_at;
  const auto square = [=](Index c, double x, double z) {
    return std::pow(x - centres[2 * c], 2) + std::pow(z - centres[2 * c + 1], 2);
  };
  Values gaps;
  for (Index c = 0; c < 4; ++c) {
    EXPECT_LT(std::ranges::min(generate(70, [&](Index i) { return square(c, data.at("x")[i], data.at("z")[i]); })),
              1e-30);
    for (Index other = 0; other < c; ++other)
      gaps.push_back(std::sqrt(square(c, centres[2 * other], centres[2 * other + 1])));
  }
  std::ranges::sort(gaps);
  ASSERT_GT(gaps[0], 0);
  const double gamma = std::pow((gaps[2] + gaps[3]) / 2, -2);
  expect_on_square("rbf(x, others='z', n_centers=4)", [&](double x, double z) {
    return generate(4, [&](Index c) { return std::exp(-gamma * square(c, x, z)); });
  });
  for (const double order : {0.5, 1.5, 2.5, 0.7, 1.0, 4.2, 30.0}) {
    expect_on_square(
        "rbf(x, others='z', n_centers=4, gamma=3, nu=" + std::to_string(order) + ")", [&](double x, double z) {
          return generate(4, [&](Index c) { return square(c, x, z) < 1e-30 ? 1 : matern(order, 3 * square(c, x, z)); });
        });
  }
}

TEST(Features, TheMaternTableHoldsForExtremeOrders) {
  const Values rough = MaternTable::build(0.01);
  const Values smooth = MaternTable::build(1e300);
  for (const double power : evenly(200, -30, 6)) {
    const double q = std::pow(10, power);
    EXPECT_NEAR(MaternTable::evaluate(rough.data(), q), q < 1e6 ? matern(0.01, q) : 0, 1e-12) << q;
    EXPECT_NEAR(MaternTable::evaluate(smooth.data(), q), std::exp(-q / 2), 1e-12) << q;
  }
}

TEST(Features, TooFewPointsAreAllCentres) {
  const Data data{{"x", {0, 2, 2, 0, 1}}, {"y", {1, 2, 3, 4, 5}}};
  Values columns = columns_of(explain(fit(data, "y ~ rbf(x, n_centers=5)"), data), 0);
  std::ranges::sort(columns);
  EXPECT_LT(distance(columns, {0, 0, std::exp(-4), std::exp(-1), 1}), 1e-15);
}

Values network(const std::string& activation, int layers, Index neurons, Values values) {
  for (int layer = 0; layer < layers; ++layer) {
    const RandomStream biases(7, Index{2} * layer);
    const RandomStream weights(7, Index{2} * layer + 1);
    const Index inputs = std::ssize(values);
    values = generate(neurons, [&](Index neuron) {
      double sum = activation == "cos" ? 2 * pi * biases.uniform(neuron) : biases.normal(neuron);
      for (Index i = 0; i < inputs; ++i)
        sum += weights.normal(neuron * inputs + i) * values[i] / std::sqrt(layer == 0 ? 1 : neurons);
      if (activation == "relu") return std::max(sum, 0.0);
      return activation == "cos" ? std::cos(sum) : std::tanh(sum);
    });
  }
  return generate(neurons, [&](Index neuron) { return values[neuron] / std::sqrt(neurons); });
}

TEST(Features, Networks) {
  for (const std::string activation : {"relu", "tanh", "cos"}) {
    for (const int layers : {1, 2, 3}) {
      const Index neurons = layers == 2 ? 5 : 20;
      expect_on_square("n(x, others='z', seed=7, act='" + activation + "', n_neurons=" + std::to_string(neurons) +
                           ", n_hidden_layers=" + std::to_string(layers) + ")",
                       [&](double x, double z) { return network(activation, layers, neurons, {x, z}); });
    }
  }
}

TEST(Features, LinearExtrapolationFollowsTheSlopeAtTheEdge) {
  const Data data = unit_square(1, 70);
  // The same basis without extrapolation gives the slope by differences.
  constexpr double step = 1e-6;
  const Data near{{"x", {1, 1 + 2 * step, 1 - 2 * step}}, {"z", {-1, -1 - step, -1 + step}}};
  for (const std::string start :
       {"n(x, others='z', n_neurons=30, n_hidden_layers=2", "n(x, others='z', n_neurons=6, act='tanh'",
        "w(x, n_scales=2", "n(x, others='z', n_neurons=6, act='cos'", "rbf(x, others='z', n_centers=5",
        "rbf(x, n_centers=5, nu=1.5", "rbf(x, n_centers=5, nu=3", "lt(x, slope='z'", "phys(x, others='z', k=3",
        "f(x, m=2"}) {
    const Explanation plain = explain(fit(data, "y ~ " + start + ", extrapolate='continue')"), near);
    const Values expected = generate(std::ssize(plain.coefficients) - 1, [&](Index i) {
      return plain.design(0, i + 1) + (plain.design(1, i + 1) - plain.design(2, i + 1)) / (2 * step);
    });
    const Explanation far = explain(fit(data, "y ~ " + start + ", extrapolate='linear')"), {{"x", {3}}, {"z", {-2}}});
    EXPECT_LT(distance(columns_of(far, 0), expected), 1e-7) << start;
  }
}

Index oblivious_leaf(Index tree, const Values& u) {
  Index leaf = 0;
  for (Index test = 3 * tree; test < 3 * tree + 3; ++test) {
    const double value = u[RandomStream(42, 0).uniform(test) < 0.5 ? 0 : 1];
    leaf = 2 * leaf + (value > 2 * RandomStream(42, 1).uniform(test) - 1 ? 1 : 0);
  }
  return leaf;
}

TEST(Features, ObliviousTrees) {
  expect_on_square("t(x, others='z', n_trees=4, max_depth=3)", [](double x, double z) {
    return generate(32, [&](Index column) { return oblivious_leaf(column / 8, {x, z}) == column % 8 ? 0.5 : 0; });
  });
  expect_on_square("lt(x, others='z', slope='z', max_depth=3)", [](double x, double z) {
    return generate(
        16, [&](Index column) { return (oblivious_leaf(0, {x, z}) == column % 8) * (column < 8 ? 1 : pi * z); });
  });
}

TEST(Features, Bins) {
  expect_on_square("t(x, others='z', n_trees=1, max_leaves=5)", [](double x, double) {
    return generate(5, [=](Index bin) { return std::min(4.0, std::floor(2.5 * (x + 1))) == bin; });
  });
  expect_on_square("t(x, n_trees=4, max_leaves=6)", [](double x, double) {
    return generate(24, [=](Index column) {
      Index below = 0;
      for (Index cut = 0; cut < 5; ++cut)
        below += x > 2 * RandomStream(42, 1).uniform(column / 6 * 5 + cut) - 1 ? 1 : 0;
      return below == column % 6 ? 0.5 : 0;
    });
  });
}

TEST(Features, QuantileBinsAreEquallyFull) {
  const Data data{{"x", generate(60, [](Index i) { return std::exp(0.2 * i); })}, {"y", evenly(60, 0, 1)}};
  const Explanation full = explain(fit(data, "y ~ t(x, n_trees=1, max_leaves=4, split_strategy='quantile')"), data);
  for (Index row = 0; row < 60; ++row) EXPECT_EQ(full.design(row, 1 + row / 15), 1) << row;
}

TEST(Features, SparseLeavesGetHeavierPenalties) {
  const Data data{{"x", {0, 0.1, 0.2, 0.3, 0.4, 3}}, {"y", evenly(6, 0, 1)}};
  const Explanation full = explain(fit(data, "y ~ lt(x, max_leaves=3, sp_alpha=2)", with_ap(0)), data);
  EXPECT_LT(distance(penalty_diagonal(full), {1.0 / 9, 4, 1, 1.0 / 9, 4, 1}), 1e-15);
}

TEST(Features, DrawsAreFixedAndWellSpread) {
  // Philox2x64-10's published answer for a zero counter and key.
  EXPECT_EQ(RandomStream(0, 0).bits(0), 0xca00a0459843d731U);
  const Values normals = generate(40'000, [](Index i) { return RandomStream(1, 2).normal(i); });
  EXPECT_NEAR(deviation(normals), 1, 0.02);
  EXPECT_NEAR(std::ranges::count_if(normals, [](double value) { return value > 1; }) / 40'000.0, 0.1587, 0.007);
}

TEST(Features, DenseAndSparseTermsMixExactly) {
  const Data train = sample(1, 700);
  const Data test = sample(2, 30);
  for (const double ap : {-9, -3}) {
    const Model model =
        fit(train,
            "y ~ s(x) + n(x, others='z', n_neurons=41, act='cos') + t(v, n_trees=3, max_depth=2) + c(day)"
            " + rbf(z, n_centers=6) + te(lt(v, max_leaves=2), w(z, n_scales=1, n_locations=3)) + pid(x)",
            weighted(with_ap(ap)));
    EXPECT_LT(distance(predict(model, test), solve_in_quad(model, train, test).predictions), 1e-6) << ap;
  }
}

TEST(VectorMath, DecayAndTanhMatchTheLibrary) {
  for (const double x : evenly(5001, 0, 229)) EXPECT_NEAR(decay(x) / std::exp(-x), 1, 7e-16) << x;
  for (const double x : evenly(5001, -25, 25)) EXPECT_NEAR(hyperbolic_tangent(x), std::tanh(x), 4e-16) << x;
  EXPECT_EQ(decay(infinity), 0);
}

}  // namespace
}  // namespace tamarack::internal::test
