// Times `load` through each binding, and one row of it through C.
#include <atomic>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <random>

#include <tamarack/tamarack.h>
#include <tamarack/tamarack.hpp>

extern "C" void fit_and_predict_in_fortran(const double* columns, int rows, const char* formula, int length,
                                           double* out);

namespace {

constexpr int rows = 48 * 3650;
constexpr std::array names{"g", "y", "x0", "x1", "x2", "x3", "x4", "x5", "kind", "day"};
constexpr std::string_view formula =
    "y ~ s(x0, k=20) + s(x1, k=20) + s(x2, k=20) + s(x3, k=20) + l(x4) + l(x5) + c(kind) + c(day)";

std::atomic<long> allocations = 0;

template <class Step>
double seconds_of(const Step& step) {
  const auto start = std::chrono::steady_clock::now();
  step();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

std::vector<double> generate_columns() {
  std::mt19937_64 engine(1);
  std::vector<double> columns(names.size() * rows);
  for (double& value : columns) value = std::generate_canonical<double, 53>(engine);
  for (int row = 0; row < rows; ++row) {
    columns[row] = std::floor(row / 3650.0);
    columns[8 * rows + row] = std::floor(row % 7 / 3.0);
    columns[9 * rows + row] = row % 7;
  }
  return columns;
}

void run_in_cpp(const std::vector<double>& columns) {
  tamarack::Table table;
  for (std::size_t i = 0; i < names.size(); ++i) table.add(names.at(i), &columns[i * rows], rows);
  const tamarack::Model model =
      fit(tamarack::ExecutionSpace(), table, tamarack::Formula(std::string(formula)), {.group = {"g"}, .ap = -5});
  static_cast<void>(model.predict(tamarack::ExecutionSpace(), table));
}

tamarack_model* run_in_c(const std::vector<double>& columns, double* out) {
  tamarack_table* table = nullptr;
  tamarack_options* options = nullptr;
  tamarack_model* model = nullptr;
  tamarack_table_create(&table);
  for (std::size_t i = 0; i < names.size(); ++i) tamarack_table_add_f64(table, names.at(i), &columns[i * rows], rows);
  tamarack_options_create(&options);
  tamarack_options_set(options, "group", "g");
  tamarack_options_set_number(options, "ap", -5);
  tamarack_fit(table, std::string(formula).c_str(), options, &model);
  if (tamarack_predict(model, table, out, rows) != TAMARACK_OK) throw tamarack::Error(tamarack_message());
  tamarack_options_free(options);
  tamarack_table_free(table);
  return model;
}

void time_rows(const std::vector<double>& columns, const tamarack_model* model) {
  const long before = allocations;
  const double seconds = seconds_of([&] {
    for (int row = 0; row < rows; ++row) {
      std::array<double, 8> inputs{};
      for (std::size_t i = 0; i < inputs.size(); ++i) inputs.at(i) = columns[(2 + i) * rows + row];
      double prediction = 0;
      if (tamarack_predict_row(model, row % 48, inputs.data(), 8, &prediction) != TAMARACK_OK)
        throw tamarack::Error(tamarack_message());
    }
  });
  std::printf("one row through C: %.2f microseconds, %ld allocations in all\n", 1e6 * seconds / rows,
              allocations - before);
}

void time_bindings() {
  const std::vector<double> columns = generate_columns();
  std::vector<double> out(rows);
  std::array<double, 3> best{1e9, 1e9, 1e9};
  for (int run = 0; run < 40; ++run) {
    best[0] = std::min(best[0], seconds_of([&] { run_in_cpp(columns); }));
    best[1] = std::min(best[1], seconds_of([&] { tamarack_model_free(run_in_c(columns, out.data())); }));
    best[2] = std::min(best[2], seconds_of([&] {
                         fit_and_predict_in_fortran(columns.data(), rows, formula.data(), formula.size(), out.data());
                       }));
  }
  std::printf("fit and predict: C++ %.2f ms, C %+.1f%%, Fortran %+.1f%%\n", 1e3 * best[0],
              100 * (best[1] / best[0] - 1), 100 * (best[2] / best[0] - 1));
  tamarack_model* model = run_in_c(columns, out.data());
  time_rows(columns, model);
  tamarack_model_free(model);
}

}  // namespace

void* operator new(std::size_t bytes) {
  ++allocations;
  if (void* memory = std::malloc(bytes)) return memory;
  throw std::bad_alloc();
}

[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }

int main() {
  tamarack_start();
  try {
    time_bindings();
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
  }
  return tamarack_stop();
}
