// Levels and group keys, as text and as numbers.
#include <cmath>

#include "engine/fixtures.hpp"

namespace tamarack::internal::test {
namespace {

using testing::ElementsAre;

Table labelled(const Column& labels, const Values& y = {}) {
  Table table;
  table.add("g", labels);
  if (!y.empty()) table.add("y", Column(y));
  return table;
}

std::vector<std::string> group_names(const Model& model) {
  std::vector<std::string> names(model.groups());
  for (Index group = 0; group < model.groups(); ++group) names[group] = model.keys.name(group);
  return names;
}

/// A label's mean of y, by groups and by a category: the two must agree.
void expect_means(const Table& train, const Column& labels, const Values& means) {
  EXPECT_LT(distance(predict(fit(train, "y ~ 1", grouped()), labelled(labels)), means), 1e-9);
  EXPECT_LT(distance(predict(fit(train, "y ~ c(g)", with_ap(-30)), labelled(labels)), means), 1e-9);
}

TEST(Labels, TextIsMatchedByName) {
  const Table train = labelled(text_column({"b", "île", "a", "b", ""}), {1, 2, 3, 5, 100});
  expect_means(train, text_column({"île", "c", "b", "", "a"}), {2, missing, 3, missing, 3});
  EXPECT_THAT(group_names(fit(train, "y ~ 1", grouped())), ElementsAre("a", "b", "île"));
  EXPECT_EQ(fit(train, "y ~ 1", grouped()).rows_without_key, 1);
}

TEST(Labels, NumbersMatchInAnySpellingOrType) {
  const Table train = labelled(text_column({"10", "9.0", "1e+05", "9.0"}), {1, 2, 3, 4});
  expect_means(train, Column(std::vector<std::int32_t>{9, 10, 100000, 11}), {3, 1, 3, missing});
  expect_means(train, text_column({"10.0", "x"}), {1, missing});
  EXPECT_THAT(group_names(fit(train, "y ~ 1", grouped())), ElementsAre("9", "10", "100000"));
  expect_means(labelled(text_column({"1", "a"}), {1, 2}), Column(Values{1, 2}), {1, missing});
  expect_means(labelled(Column(Values{0.0, -0.0, 1}), {1, 3, 7}), Column(Values{-0.0, 1}), {2, 7});
}

TEST(Labels, TwoSpellingsInTrainingStayApart) {
  const Table train = labelled(text_column({"9.0", "9", "8.0", "8.00"}), {1, 2, 3, 4});
  expect_means(train, text_column({"9", "9.0", "8.00", "9.00"}), {2, 1, 4, missing});
  expect_means(train, Column(Values{9, 8}), {2, missing});
}

TEST(Labels, PaddedCodesStayApart) {
  expect_means(labelled(text_column({"007", "7"}), {1, 2}), text_column({"7", "007"}), {2, 1});
}

TEST(Labels, LongIntegersStayApart) {
  const Column stored(std::vector<std::int64_t>{541448860010420847, 541448860010420848});
  const Column written = text_column({"541448860010420848", "541448860010420847", "541448860010420849"});
  expect_means(labelled(stored, {1, 2}), written, {2, 1, missing});
  expect_means(labelled(written, {1, 2, 3}), stored, {2, 1});
  expect_means(labelled(Column(std::vector<std::int64_t>{5, 541448860010420848}), {1, 2}), Column(Values{5}), {1});
}

TEST(Labels, SeveralKeysMakeOneGroupPerCombination) {
  Table table = labelled(text_column({"b", "a", "b", "a", "b"}), {1, 2, 3, 4, 5});
  table.add("h", Column(Values{2, 2, 1, 2, 2}));
  FitOptions options = grouped();
  options.group = {"g", "h"};
  const Model model = fit(table, "y ~ 1", options);
  EXPECT_THAT(group_names(model), ElementsAre("a,2", "b,1", "b,2"));
  Table test = labelled(text_column({"b", "a", "b"}));
  test.add("h", Column(Values{2, 1, 1}));
  EXPECT_LT(distance(predict(model, test), {3, missing, 3}), 1e-12);
}

TEST(Labels, AnOrdinalFillsInTheIntegersBetween) {
  const Model model = fit(labelled(Column(Values{1, 5}), {0, 4}), "y ~ c(g, topo='ordinal')", with_ap(-9));
  EXPECT_LT(distance(predict(model, Data{{"g", {2, 4, 6}}}), {1, 3, missing}), 1e-6);
}

TEST(Labels, OrderedTextNeedsItsLevels) {
  const Table train = labelled(text_column({"hi", "lo"}), {4, 0});
  EXPECT_THAT([&] { fit(train, "y ~ c(g, topo='ordinal')"); }, fails_with("levels="));
  EXPECT_THAT([&] { fit(train, "y ~ c(g, levels='lo|mid')"); }, fails_with("'hi', which levels= does not list"));
  const Model model = fit(train, "y ~ c(g, topo='ordinal', levels='lo|mid|hi')", with_ap(-9));
  EXPECT_NEAR(predict(model, labelled(text_column({"mid"})))[0], 2, 1e-6);
}

TEST(Labels, TooManyLevelsAreRefused) {
  EXPECT_THAT([] { fit(sample(1, 100), "y ~ c(day, n_cat=6)"); }, fails_with("7 levels, more than n_cat=6"));
  EXPECT_THAT([] { fit(Data{{"g", {0, 1e15}}, {"y", {1, 2}}}, "y ~ c(g, topo='ordinal')"); }, fails_with("the limit"));
}

TEST(Labels, ALevelThatOneGroupLacksGetsWhatThePenaltyImplies) {
  const Data data{{"g", {0, 0, 0, 1}}, {"day", {1, 1, 2, 3}}, {"y", {0, 0, 6, 9}}};
  EXPECT_NEAR(predict(fit(data, "y ~ c(day)", grouped(-9)), Data{{"g", {0}}, {"day", {3}}})[0], 3, 1e-6);
}

TEST(Labels, OneLevelOnACircleHasNoColumns) {
  const Data data = sample(1, 50);
  const Model model = fit(data, "y ~ c(g, topo='fourier') + te(s(z), c(g, topo='fourier')) + l(x)");
  EXPECT_EQ(model.basis.size(), 2);
  EXPECT_EQ(predict(model, data), predict(fit(data, "y ~ l(x)"), data));
}

TEST(Labels, TextInANumericInputIsAnError) {
  EXPECT_THAT([] { fit(labelled(text_column({"1", "n/a"}), {1, 2}), "y ~ l(g)"); }, fails_with("row 2 has 'n/a'"));
}

}  // namespace
}  // namespace tamarack::internal::test
