#include <map>

#include "library/samples.hpp"

namespace tamarack::test {
namespace {

TEST(Library, ReadsViewsOfAnyStrideWhenItIsCalled) {
  const Kokkos::View<double**, Kokkos::LayoutRight> both("both", 3, 2);
  Table table;
  table.add("x", Kokkos::subview(both, Kokkos::ALL, 0)).add("y", Kokkos::subview(both, Kokkos::ALL, 1));
  const auto host = Kokkos::create_mirror_view(both);
  for (int row = 0; row < 3; ++row) {
    host(row, 0) = row;
    host(row, 1) = 1 + 2 * row;
  }
  Kokkos::deep_copy(both, host);
  EXPECT_THAT(predicted(fit(ExecutionSpace(), table, Formula("y ~ l(x, ap=-30)")), table), is_near({1, 3, 5}, 1e-12));
}

TEST(Library, GivesTermsIntervalsAndSummaries) {
  const Sample sample(400);
  const Model model = fit(ExecutionSpace(), sample.table(), Formula("y ~ s(x) + c(day)"), by_group());
  const Predictions found = model.predict(ExecutionSpace(), sample.table(), {.terms = true, .interval = 0.9});
  ASSERT_THAT(model.terms(), testing::ElementsAre("s(x)", "c(day)"));
  EXPECT_EQ(found.missing_input, 10);
  EXPECT_NEAR(found.intercept(0) + found.terms[0](0) + found.terms[1](0), found.prediction(0), 1e-12);
  EXPECT_NEAR(found.lower(0) + found.upper(0), 2 * found.prediction(0), 1e-12);
  EXPECT_GT(found.upper(0) - found.prediction(0), found.se(0));
  const GroupSummary last = model.summary(model.find_group("10"));
  EXPECT_EQ(last.name + " " + last.status, "10 ok");
  EXPECT_EQ(last.rows + last.dropped, std::ranges::count(sample.group, 10));
  EXPECT_NEAR(last.edf, 1 + last.term_edf[0] + last.term_edf[1], 1e-6);
}

TEST(Library, OneRowAgreesWithATable) {
  const Sample sample(300);
  Sample fresh(60, 2);
  fresh.x[0] = 9;  // extrapolates
  for (const std::string terms :
       {"s(x) + l(z) + c(day) + c(g, topo='ordinal')",
        "te(s(x, k=3), c(day, levels='wed|tue|mon', topo='ordinal')) + c(day) + p(z)",
        "s(x, period=2, by=c(day)) + s(x, shape='convex', by=z) + c(g, unseen='zero')",
        "n(x, others='z', n_neurons=900) + t(x, n_trees=23) + rbf(z, n_centers=5) + c(day)"}) {
    const Model model = fit(ExecutionSpace(), sample.table(), Formula("y ~ " + terms), {.ap = -3});
    Values found;
    for (std::size_t row = 0; row < fresh.x.size(); ++row) {
      const std::map<std::string, double> named{{"x", fresh.x[row]},
                                                {"z", fresh.z[row]},
                                                {"g", fresh.group[row]},
                                                {"day", model.level("day", fresh.day[row])}};
      Values inputs(model.inputs().size());
      std::ranges::transform(model.inputs(), inputs.begin(), [&](const std::string& name) { return named.at(name); });
      found.push_back(model.predict_row(0, inputs.data(), std::ssize(inputs)));
    }
    EXPECT_THAT(found, is_near(predicted(model, fresh.table()), 1e-11)) << terms;
  }
}

TEST(Library, OneRowIsNeverMadeUp) {
  const Sample sample(100);
  const Model model = fit(ExecutionSpace(), sample.table(), Formula("y ~ c(g)"));
  const Values inputs{3, std::numeric_limits<double>::infinity(), 9};
  EXPECT_TRUE(std::isnan(model.predict_row(0, inputs.data(), 1)));
  EXPECT_THAT([&] { return model.predict_row(0, &inputs[1], 1); }, fails_with("infinite"));
  EXPECT_THAT([&] { return model.predict_row(1, &inputs[2], 1); }, fails_with<UsageError>("no group number 1"));
  const Model with_history = fit(ExecutionSpace(), sample.table(), Formula("y ~ pid(x)"), {.time = "w"});
  EXPECT_THAT([&] { return with_history.predict_row(0, inputs.data(), 1); }, fails_with<UsageError>("earlier rows"));
}

TEST(Library, OneRowMayHaveANewLevel) {
  Sample sample(100);
  const Model model = fit(ExecutionSpace(), sample.table(), Formula("y ~ c(day, unseen='zero')"));
  sample.day[0] = "sun";
  const Values inputs{model.level("day", "sun"), std::nan("")};
  EXPECT_NEAR(model.predict_row(0, inputs.data(), 1), predicted(model, sample.table())[0], 1e-12);
  EXPECT_TRUE(std::isnan(model.predict_row(0, &inputs[1], 1)));
}

#if TAMARACK_HAS_HDF5
TEST(Library, SavesAndLoads) {
  const Sample sample(200);
  const ScratchFile file;
  const Model model = fit(ExecutionSpace(), sample.table(), Formula(streamable), by_group());
  model.save(file.path);
  const auto upper = [&](const Model& own) {
    return values_of(own.predict(ExecutionSpace(), sample.table(), {.interval = 0.5}).upper);
  };
  EXPECT_THAT(upper(Model::load(file.path)), is_near(upper(model), 0));
  EXPECT_THAT([&] { return Accumulator::load(ExecutionSpace(), file.path); }, fails_with("not a Tamarack accumulator"));
}
#endif

TEST(Model, GivesACoefficientForEachLevelThatAGroupLacks) {
  // Each of 40 stores has two items of its own, with two rows each, at 1 above and 1 below its mean.
  Values store;
  Values item;
  Values y;
  for (int row = 0; row < 160; ++row) {
    store.push_back(std::floor(row / 4.0));
    item.push_back(std::floor(row / 2.0));
    y.push_back(store.back() + (row % 4 < 2 ? 1 : -1));
  }
  Table table;
  table.add("store", store.data(), 160).add("item", item.data(), 160).add("y", y.data(), 160);
  const Model model =
      fit(ExecutionSpace(), table, Formula("y ~ c(item, ap=0)"), {.group = {"store"}, .covariance = true});
  Values expected(81);
  expected[0] = 7;
  expected[1 + 14] = 2.0 / (2 + 4);
  expected[1 + 15] = -2.0 / (2 + 4);
  EXPECT_THAT(model.summary(7).coefficients, is_near(expected, 1e-12));
  const Values covariance = model.result(7, "covariance");
  ASSERT_EQ(covariance.size(), 81 * 81);
  EXPECT_NEAR(covariance[81 * 30 + 30], std::pow(model.summary(7).sigma, 2) / 4, 1e-12);
  EXPECT_EQ(covariance[81 * 30 + 31], 0);
  const Values lacked{30};
  EXPECT_NEAR(model.predict_row(7, lacked.data(), 1), 7, 1e-12);
}

}  // namespace
}  // namespace tamarack::test
