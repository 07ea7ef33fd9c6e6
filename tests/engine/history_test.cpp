#include <cmath>

#include "engine/columns.hpp"
#include "time/time.hpp"

namespace tamarack::internal::test {
namespace {

constexpr const char* controller = "y ~ pid(x, w=6) + te(pid(z, w=11), l(v))";

TEST(History, FollowsTimeAndPassesOverMissingValues) {
  // In time order, u is -1, 1, (missing), 0, 0.5. The row at time 2 has no target.
  const Data data{{"t", {9, 1, 2, 5, 4, missing}}, {"x", {3, 0, 4, 2, missing, 1}}, {"y", {1, 2, missing, 4, 5, 6}}};
  const Model model = fit(data, "y ~ pid(x, w=3, d_pen=4, min=0, max=4)", with_ap(0));
  const Explanation full = explain(model, data);
  EXPECT_EQ(model.fits.rows(0), 3);
  EXPECT_EQ(columns_of(full, 1), (Values{-1, -1, 0}));
  EXPECT_EQ(columns_of(full, 2), (Values{1, 0, 2}));
  EXPECT_EQ(columns_of(full, 3), (Values{0, 0, -1}));
  EXPECT_EQ(columns_of(full, 0), (Values{0.5, 0.5, 0.5}));
  EXPECT_TRUE(std::isnan(full.design(4, 1)) && std::isnan(full.design(5, 1)));
  EXPECT_EQ(penalty_diagonal(full), (Values{1, 1, 4}));
}

TEST(History, NewRowsContinueFromTheTail) {
  for (unsigned seed = 0; seed < 8; ++seed) {
    Draws draws(seed);
    Data all = take_rows(sample(seed, 300, 3), draws.permutation(300));
    for (Index row = 0; row < 300; ++row) {
      if (draws.below(6) == 0) all["x"][row] = missing;
      if (all["t"][row] >= 200) all["y"][row] = missing;
    }
    const Model model = fit(rows_where(all, [&](Index row) { return all["t"][row] < 230; }), controller, grouped());
    const Data collective_try{{"p", predict(model, all)}};
    // The training table goes on past its last target, and prediction may start anywhere in that stretch.
    for (const double start : {200, 215, 230}) {
      const auto is_new = [&](Index row) { return all["t"][row] >= start; };
      EXPECT_LT(distance(predict(model, rows_where(all, is_new)), rows_where(collective_try, is_new)["p"]), 1e-12);
    }
  }
}

TEST(History, RowsInsideTrainingGoOnFromTheTail) {
  const Data train = sample(1, 100);
  const Model model = fit(train, "y ~ pid(x)");
  EXPECT_NEAR(predict(model, take_rows(train, {98, 99})).back(), predict(model, train).back(), 1e-12);
}

TEST(History, RowsInsideTrainingStartAfreshUnderRules1) {
  const Data train = sample(1, 100);
  FitOptions options = with_ap(0);
  options.rules = 1;
  const Explanation full = explain(fit(train, "y ~ pid(x)", options), take_rows(train, {98, 99}));
  EXPECT_EQ(full.design(0, 2), full.design(0, 1));
  EXPECT_EQ(full.design(0, 3), 0);
}

TEST(History, NeverReadsLaterRows) {
  Data data = sample(1, 100);
  const Model model = fit(data, controller);
  Values before = predict(model, data);
  for (Index row = 60; row < 100; ++row) data["x"][row] = data["z"][row] = 1e6;
  Values after = predict(model, data);
  before.resize(60);
  after.resize(60);
  EXPECT_EQ(before, after);
}

TEST(History, AnOutlierLeavesNoTraceOnceItHasPassed) {
  Data data = sample(1, 100);
  const Model model = fit(data, controller);
  const double before = predict(model, data).back();
  data["x"][90] = 1e30;
  EXPECT_NEAR(predict(model, data).back(), before, 1e-12);
}

TEST(History, TwoRowsOfAGroupWithOneTimeAreAnError) {
  Data data = sample(1, 50, 2);
  const Model model = fit(data, controller, grouped());
  data["t"][1] = data["t"][0];
  EXPECT_NO_THROW(fit(data, controller, grouped()));
  data["g"][1] = 0;
  EXPECT_THAT([&] { fit(data, controller, grouped()); }, fails_with("rows 1 and 2 of group '0' have the same time"));
  EXPECT_THAT([&] { predict(model, data); }, fails_with("the same time"));
  EXPECT_NO_THROW(fit(data, "y ~ l(x)", grouped()));
}

TEST(History, NeedsATimeColumn) {
  FitOptions options = with_ap(0);
  options.time.clear();
  EXPECT_THAT([&] { fit(sample(1, 9), controller, options); }, fails_with<UsageError>("--time"));
}

TEST(Times, AreNumbersOrIso8601) {
  const auto read = [](const std::vector<std::string>& texts) {
    return values_of(TimeEncoding().times(text_column(texts), "t").instants);
  };
  EXPECT_EQ(distance(read({"10", "", "9.5"}), {10, missing, 9.5}), 0);
  EXPECT_EQ(read({"1970-01-02", "2024-02-29 13:30", "2024-03", "1969-12-31T23:59:59.5"}),
            (Values{86400, 1709213400, 1709251200, -0.5}));
  EXPECT_EQ(read({"1970-01-01T00:00Z", "1970-01-01 02:00:00+01:30", "1970-01-01T00:00-0100"}), (Values{0, 1800, 3600}));
  for (const std::string bad : {"2024-01-01T25:00", "2024-01-01T10:00 AM", "2024-1-1"}) {
    EXPECT_THAT([&] { read({"2024-01-01", bad}); }, fails_with("in row 2, which is neither"));
  }
  EXPECT_THAT([&] { read({"2024-01-01", "01/02/2024"}); }, fails_with("in row 2, where the order of day and month"));
  EXPECT_THAT([&] { read({"2024-01-01", "2023-02-29"}); }, fails_with("in row 2, a day that its calendar lacks"));
  EXPECT_THAT([&] { read({"2024-01-01T10:00", "2024-01-01T11:00Z"}); }, fails_with("cannot be ordered"));
}

}  // namespace
}  // namespace tamarack::internal::test
