#include "process.hpp"

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <set>

#include <sched.h>
#include <unistd.h>

#include "core/device.hpp"
#include "io/output_file.hpp"
#include "workflow/stop_request.hpp"

#ifdef _OPENMP
#include <omp.h>
#endif

namespace tamarack::internal {
namespace {

void clean_up_and_stop(int signal) {
  if (signal == SIGTERM && StopRequest::raise()) return;
  remove_unfinished_output();  // NOLINT(bugprone-signal-handler): it only calls unlink
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

#if defined(_OPENMP) && defined(__linux__)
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
  for (const int signal : {SIGPIPE, SIGXFSZ}) std::signal(signal, SIG_IGN);
  for (const int signal : {SIGHUP, SIGINT, SIGTERM}) {
    // What the caller ignores, as nohup does, stays ignored.
    if (std::signal(signal, clean_up_and_stop) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

std::vector<std::string> kokkos_arguments(const Communicator& ranks) {
  std::vector<std::string> words;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing here changes the environment
  if (const int devices = device_count(); devices > 0 && std::getenv("KOKKOS_DEVICE_ID") == nullptr) {
    words.push_back("--kokkos-device-id=" + std::to_string(ranks.rank_on_node() % devices));
  }
  return words;
}

std::string share_cores([[maybe_unused]] const Communicator& ranks) {
#if defined(_OPENMP) && defined(__linux__)
  if (!ranks.uses_mpi()) return {};
  struct Place {
    std::array<char, 128> host;
    cpu_set_t cores;
  };
  Place mine{};
  gethostname(mine.host.data(), mine.host.size() - 1);
  if (sched_getaffinity(0, sizeof mine.cores, &mine.cores) != 0) CPU_SET(0, &mine.cores);
  const auto sharers = std::ranges::count_if(ranks.gather_all(std::vector{mine}), [&](const Place& other) {
    cpu_set_t common;
    CPU_AND(&common, &mine.cores, &other.cores);
    return other.host == mine.host && CPU_COUNT(&common) > 0;
  });
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing here changes the environment
  const bool threads_stated = std::getenv("OMP_NUM_THREADS") != nullptr;
  if (sharers > 1 && !threads_stated) omp_set_num_threads(std::max(1, omp_get_num_procs() / static_cast<int>(sharers)));
  const int own = CPU_COUNT(&mine.cores);
  const bool leaves_cores_idle = Index{own} * ranks.ranks_on_node() < sysconf(_SC_NPROCESSORS_ONLN);
  if (device_count() == 0 && is_one_core(mine.cores) &&
      (threads_stated ? omp_get_max_threads() > own : leaves_cores_idle)) {
    return "hint: all of this rank's threads are pinned to one core; try mpirun --bind-to none, or srun "
           "--cpus-per-task";
  }
#endif
  return {};
}

}  // namespace tamarack::internal
