#include "process.hpp"

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>

#include <sched.h>
#include <unistd.h>

#include "io/output_file.hpp"

#ifdef _OPENMP
#include <omp.h>
#endif

namespace tamarack {
namespace {

void clean_up_and_stop(int signal) {
  remove_unfinished_output();  // NOLINT(bugprone-signal-handler): it only calls unlink
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace

void handle_signals() {
  for (const int signal : {SIGPIPE, SIGXFSZ}) std::signal(signal, SIG_IGN);
  for (const int signal : {SIGHUP, SIGINT, SIGTERM}) {
    // What the caller ignores, as nohup does, stays ignored.
    if (std::signal(signal, clean_up_and_stop) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

void share_cores([[maybe_unused]] const Communicator& ranks) {
#if defined(_OPENMP) && defined(__linux__)
  if (ranks.size() == 1) return;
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
  if (sharers > 1 && std::getenv("OMP_NUM_THREADS") == nullptr) {
    omp_set_num_threads(std::max(1, omp_get_num_procs() / static_cast<int>(sharers)));
  }
#endif
}

}  // namespace tamarack
