// A simulation whose arrays are on the device.
#include "core/kokkos.hpp"
#include "library/samples.hpp"

namespace tamarack::test {
namespace {

template <class T>
auto on_device(const std::vector<T>& values) {
  return internal::upload(ExecutionSpace(), "column", values);
}

Values predicted_on_device(const Model& model, const Table& table) {
  const auto values = internal::allocate<internal::Array<double>>("prediction", table.rows());
  model.predict_into(ExecutionSpace(), table, values);
  return internal::download(ExecutionSpace(), values.data(), table.rows());
}

TEST(Device, ColumnsThereGiveTheFitOfColumnsOnTheHost) {
  const Sample sample(1500);
  std::vector<std::int64_t> step(sample.y.size());
  std::vector<std::int64_t> serial(step.size());
  for (std::size_t row = 0; row < step.size(); ++row) {
    step[row] = static_cast<std::int64_t>(row);
    serial[row] = (std::int64_t{1} << 60) + step[row] / 512;  // too long for a double
  }
  Table host = sample.table();
  host.add("step", step.data(), std::ssize(step)).add("serial", serial.data(), std::ssize(serial));
  Table device;
  device.add("g", on_device(sample.group)).add("x", on_device(sample.x)).add("z", on_device(sample.z));
  device.add("w", on_device(sample.w)).add("y", on_device(sample.y)).add("day", sample.day);
  device.add("step", on_device(step)).add("serial", on_device(serial));
  const std::vector<std::pair<std::string, FitOptions>> cases{
      {"s(x) + l(z)", {.group = {"g", "serial"}, .weights = "w", .ap = -3}},
      {"s(x) + c(g) + c(serial)", {.ap = -3}},
      {"s(x) + c(step)", {.ap = -3, .solving = {.solver = SolverChoice::cg, .tolerance = 1e-9}}},
      {"rbf(x, n_centers=5) + l(log(w)) + l(lag(y, 2))", {.group = {"day"}, .time = "step", .ap = -3, .from = "100"}}};
  for (const auto& [terms, options] : cases) {
    const Formula formula("y ~ " + terms);
    EXPECT_THAT(predicted_on_device(fit(ExecutionSpace(), device, formula, options), device),
                is_near(predicted(fit(ExecutionSpace(), host, formula, options), host), 1e-8))
        << terms;
  }
}

TEST(Device, ErrorsNameTheRow) {
  Table table;
  table.add("x", on_device(Values{1, 2, internal::infinity})).add("y", on_device(Values{1, 2, 3}));
  EXPECT_THAT([&] { return fit(ExecutionSpace(), table, Formula("y ~ l(x)")); }, fails_with("infinite value in row 3"));

  const Sample sample(50);
  const Model model = fit(ExecutionSpace(), sample.table(), Formula("y ~ l(x)"));
  EXPECT_THAT([&] { return model.predict_into(ExecutionSpace(), sample.table(), on_device(Values(49))); },
              fails_with<UsageError>("has 49 rows"));
  EXPECT_EQ(model.predict_into(ExecutionSpace(), sample.table(), on_device(Values(50))).missing_input, 2);
}

#ifdef TAMARACK_GUARDED_MEMORY
using internal::GuardedPages;

Table sorted_table(int rows) {
  const Sample sample(rows);
  std::vector<std::int64_t> cell = internal::list_of({0, rows});
  for (std::int64_t& own : cell) own = own * 3 / rows;
  Table table;
  return table.add("cell", on_device(cell))
      .add("g", on_device(sample.group))
      .add("x", on_device(sample.x))
      .add("z", on_device(sample.z))
      .add("y", on_device(sample.y));
}

TEST(Device, TheHostCannotTouchItsMemory) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_DEATH(std::cerr << *on_device(Values{1}).data(), "");
}

TEST(Device, RowsStayThere) {
  const auto traffic = [](int rows) {
    const Table table = sorted_table(rows);
    const auto values = on_device(Values(rows));
    const std::size_t before = GuardedPages::traffic();
    fit(ExecutionSpace(), table, Formula("y ~ s(x) + c(g)"), {.group = {"cell"}})
        .predict_into(ExecutionSpace(), table, values);
    return static_cast<double>(GuardedPages::traffic() - before);
  };
  EXPECT_LT(traffic(40'000) - traffic(10'000), 30'000 / 4);  // a row has 32 bytes
}

TEST(Device, AModelIsSentOnce) {
  const Table table = sorted_table(300);
  const Model model = fit(ExecutionSpace(), table, Formula("y ~ s(x, k=40)"), {.group = {"cell"}, .covariance = true});
  const auto traffic = [&] {
    const std::size_t before = GuardedPages::traffic();
    EXPECT_GT(model.predict(ExecutionSpace(), table, {.interval = 0.9}).se.data()[0], 0);
    return GuardedPages::traffic() - before;
  };
  const std::size_t first = traffic();
  EXPECT_GE(first - traffic(), 3 * 44 * (44 + 2) * sizeof(double));  // three covariances, coefficients and more
}

TEST(Device, IterationsStayThere) {
  const Table table = sorted_table(500);
  const auto traffic = [&](int iterations) {
    const std::size_t before = GuardedPages::traffic();
    const Model model = fit(ExecutionSpace(), table, Formula("y ~ te(s(x, k=40), s(z, k=40)) + t(x, n_trees=20)"),
                            {.ap = -6, .solving = {.solver = SolverChoice::cg, .max_iterations = iterations}});
    EXPECT_EQ(model.failed_groups(), 1);
    return static_cast<double>(GuardedPages::traffic() - before);
  };
  EXPECT_LT(traffic(3) - traffic(2), 400);  // a vector has 16,000 bytes
}
#endif

}  // namespace
}  // namespace tamarack::test
