#include "engine/fixtures.hpp"

namespace tamarack::internal::test {
namespace {

std::vector<std::optional<double>> stated_ap(const Formula& formula) {
  std::vector<std::optional<double>> all(formula.penalties.size());
  std::ranges::transform(formula.penalties, all.begin(), &StatedPenalty::ap);
  return all;
}

using testing::ElementsAre;

TEST(Formula, ReadsNamesAndValuesAsPeopleWriteThem) {
  const Formula formula = Formula::parse(
      " load.kW ~ s( température ext ,k=2e+1, extrapolate=\"constant\",)\n+ f(hour, cyclic=TRUE, period=None, ap=+1)"
      "+l(`last (week) + 1`, ap=-.5)");
  EXPECT_EQ(formula.target, "load.kW");
  EXPECT_EQ(formula.inputs[0].name(), "température ext");
  EXPECT_EQ(formula.inputs[2].name(), "last (week) + 1");
  EXPECT_EQ(std::get<Spline>(formula.margins[0].effect).intervals, 20);
  EXPECT_EQ(formula.margins[0].extrapolation, Extrapolation::constant);
  EXPECT_TRUE(std::get<Fourier>(formula.margins[1].effect).cyclic);
  EXPECT_THAT(stated_ap(formula), ElementsAre(std::nullopt, 1, -0.5));
}

TEST(Formula, ChoicesTakeAnyLetterCaseAndAPeriodCanBeAuto) {
  const Formula formula = Formula::parse("y ~ c(d, topo='Ordinal') + f(x, period='auto')");
  EXPECT_EQ(formula.inputs[0].kind, Input::Kind::ordered_level);
  EXPECT_EQ(formula.inputs[1].kind, Input::Kind::cycle);
}

TEST(Formula, ATensorAddsItsApToItsMargins) {
  EXPECT_THAT(stated_ap(Formula::parse("y ~ te(s(x, ap=-3), te(s(z), l(v), ap=1), ap=-2) + te(s(x, ap=1), s(z))")),
              ElementsAre(-5, -1, -1, 1, std::nullopt));
}

TEST(Formula, RepeatedLabelsAreNumbered) {
  const Formula formula = Formula::parse("y ~ s(x) + s(x, k=3) + te(s(x), c(d))");
  EXPECT_EQ(formula.terms[0].label, "s(x)");
  EXPECT_EQ(formula.terms[1].label, "s(x)#2");
  EXPECT_EQ(formula.terms[2].label, "te(s(x),c(d))");
}

TEST(Formula, AnErrorPointsAtThePlace) {
  EXPECT_THAT([] { Formula::parse("é ~ s(x, degg=2)"); }, fails_with<UsageError>("\n  é ~ s(x, degg=2)\n           ^"));
}

TEST(Formula, MistakesNameTheirCause) {
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {"y ~ s(x, dge=2)", "did you mean 'deg'?"},
      {"y ~ s(x, extrapolate='lineer')", "did you mean 'linear'?"},
      {"y ~ ti(s(x), s(z))", "unknown term 'ti'"},
      {"y ~ x", "'x' is not a term"},
      {"y ~ te(x, z)", "'x' is not a term"},
      {"y ~ te(s(x))", "two or more"},
      {"y ~ te(s(x), s(z), k=3)", "te() has no parameter 'k'"},
      {"y ~ s(x, 10)", "takes one input"},
      {"y ~ s()", "needs an input"},
      {"y ~ s(x, k=2.5)", "whole number"},
      {"y ~ s(x, k=0)", "k must be from 1"},
      {"y ~ s(x, k=1, k=2)", "given twice"},
      {"y ~ s(x, ap=nan)", "finite number"},
      {"y ~ s(x, ap=400)", "ap must be from"},
      {"y ~ s(x, min=2, max=2)", "above min"},
      {"y ~ f(x, cyclic=maybe)", "True or False"},
      {"y ~ f(x, period=0)", "above 0"},
      {"y ~ c(x, levels='a|a')", "twice"},
      {"y ~ s(x) + l(y)", "its own input"},
      {"y ~ s(x, by=y)", "its own input"},
      {"y ~ s(x, by=s(z))", "te() multiplies two terms"},
      {"y ~ s(x, by=c(g, ap=1))", "only levels and n_cat"},
      {"y ~ s(x, by=c())", "needs an input"},
      {"y ~ te(s(x, by=z), s(v))", "goes on the outer te()"},
      {"y ~ s(x, period=24, cyclic=False)", "drop one of the two"},
      {"y ~ s(x, period=24, knots='quantile')", "even knots"},
      {"y ~ s(x, period=24, shape='convex')", "could only be flat"},
      {"y ~ s(x, shape='incresing')", "did you mean 'increasing'?"},
      {"y ~ s(x, shape='convex', deg=0)", "never convex"},
      {"y ~ s(x, shape='convex', extrapolate='constant')", "only extrapolate='linear'"},
      {"y ~ s(x, shape='increasing', extrapolate='continue')", "does not keep a shape"},
      {"y ~ te(s(x, shape='increasing'), s(z))", "holds everywhere only if"},
      {"y ~ c(g, unseen='zero', topo='ordinal')", "needs topo='nominal'"},
      {"y ~ s(x", "expected ',' or ')'"},
      {"y ~ s(`x)", "never closed"},
      {"y ~ s(x) - l(z)", "expected '+'"},
      {"y ~ s(x) +", "expected a term"},
      {"s(x)", "expected '~'"},
      {"", "the target"},
      {"y ~ te(s(x, k=2000000), s(z, k=2000000), s(v, k=2000000))", "too large"},
      {"y ~ " + std::string(100'000, 'a') + std::string(100'000, '('), "expected an input"},
      {std::string(2'000'000, 'a'), "longer than the limit"}};
  for (const auto& mistake : mistakes) {
    EXPECT_THAT([&] { Formula::parse(mistake.first); }, fails_with<UsageError>(mistake.second));
  }
}

TEST(Formula, DeepNestingIsRefused) {
  std::string formula = "y ~ ";
  for (int i = 0; i < 10'000; ++i) formula += "te(";
  EXPECT_THAT([&] { Formula::parse(formula); }, fails_with<UsageError>("nested"));
}

TEST(Formula, AMissingColumnIsNamed) {
  EXPECT_THAT([] { fit(sample(1, 10), "y ~ s(huor)"); }, fails_with("no column 'huor'; did you mean 'hour'?"));
}

TEST(Formula, MutationsParseOrAreRefused) {
  const std::string valid = "y ~ s(x, k=12, ap=-3) + te(f(`a b`, m=2, cyclic=True), c(d, levels='u|v'), ap=1e0)";
  Draws draws(1);
  int parsed = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    std::string text = valid;
    for (Index edit = draws.below(3); edit >= 0; --edit) {
      text.replace(draws.below(std::ssize(text)), draws.below(3), draws.below(3),
                   valid[draws.below(std::ssize(valid))]);
    }
    try {
      parsed += Formula::parse(text).terms.empty() ? 0 : 1;
    } catch (const UsageError& error) {
      EXPECT_THAT(error.what(), testing::EndsWith("^"));
    }
  }
  EXPECT_GT(parsed, 50);
}

}  // namespace
}  // namespace tamarack::internal::test
