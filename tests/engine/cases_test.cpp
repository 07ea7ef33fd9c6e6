// Tables with answers from an independent solver.
#include <fstream>

#include "core/text.hpp"
#include "engine/fixtures.hpp"
#include "support/whole_csv.hpp"

namespace tamarack::internal::test {
namespace {

std::string case_file(const std::string& name) { return TAMARACK_TEST_DIR "/cases/" + name; }

std::string formula_of(const std::string& name) {
  std::ifstream file(case_file("formulas.tsv"));
  for (std::string line; std::getline(file, line);) {
    if (const auto fields = split(line, '\t'); fields[0] == name) return fields[1];
  }
  return {};
}

class Case : public testing::TestWithParam<std::string> {};

TEST_P(Case, MatchesTheIndependentSolver) {
  const Formula formula = Formula::parse(formula_of(GetParam()));
  FitOptions options;
  options.group = {"site"};
  options.time = "t";
  options.weights = "w";
  auto requests = columns_to_fit(formula, options);
  requests.push_back({"site", ColumnRequest::Use::labels});
  const Model model = fit(read_csv(case_file("train.csv"), requests), formula.text, options);

  const std::string expected = "expect_" + GetParam();
  requests = input_columns(formula, options.time);
  requests.push_back({"site", ColumnRequest::Use::labels});
  requests.push_back({expected});
  const Table table = read_csv(case_file(GetParam() == "pid" ? "train.csv" : "test.csv"), requests);
  ASSERT_GT(table.rows(), 0);
  EXPECT_LT(distance(predict(model, table), values_of(table[expected])), 1e-6);
}

INSTANTIATE_TEST_SUITE_P(All, Case,
                         testing::Values("linear", "spline", "spline_stiff", "spline_rigid", "extrapolate", "fourier",
                                         "chebyshev", "categorical", "tensor", "wavelet", "physics", "physics_rigid",
                                         "pid"),
                         [](const auto& info) { return info.param; });

}  // namespace
}  // namespace tamarack::internal::test
