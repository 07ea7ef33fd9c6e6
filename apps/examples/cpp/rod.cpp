// Heat spreads along a rod whose left end follows a daily cycle. Each cell learns its own response while the
// simulation runs, and no time series is ever stored. It writes rod.h5.
#include <cmath>
#include <cstdio>

#include <tamarack/tamarack.hpp>

namespace {

constexpr int cells = 32;
constexpr int steps_per_day = 240;

tamarack::Model simulate(const tamarack::ExecutionSpace& space) {
  const Kokkos::View<int*> cell("cell", cells);
  const Kokkos::View<double*> hour("hour", cells);
  const Kokkos::View<double*> heat("heat", cells);
  const Kokkos::View<double*> before("before", cells);

  tamarack::Table table;
  table.add("cell", cell).add("hour", hour).add("heat", heat);
  tamarack::FitOptions options;
  options.group = {"cell"};
  tamarack::Accumulator accumulator(tamarack::Formula("heat ~ f(hour, m=3, period=24)"), options);

  for (int step = 0; step < 20 * steps_per_day; ++step) {
    const double now = 24.0 * (step % steps_per_day) / steps_per_day;
    const double left_end = std::sin(now * std::atan(1.0) / 3);
    Kokkos::deep_copy(space, before, heat);
    Kokkos::parallel_for(
        "diffuse", Kokkos::RangePolicy<tamarack::ExecutionSpace>(space, 0, cells), KOKKOS_LAMBDA(int i) {
          const double left = i == 0 ? left_end : before(i - 1);
          const double right = i + 1 == cells ? 0 : before(i + 1);
          heat(i) = before(i) + 0.4 * (left - 2 * before(i) + right);
          hour(i) = now;
          cell(i) = i;
        });
    if (step >= 10 * steps_per_day) accumulator.add(space, table);
  }
  return accumulator.solve(space);
}

}  // namespace

int main(int argc, char** argv) {
  const Kokkos::ScopeGuard kokkos(argc, argv);
  try {
    const tamarack::Model model = simulate(tamarack::ExecutionSpace());
    model.save("rod.h5");
    const double hour = 9;
    std::printf("%.12f\n", model.predict_row(model.find_group("4"), &hour, 1));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
