// Times fit and predict on tables in memory, with the sizes and formulas of workloads.py. It needs neither MPI nor
// HDF5, so it runs on any backend.
//
//   tamarack_perf [NAME...]
#include <chrono>
#include <cmath>
#include <cstdio>

#include <fmt/format.h>
#include <tamarack/tamarack.hpp>

#include "core/lapack.hpp"
#include "core/random.hpp"

namespace tamarack::internal {
namespace {

struct Workload {
  std::string name;
  Index groups;
  Index rows;  ///< per group
  std::string terms;
  std::optional<double> ap;
};

std::vector<Workload> workloads() {
  const std::string splines = "s(x0, k=20) + s(x1, k=20) + s(x2, k=20) + s(x3, k=20)";
  const std::string load = splines + " + l(x4) + l(x5) + c(kind) + c(day)";
  const std::string others = "x0, others='x1|x2|x3|x4|x5'";
  return {{"load", 48, 3650, load, -5},
          {"tuned", 48, 3650, load, std::nullopt},
          {"meters", 300, 8760,
           "s(x0, k=20) + s(x1, k=12) + f(x2, m=6, period=1) + c(day) + te(s(x0, k=6), s(x2, k=6))", -5},
          {"cells", 10'000, 240, "s(x0, k=5) + f(x1, m=3, period=1) + l(x2)", -5},
          {"long", 1, 2'000'000, splines + " + te(s(x4, k=10), s(x5, k=10))", -6},
          {"dense", 4, 20'000, "n(" + others + ", n_neurons=2000, act='cos')", -6},
          {"surface", 1, 500'000, "te(s(x0, k=150), s(x1, k=150))", -6},
          {"forest", 1, 100'000, "t(" + others + ", n_trees=300, max_depth=6)", -5}};
}

Table table_for(const Workload& workload) {
  Table table;
  const auto add = [&](const std::string& name, const auto& value) {
    std::vector<double> values(workload.groups * workload.rows);
    for (Index row = 0; row < std::ssize(values); ++row) values[row] = static_cast<double>(value(row));
    const auto kept = std::make_shared<const std::vector<double>>(std::move(values));
    table.add(name, kept->data(), std::ssize(*kept), kept);
  };
  add("g", [&](Index row) { return row / workload.rows; });
  add("day", [](Index row) { return row % 7; });
  add("kind", [](Index row) { return row % 7 / 3; });
  for (int input = 0; input < 6; ++input) {
    add(fmt::format("x{}", input), [=](Index row) { return RandomStream(0, input).uniform(row); });
  }
  add("y", [](Index row) {
    return std::sin(6 * RandomStream(0, 0).uniform(row)) + std::exp(RandomStream(0, 1).uniform(row)) +
           RandomStream(1, 0).normal(row) / 2;
  });
  return table;
}

template <class Step>
double best_seconds(const Step& step) {
  double best = infinity;
  for (int run = 0; run < 3; ++run) {
    const auto start = std::chrono::steady_clock::now();
    step();
    best = std::min(best, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return best;
}

void time_workload(const Workload& workload) {
  const Table table = table_for(workload);
  FitOptions options;
  options.group = {"g"};
  options.ap = workload.ap;
  std::optional<Model> model;
  const double fitting =
      best_seconds([&] { model = fit(ExecutionSpace(), table, Formula("y ~ " + workload.terms), options); });
  const double predicting = best_seconds([&] {
    if (model) static_cast<void>(model->predict(ExecutionSpace(), table));
  });
  fmt::print("{}: fit {:.3f} s, predict {:.3f} s, on {}\n", workload.name, fitting, predicting, ExecutionSpace::name());
}

/// The limit for `dense`, on one of its groups.
void time_host_syrk() {
  constexpr int size = 2001;
  constexpr int rows = 20'000;
  const std::vector<double> panel(Index{size} * rows, 0.5);
  std::vector<double> sums(Index{size} * size);
  const double seconds = best_seconds([&] { lapack::add_products(size, rows, panel.data(), rows, sums.data(), size); });
  fmt::print("dsyrk: {:.1f} Gflop/s, on the host\n", 1e-9 * size * size * rows / seconds);
}

}  // namespace
}  // namespace tamarack::internal

int main(int argc, char** argv) {
  const Kokkos::ScopeGuard kokkos(argc, argv);
  const std::vector<std::string> names(argv + 1, argv + argc);
  const auto is_wanted = [&](const std::string& name) { return names.empty() || std::ranges::count(names, name) > 0; };
  try {
    for (const tamarack::internal::Workload& workload : tamarack::internal::workloads()) {
      if (is_wanted(workload.name)) tamarack::internal::time_workload(workload);
    }
    if (is_wanted("dsyrk")) tamarack::internal::time_host_syrk();
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    return 1;
  }
}
