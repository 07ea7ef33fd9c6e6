// Times fit and predict on Views in the device's memory, with the sizes and formulas of workloads.py. It needs neither
// MPI nor HDF5, so it runs on any backend. A factor multiplies a workload's groups, or the rows of its only one.
//
//   tamarack_perf [NAME[:FACTOR]...]
#include <chrono>
#include <cmath>
#include <cstdio>

#include <fmt/format.h>
#include <tamarack/tamarack.hpp>
#include <tamarack/text.hpp>

#include "core/dense.hpp"
#include "core/device_blas.hpp"
#include "core/random.hpp"
#include "kernel_shares.hpp"
#include "solve/dense/steps.hpp"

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

tamarack::Table table_for(const Workload& workload) {
  tamarack::Table table;
  const auto add = [&](const std::string& name, const auto& value) {
    std::vector<double> values(workload.groups * workload.rows);
    for (Index row = 0; row < std::ssize(values); ++row) values[row] = static_cast<double>(value(row));
    table.add(name, upload(ExecutionSpace(), name, values));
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
    Kokkos::fence();
    best = std::min(best, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return best;
}

#ifndef TAMARACK_TEAM_WORKERS
struct SquarePanels : WithoutScratch {
  int size;
  int length;
  device_blas::Stack panels;
  device_blas::Stack results;

  void operator()(const Worker& worker, Scratch /*scratch*/, Index i) const {
    add_products(worker, size, length, &panels(i, 0, 0), panels.stride, &results(i, 0, 0), results.stride);
  }
};
#endif

/// ΦᵀΦ of a dense Φ that is in memory, and the inverse of its Cholesky factor. It times as many panels and matrices as
/// fit in 256 MB, and scales to the workload.
double dense_algebra_seconds(const Workload& workload, int size) {
  constexpr Index most_values = 32'000'000;
  const ExecutionSpace space;
  Workers workers(space);
  const Index parts = divide_up(workload.rows, 4096);
  const int length = round_up(static_cast<int>(divide_up(workload.rows, parts)), lane_count);
  const Index entries = Index{size} * size;
  const Index count =
      std::clamp<Index>(most_values / size / (length + size), 1, std::min<Index>(workload.groups * parts, 32768));
  const auto panels = allocate<Matrix<double>>("panels", count, Index{size} * length);
  const auto squares = allocate<Matrix<double>>("squares", count, entries);
  fill(space, panels, 0.5);
  fill(space, squares, 0.0);
  const device_blas::Stack from{panels.data(), length, Index{size} * length};
  const device_blas::Stack to{squares.data(), size, entries};
#ifdef TAMARACK_TEAM_WORKERS
  const double squaring = best_seconds([&] { device_blas::square(workers, count, size, length, from, to); });
#else
  const double squaring = best_seconds([&] { workers.run("square", count, SquarePanels{{}, size, length, from, to}); });
#endif

  const Index systems = std::min(count, workload.groups);
  // The identity is its own inverse factor, so each run has the same work.
  std::vector<double> identities(systems * entries);
  for (Index i = 0; i < systems * size; ++i) identities[i * size + i % size] = 1;
  copy_to_device(space, identities.data(), systems * entries, squares.data());
  const Array<Index> members = upload(space, "members", list_of({0, systems}));
  const double factoring = best_seconds([&] { invert_cholesky_factors(workers, squares, members, size, size); });
  return static_cast<double>(workload.groups) * (squaring * static_cast<double>(parts) / static_cast<double>(count) +
                                                 factoring / static_cast<double>(systems));
}

void time_workload(const std::string& name, const Workload& workload) {
  const ExecutionSpace space;
  const tamarack::Table table = table_for(workload);
  const tamarack::Formula formula("y ~ " + workload.terms);
  FitOptions options;
  options.group = {"g"};
  options.ap = workload.ap;
  tamarack::Model model = fit(space, table, formula, options);
  const auto refit = [&] { model = fit(space, table, formula, options); };
  const double fitting = best_seconds(refit);
  const auto predictions = allocate<Array<double>>("predictions", table.rows());
  const double predicting = best_seconds([&] { model.predict_into(space, table, predictions); });
  fmt::print("{}: fit {:.4f} s, predict {:.4f} s, on {}\n", name, fitting, predicting, ExecutionSpace::name());
  fmt::print("  fit: {}\n", KernelShares::of(refit));
  if (const auto size = static_cast<int>(model.result(0, "coefficients").size()); size <= 4096)
    fmt::print("  dense algebra: {:.4f} s\n", dense_algebra_seconds(workload, size));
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

void time_named(const std::string& name) {
  if (name == "dsyrk") return time_host_syrk();
  const std::size_t colon = name.find(':');
  const double factor = colon == std::string::npos ? 1 : parse_number(name.substr(colon + 1)).value_or(0);
  for (Workload workload : workloads()) {
    Index& scaled = workload.groups > 1 ? workload.groups : workload.rows;
    if (workload.name != name.substr(0, colon) || !(factor > 0 && factor <= 1e6)) continue;
    scaled = static_cast<Index>(std::ceil(factor * static_cast<double>(scaled)));
    return time_workload(name, workload);
  }
  throw UsageError("'" + name + "' is not a workload's NAME or NAME:FACTOR");
}

}  // namespace
}  // namespace tamarack::internal

int main(int argc, char** argv) {
  const Kokkos::ScopeGuard kokkos(argc, argv);
  std::vector<std::string> names(argv + 1, argv + argc);
  if (names.empty()) {
    for (const tamarack::internal::Workload& workload : tamarack::internal::workloads()) names.push_back(workload.name);
    names.emplace_back("dsyrk");
  }
  try {
    for (const std::string& name : names) tamarack::internal::time_named(name);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
