// Small tables and short ways to fit them.
#pragma once

#include <functional>
#include <map>
#include <random>
#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <tamarack/error.hpp>

#include "api/cpp/access.hpp"
#include "explain/explain.hpp"
#include "fit/trainer.hpp"
#include "forecast/block_predictor.hpp"
#include "support/published.hpp"

namespace tamarack::internal::test {

using Values = std::vector<double>;
using Data = std::map<std::string, Values>;

/// What users get from a fit, with its insides open.
struct Model : internal::Model {
  std::shared_ptr<const tamarack::Model> published;
};

inline Model opened(const tamarack::Model& model) {
  return {Access::model_of(model), std::make_shared<tamarack::Model>(model)};
}

Table table_of(const Data& data);
Dataset dataset_of(const Data& data);
Column text_column(const std::vector<std::string>& texts);
Values values_of(const Column& column);

Values generate(Index count, const std::function<double(Index)>& value);
Values evenly(Index count, double first, double last);
Data take_rows(const Data& data, const std::vector<Index>& rows);
Data rows_where(const Data& data, const std::function<bool(Index)>& keep);
Data append(Data data, const Data& more);

/// Seeded draws that are the same with every standard library.
class Draws {
 public:
  explicit Draws(unsigned seed) : engine_(seed) {}
  double uniform(double low = 0, double high = 1);
  double normal();
  Index below(Index count) { return static_cast<Index>(engine_() % count); }
  Values uniforms(Index count, double low = 0, double high = 1);
  std::vector<Index> permutation(Index count);

 private:
  std::mt19937_64 engine_;
};

/// Interleaved groups `g` with a time `t`, inputs `x`, `z`, `v`, `hour` and `day`, weights `w` and a noisy `y`.
Data sample(unsigned seed, Index rows, Index groups = 1);

FitOptions with_ap(double ap);
FitOptions grouped(double ap = -4);
FitOptions weighted(FitOptions options);
FitOptions tuned(FitOptions options = with_ap(0));

Model fit(const Table& table, const std::string& formula, const FitOptions& options = with_ap(-4));
Model fit(const Data& data, const std::string& formula, const FitOptions& options = with_ap(-4));
Values predict(const Model& model, const Table& table);
Values predict(const Model& model, const Data& data);
Predictions predict_counting(const Model& model, const Data& data);
/// The prediction, the intercept and each term, by name.
Table predict_terms(const Model& model, const Data& data);
Explanation explain(const Model& model, const Data& data, Index group = 0);

double deviation(const Values& values);

/// The largest difference; infinite if the lengths differ, or if one side alone is NaN.
double distance(const Values& a, const Values& b);

template <class Exception = Error>
auto fails_with(const std::string& text) {
  return testing::ThrowsMessage<Exception>(testing::HasSubstr(text));
}

/// A table's inputs as a model reads them, with the target `y` and the weights `w`.
Rows weighted_rows_of(const Table& table, const Model& model);

}  // namespace tamarack::internal::test
