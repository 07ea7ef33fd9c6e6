#include "process.hpp"

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <set>

#include <sched.h>
#include <tamarack/jobs.hpp>
#include <unistd.h>

#include "device_choice.hpp"

#ifdef _OPENMP
#include <omp.h>
#endif

namespace tamarack::program {
namespace {

int device_count() {
  int count = 0;
#if defined(KOKKOS_ENABLE_CUDA)
  if (cudaGetDeviceCount(&count) != cudaSuccess) return 0;
#elif defined(KOKKOS_ENABLE_HIP)
  if (hipGetDeviceCount(&count) != hipSuccess) return 0;
#endif
  return count;
}

void clean_up_and_stop(int signal) {
  if (signal == SIGTERM && request_stop()) return;
  discard_output();  // NOLINT(bugprone-signal-handler): it only calls unlink
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

/// Reading a mapped page that its file no longer has raises SIGBUS, on any number of threads at once.
void report_lost_input(int /*signal*/) {
  static std::atomic_flag reported;
  while (reported.test_and_set()) pause();
  constexpr std::string_view message = "tamarack: an input file was cut short, or could not be read, during the run\n";
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, message.data(), message.size());
  discard_output();  // NOLINT(bugprone-signal-handler): it only calls unlink
  _exit(1);
}

#if defined(_OPENMP) && defined(__linux__)
/// Those of all this process's threads. Where OpenMP binds them, it has narrowed the first one to a single place by
/// now.
cpu_set_t usable_cpus() {
  cpu_set_t cpus{};
  if (sched_getaffinity(0, sizeof cpus, &cpus) != 0) CPU_SET(0, &cpus);
  for (int place = 0; place < omp_get_num_places(); ++place) {
    std::vector<int> own(omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, own.data());
    for (const int cpu : own) CPU_SET(cpu, &cpus);
  }
  return cpus;
}

/// One CPU, or hardware threads that share a core.
bool is_one_core(const cpu_set_t& cpus) {
  std::set<std::string> cores;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (!CPU_ISSET(cpu, &cpus)) continue;
    std::string siblings = std::to_string(cpu);
    std::ifstream("/sys/devices/system/cpu/cpu" + siblings + "/topology/thread_siblings_list") >> siblings;
    cores.insert(siblings);
  }
  const bool whole_machine = CPU_COUNT(&cpus) == sysconf(_SC_NPROCESSORS_ONLN);
  return cores.size() == 1 && !whole_machine;
}
#endif

}  // namespace

void handle_signals() {
  std::signal(SIGBUS, report_lost_input);
  for (const int signal : {SIGPIPE, SIGXFSZ}) std::signal(signal, SIG_IGN);
  for (const int signal : {SIGHUP, SIGINT, SIGTERM}) {
    // What the caller ignores, as nohup does, stays ignored.
    if (std::signal(signal, clean_up_and_stop) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

void share_devices(const Launch& launch) {
  const int devices = device_count();
  constexpr bool kokkos_maps_devices = KOKKOS_VERSION >= 30700;
  // NOLINTBEGIN(concurrency-mt-unsafe): no thread of ours has started yet
  if (devices == 0 || (kokkos_maps_devices && std::getenv("KOKKOS_MAP_DEVICE_ID_BY") != nullptr)) return;
  const int id =
      choose_device(launch.rank_on_node(), devices, std::getenv("KOKKOS_VISIBLE_DEVICES"), kokkos_maps_devices);
  setenv("KOKKOS_DEVICE_ID", std::to_string(id).c_str(), 0);
  // NOLINTEND(concurrency-mt-unsafe)
}

std::string share_cores([[maybe_unused]] const Launch& launch) {
#if defined(_OPENMP) && defined(__linux__)
  if (!launch.is_launched()) return {};
  const cpu_set_t mine = usable_cpus();
  // nvcc 13 crashes on a vector of the unnamed type itself.
  struct RankCpus {
    cpu_set_t cpus;
  };
  std::vector<RankCpus> all(launch.ranks_on_node(), {mine});
  launch.gather_on_node(&mine, sizeof mine, all.data());
  const auto sharers = std::ranges::count_if(all, [&](const RankCpus& other) {
    cpu_set_t common;
    CPU_AND(&common, &mine, &other.cpus);
    return CPU_COUNT(&common) > 0;
  });
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing here changes the environment
  const bool threads_stated = std::getenv("OMP_NUM_THREADS") != nullptr;
  if (sharers > 1 && !threads_stated) omp_set_num_threads(std::max(1, omp_get_num_procs() / static_cast<int>(sharers)));
  const int own = CPU_COUNT(&mine);
  const bool leaves_cores_idle = own * launch.ranks_on_node() < sysconf(_SC_NPROCESSORS_ONLN);
  if (device_count() == 0 && is_one_core(mine) && (threads_stated ? omp_get_max_threads() > own : leaves_cores_idle)) {
    return "hint: all of this rank's threads are pinned to one core; try mpirun --bind-to none, or srun "
           "--cpus-per-task";
  }
#endif
  return {};
}

}  // namespace tamarack::program
