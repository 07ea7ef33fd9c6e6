#include <tamarack/explain.hpp>

#include "library/samples.hpp"

namespace tamarack::test {
namespace {

TEST(Explain, GivesTheTextbookLineOfEachGroup) {
  // Each group's y is 1 + slope·x, and errors that are orthogonal to x.
  const Values x{1, 2, 3, 4, 10, 20, 30, 40};
  const Values y{4, 4, 6, 10, -8, -20, -30, -38};
  Table table;
  table.add("g", {"b", "b", "b", "b", "c", "c", "c", "c"}).add("x", x.data(), 8).add("y", y.data(), 8);
  const Model model =
      fit(ExecutionSpace(), table, Formula("y ~ l(x)"), {.group = {"g"}, .ap = -30, .covariance = true});

  const ResultTable found = coefficients(ExecutionSpace(), model);
  ASSERT_EQ(found.rows, 6);
  EXPECT_EQ(found["g"].text(3) + " " + found["term"].text(5) + " " + found["parameter"].text(5), "c l(x) slope");
  EXPECT_THAT(found["estimate"].numbers, is_near({6, 1, 2, -24, 1, -1}, 1e-9));
  const double se = std::sqrt(2.0 / 5);
  EXPECT_THAT(found["se"].numbers,
              is_near({std::sqrt(0.5), std::sqrt(3.0), se, std::sqrt(0.5), std::sqrt(3.0), se / 10}, 1e-9));
  EXPECT_NEAR(found["p"].numbers[2], 1 - std::sqrt(10.0 / 12), 1e-9);  // t² = 10, on 2 degrees of freedom

  const ResultTable lines = curves(ExecutionSpace(), model, 2);
  EXPECT_THAT(lines["x"].numbers, is_near({1, 4, 10, 40}, 0));
  EXPECT_THAT(lines["effect"].numbers, is_near({-3, 3, 15, -15}, 1e-9));
  EXPECT_THAT(lines["se"].numbers, is_near(Values(4, 1.5 * se), 1e-9));
}

}  // namespace
}  // namespace tamarack::test
