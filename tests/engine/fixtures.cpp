#include "engine/fixtures.hpp"

#include <cmath>
#include <numeric>

namespace tamarack::internal::test {

Table table_of(const Data& data) {
  Table table;
  for (const auto& [name, values] : data) table.add(name, Column(values));
  return table;
}

Dataset dataset_of(const Data& data) {
  return [table = table_of(data)](const DataRequest& /*request*/, const Communicator& /*ranks*/) {
    return Source::of(table);
  };
}

Column text_column(const std::vector<std::string>& texts) {
  TextColumnBuilder builder;
  for (const std::string& text : texts) text.empty() ? builder.add_missing() : builder.add(text);
  return std::move(builder).finish();
}

Values values_of(const Column& column) {
  return generate(column.size(), [&](Index row) { return column.value(row); });
}

Values generate(Index count, const std::function<double(Index)>& value) {
  Values values(count);
  for (Index i = 0; i < count; ++i) values[i] = value(i);
  return values;
}

Values evenly(Index count, double first, double last) {
  return generate(count, [=](Index i) { return first + (last - first) * i / (count - 1.0); });
}

Data take_rows(const Data& data, const std::vector<Index>& rows) {
  Data taken;
  for (const auto& column : data) {
    taken[column.first] = generate(std::ssize(rows), [&](Index i) { return column.second[rows[i]]; });
  }
  return taken;
}

Data rows_where(const Data& data, const std::function<bool(Index)>& keep) {
  std::vector<Index> rows;
  for (Index row = 0; row < std::ssize(data.begin()->second); ++row) {
    if (keep(row)) rows.push_back(row);
  }
  return take_rows(data, rows);
}

Data append(Data data, const Data& more) {
  for (auto& [name, values] : data) values.insert(values.end(), more.at(name).begin(), more.at(name).end());
  return data;
}

double Draws::uniform(double low, double high) { return low + (high - low) * std::ldexp(engine_() >> 11U, -53); }

double Draws::normal() {
  const double radius = std::sqrt(-2 * std::log(1 - uniform()));
  return radius * std::cos(2 * pi * uniform());
}

Values Draws::uniforms(Index count, double low, double high) {
  return generate(count, [&](Index) { return uniform(low, high); });
}

std::vector<Index> Draws::permutation(Index count) {
  std::vector<Index> order(count);
  std::iota(order.begin(), order.end(), 0);
  for (Index i = count - 1; i > 0; --i) std::swap(order[i], order[below(i + 1)]);
  return order;
}

Data sample(unsigned seed, Index rows, Index groups) {
  Draws draws(seed);
  Data data;
  data["g"] = generate(rows, [&](Index row) { return row < groups ? row : draws.below(groups); });
  data["t"] = generate(rows, [](Index row) { return row; });
  data["x"] = draws.uniforms(rows, 0, 3);
  data["z"] = draws.uniforms(rows, -1, 1);
  data["v"] = draws.uniforms(rows, 100, 200);
  data["w"] = draws.uniforms(rows, 0.2, 3);
  data["hour"] = generate(rows, [&](Index) { return draws.below(24); });
  data["day"] = generate(rows, [&](Index) { return draws.below(7); });
  data["y"] = generate(rows, [&](Index i) {
    return data["g"][i] + std::sin(2 * data["x"][i]) * (1 + data["z"][i]) + data["v"][i] / 100 +
           std::cos(pi * data["hour"][i] / 12) + 0.2 * data["day"][i] + 0.3 * draws.normal();
  });
  return data;
}

FitOptions with_ap(double ap) {
  FitOptions options;
  options.ap = ap;
  options.time = "t";
  return options;
}

FitOptions grouped(double ap) {
  FitOptions options = with_ap(ap);
  options.group = {"g"};
  return options;
}

FitOptions tuned(FitOptions options) {
  options.ap.reset();
  return options;
}

FitOptions weighted(FitOptions options) {
  options.weights = "w";
  return options;
}

Model fit(const Table& table, const std::string& formula, const FitOptions& options) {
  FitOptions own = options;
  if (!table.has(own.time)) own.time.clear();
  return opened(tamarack::fit(ExecutionSpace(), published(table), tamarack::Formula(formula), own));
}

Model fit(const Data& data, const std::string& formula, const FitOptions& options) {
  return fit(table_of(data), formula, options);
}

Values predict(const Model& model, const Table& table) {
  const tamarack::Column values = model.published->predict(ExecutionSpace(), published(table)).prediction;
  return {values.data(), values.data() + values.size()};
}

Predictions predict_counting(const Model& model, const Data& data) {
  return model.published->predict(ExecutionSpace(), published(table_of(data)));
}

Table predict_terms(const Model& model, const Data& data) {
  const Predictions parts = model.published->predict(ExecutionSpace(), published(table_of(data)), {true});
  Table table;
  const auto add = [&](const std::string& name, const tamarack::Column& values) {
    table.add(name, Column(Values(values.data(), values.data() + values.size())));
  };
  add("prediction", parts.prediction);
  add("intercept", parts.intercept);
  for (std::size_t term = 0; term < parts.terms.size(); ++term)
    add("term:" + model.published->terms()[term], parts.terms[term]);
  return table;
}

Values predict(const Model& model, const Data& data) { return predict(model, table_of(data)); }

Explanation explain(const Model& model, const Data& data, Index group) {
  return internal::explain(ExecutionSpace(), model, dataset_of(data), group);
}

double deviation(const Values& values) {
  const auto count = static_cast<double>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return std::sqrt(squares / count);
}

double distance(const Values& a, const Values& b) {
  if (a.size() != b.size()) return infinity;
  double largest = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (std::isnan(a[i]) != std::isnan(b[i])) return infinity;
    largest = std::fmax(largest, std::fabs(a[i] - b[i]));
  }
  return largest;
}

Rows weighted_rows_of(const Table& table, const Model& model) {
  std::vector<Column> inputs;
  for (const Input& input : model.basis.formula().inputs) inputs.push_back(table[input.name()]);
  Rows rows(ExecutionSpace(), inputs, model.basis.formula());
  rows.add_target(table, "y");
  rows.add_weights(table, "w");
  rows.index_levels(model.basis.levels_and_periods());
  return rows;
}

}  // namespace tamarack::internal::test
