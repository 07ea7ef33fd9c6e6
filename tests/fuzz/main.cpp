// libFuzzer's entry. In a build without it, a main that tries every line of the files that it is given.
#include <cmath>
#include <fstream>
#include <iostream>

#include <tamarack/tamarack.h>

#include "fuzz/target.hpp"

namespace tamarack::internal::test {

Table small_table() {
  constexpr int rows = 40;
  std::vector<std::vector<double>> numbers(4);
  TextColumnBuilder times;
  TextColumnBuilder classes;
  for (int row = 0; row < rows; ++row) {
    const int day = row / 2;
    numbers[0].push_back(row % 2);
    for (int column = 1; column < 4; ++column) numbers[column].push_back(2 + std::sin(row * (column + 0.3)));
    times.add(format_time(day_seconds * day, Calendar::standard));
    classes.add(row % 3 == 0 ? "a" : "b");
  }
  Table table;
  for (const char* name : {"g", "x", "z", "y"}) table.add(name, Column(numbers[table.columns().size()]));
  table.add("t", std::move(times).finish());
  table.add("c", std::move(classes).finish());
  return table;
}

namespace {

void try_guarded(const std::string& input) {
  try {
    try_input(input);
  } catch (const Error& error) {
    if (*error.what() == '\0') std::abort();
  }
}

}  // namespace
}  // namespace tamarack::internal::test

#ifdef TAMARACK_WITH_LIBFUZZER
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (!Kokkos::is_initialized()) tamarack_start();
  tamarack::internal::test::try_guarded({reinterpret_cast<const char*>(data), size});
  return 0;
}
#else
int main(int argc, char** argv) {
  tamarack_start();
  int tried = 0;
  for (int file = 1; file < argc; ++file) {
    std::ifstream lines(argv[file]);
    for (std::string line; std::getline(lines, line); ++tried) {
      std::cerr << line << '\n';
      tamarack::internal::test::try_guarded(line);
    }
  }
  Kokkos::finalize();
  return tried > 0 ? 0 : 1;
}
#endif
