// Inputs that break other tools.
#include <algorithm>
#include <cmath>

#include "engine/fixtures.hpp"

namespace tamarack::internal::test {
namespace {

constexpr const char* rich = "y ~ s(x) + l(z) + f(hour, m=2, cyclic=True) + c(day) + te(s(x, k=2), s(z, k=2))";

Data in_group(Data data, double group) {
  std::ranges::fill(data["g"], group);
  return data;
}

TEST(AwkwardData, AnAllZeroSeriesPredictsZero) {
  Data zeros = in_group(sample(2, 100), 9);
  std::ranges::fill(zeros["y"], 0);
  const Data normal = sample(1, 400, 2);
  const Model model = fit(append(normal, zeros), rich, grouped());
  EXPECT_EQ(predict(model, zeros), Values(100));
  EXPECT_LT(distance(predict(model, normal), predict(fit(normal, rich, grouped()), normal)), 1e-10);
}

TEST(AwkwardData, AGroupOfOneRowPredictsThatRow) {
  const Data lone = in_group(sample(2, 1), 9);
  const Model model = fit(append(sample(1, 200), lone), rich, grouped());
  EXPECT_EQ(predict(model, in_group(sample(3, 20), 9)), Values(20, lone.at("y")[0]));
  EXPECT_TRUE(std::isnan(model.fits.sigma(1)));
}

TEST(AwkwardData, AGroupWithNoUsableRowIsEmpty) {
  Data unusable = in_group(sample(2, 4), 9);
  unusable["y"][0] = unusable["x"][1] = unusable["w"][2] = missing;
  unusable["w"][3] = 0;
  const Model model = fit(append(sample(1, 200), unusable), rich, weighted(grouped()));
  EXPECT_EQ(model.fits.status(0), Status::ok);
  EXPECT_EQ(model.fits.status(1), Status::empty);
  EXPECT_EQ(model.fits.dropped(1), 4);
  EXPECT_EQ(predict_counting(model, unusable).unfitted_group, 4);
  EXPECT_THAT(predict(model, unusable), testing::Each(testing::IsNan()));
}

TEST(AwkwardData, AGroupThatOverflowsFailsAlone) {
  Data data = sample(1, 300, 3);
  for (Index row = 0; row < 300; ++row) data["w"][row] = data["g"][row] == 1 ? 1e308 : 1;
  const Model model = fit(data, rich, weighted(grouped()));
  EXPECT_EQ(model.fits.status(0), Status::ok);
  EXPECT_EQ(model.fits.status(1), Status::overflow);
  EXPECT_EQ(model.fits.status(2), Status::ok);
}

TEST(AwkwardData, AConstantInputContributesZero) {
  Data train = sample(1, 200);
  std::ranges::fill(train["v"], 0.1);
  const Data test = sample(2, 30);
  for (const double ap : {-30, -9, 0}) {
    const Values without = predict(fit(train, "y ~ s(x)", with_ap(ap)), test);
    for (const std::string term : {"l(v)", "s(v)", "p(v)", "f(v)", "f(v, cyclic=True)", "te(s(v), p(v))"}) {
      EXPECT_LT(distance(predict(fit(train, "y ~ s(x) + " + term, with_ap(ap)), test), without), 1e-9) << term;
    }
  }
}

TEST(AwkwardData, FewDistinctValuesGetTheirMeans) {
  const Data data{{"x", {0, 0, 1, 1, 5, 5}}, {"y", {1, 3, 7, 9, -2, 0}}};
  EXPECT_LT(distance(predict(fit(data, "y ~ s(x, k=30)", with_ap(-9)), data), {2, 2, 8, 8, -1, -1}), 1e-6);
}

TEST(AwkwardData, OverlappingTermsFitAlikeInAnyOrder) {
  const Data train = sample(1, 300);
  const Data test = sample(2, 50);
  std::vector<std::string> terms{"l(v)", "l(x)", "s(x)", "s(z)"};
  for (const double ap : {-30, -9, -3}) {
    const Values expected = predict(fit(train, "y ~ s(x) + s(z) + l(v)", with_ap(ap)), test);
    do {
      const std::string formula = "y ~ " + terms[0] + "+" + terms[1] + "+" + terms[2] + "+" + terms[3];
      EXPECT_LT(distance(predict(fit(train, formula, with_ap(ap)), test), expected), 1e-8) << formula;
    } while (std::ranges::next_permutation(terms).found);
  }
}

TEST(AwkwardData, ARigidSplineIsTheLeastSquaresLine) {
  const Data train = sample(1, 300);
  const Data test{{"x", evenly(30, -5, 8)}};
  const Values line = predict(fit(train, "y ~ l(x)", with_ap(-30)), test);
  for (const double ap : {12, 20, 100}) {
    EXPECT_LT(distance(predict(fit(train, "y ~ s(x, k=40)", with_ap(ap)), test), line), 1e-8) << ap;
  }
}

TEST(AwkwardData, ACyclicTermKeepsHours0And23Apart) {
  for (const double step : {1.0, 0.5}) {
    const Values hours = generate(static_cast<Index>(24 / step), [=](Index i) { return step * i; });
    const Data data{{"hour", hours},
                    {"y", generate(std::ssize(hours), [&](Index i) { return std::sin(pi * hours[i] / 12); })}};
    const Model model = fit(data, "y ~ f(hour, m=3, cyclic=True)", with_ap(-30));
    EXPECT_EQ(model.basis.levels_and_periods()[0].period, 24);
    const Data test{{"hour", {0, 23, 24, 24e9 + 6}}};
    EXPECT_LT(distance(predict(model, test), {0, -std::sin(pi / 12), 0, missing}), 1e-12);
    const Model stated = fit(data, "y ~ f(hour, m=3, period=24)", with_ap(-30));
    EXPECT_LT(distance(predict(stated, test), {0, -std::sin(pi / 12), 0, 1}), 1e-12);
  }
}

TEST(AwkwardData, RowsWithoutAPredictionAreCountedByCause) {
  const Model model = fit(sample(1, 300, 2), rich, grouped());
  Data test = sample(2, 8, 2);
  test["x"][0] = test["g"][1] = test["day"][2] = missing;
  test["day"][3] = 7;
  test["day"][4] = 2.5;
  test["g"][5] = 5;
  const Table columns = predict_terms(model, test);
  const Predictions result = predict_counting(model, test);
  EXPECT_EQ(result.missing_input, 3);
  EXPECT_EQ(result.unseen_level, 2);
  EXPECT_EQ(result.unknown_group, 1);
  for (const auto& [name, column] : columns.columns()) {
    for (Index row = 0; row < 8; ++row) EXPECT_EQ(std::isnan(column.value(row)), row < 6) << name << row;
  }
}

TEST(AwkwardData, InfiniteValuesAndNegativeWeightsAreErrors) {
  for (const std::string column : {"x", "y", "w", "day", "g"}) {
    Data data = sample(1, 5000, 3);
    data[column][4000] = infinity;
    data[column][41] = -infinity;
    EXPECT_THAT([&] { fit(data, rich, weighted(grouped())); },
                fails_with("'" + column + "' has an infinite value in row 42"));
  }
  Data data = sample(1, 50);
  const Model model = fit(data, rich);
  data["w"][6] = -1;
  EXPECT_THAT([&] { fit(data, rich, weighted(grouped())); }, fails_with("'w' has a negative weight in row 7"));
  data["z"][9] = infinity;
  EXPECT_THAT([&] { predict(model, data); }, fails_with("'z' has an infinite value in row 10"));
}

TEST(AwkwardData, ATableWithNoUsableRowIsAnError) {
  EXPECT_THAT([] { fit(Data{{"x", {1, 2}}, {"y", {missing, missing}}}, "y ~ c(x)"); }, fails_with("no row is usable"));
  EXPECT_THAT([] { fit(Data{{"x", {}}, {"y", {}}}, "y ~ c(x)"); }, fails_with("no rows"));
}

TEST(AwkwardData, ALoneBoundPastAllTheDataFailsTheGroup) {
  EXPECT_EQ(fit(sample(1, 50), "y ~ s(x, min=10)").fits.status(0), Status::outside_range);
}

TEST(AwkwardData, AModelTooLargeForMemoryIsRefused) {
  EXPECT_THAT([] { fit(sample(1, 50), "y ~ te(s(x, k=200), s(z, k=200), s(v, k=200), f(t, m=5))"); },
              fails_with("of memory"));
}

TEST(AwkwardData, ManyGroupsCrossBatchesUnchanged) {
  const Data data = sample(1, 30'000, 1500);
  const Values all = predict(fit(data, "y ~ s(x, k=3) + l(z)", grouped()), data);
  for (const double group : {0, 700, 1499}) {
    const auto own = [&](Index row) { return data.at("g")[row] == group; };
    const Data alone = rows_where(data, own);
    EXPECT_LT(distance(predict(fit(alone, "y ~ s(x, k=3) + l(z)"), alone), rows_where({{"p", all}}, own)["p"]), 1e-10);
  }
}

}  // namespace
}  // namespace tamarack::internal::test
