#include "launch.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>
#include <thread>

#include <tamarack/error.hpp>
#include <tamarack/text.hpp>

namespace tamarack::program {
namespace {

// NOLINTNEXTLINE(concurrency-mt-unsafe): no thread of ours has started yet
const char* setting(const char* name) { return std::getenv(name); }

/// 0 if it is not set.
double number_in(const char* name) { return setting(name) == nullptr ? 0 : parse_number(setting(name)).value_or(0); }

bool is_independent() { return number_in("TAMARACK_INDEPENDENT_TASKS") != 0; }

/// How many tasks the nearest launcher started; 0 if none says. An mpirun inherits the variables of Slurm's step.
double launched_tasks() {
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "MV2_COMM_WORLD_SIZE", "PMI_SIZE", "JSM_NAMESPACE_SIZE"}) {
    if (number_in(name) > 0) return number_in(name);
  }
  // A batch script has no step's size. An interactive shell has one, and is a single task all the same.
  constexpr double first_special_step = 4294967280;
  const bool is_shell =
      setting("SLURM_PTY_PORT") != nullptr && number_in("SLURM_PROCID") == 0 && setting("PMIX_RANK") == nullptr;
  return is_shell || number_in("SLURM_STEP_ID") >= first_special_step ? 0 : number_in("SLURM_STEP_NUM_TASKS");
}

}  // namespace

void Launch::require_joined() const {
  constexpr std::array places{"PMI_RANK", "PMIX_RANK", "PALS_RANKID", "FLUX_TASK_RANK"};
  const double tasks = launched_tasks();
  const bool has_others =
      tasks > 1 || (tasks == 0 && std::ranges::any_of(places, [](const char* name) { return number_in(name) > 0; }));
  if (ranks_ > 1 || !has_others || is_independent()) return;
#if TAMARACK_HAS_MPI
  const std::string cure =
      "use srun --mpi=pmix (srun --mpi=list shows the choices), or the mpirun of the MPI that Tamarack was built with";
#else
  const std::string cure = "this build has no MPI, so give srun or mpirun one task";
#endif
  throw UsageError("this is one of several tasks that MPI has not joined, so each would do the whole job; " + cure +
                   ". If each task has a job of its own, set TAMARACK_INDEPENDENT_TASKS=1");
}

#if TAMARACK_HAS_MPI

Launch::Launch() {
  constexpr std::array variables{"OMPI_COMM_WORLD_SIZE", "PMI_RANK", "PMIX_RANK", "PALS_RANKID", "MV2_COMM_WORLD_SIZE"};
  is_launched_ =
      !is_independent() && std::ranges::any_of(variables, [](const char* name) { return setting(name) != nullptr; });
  // Slurm's step may be that of another launcher's daemon, so only an MPI launcher's own count spares MPI.
  const bool is_alone = number_in("OMPI_COMM_WORLD_SIZE") == 1 || (number_in("PMI_SIZE") == 1 && launched_tasks() == 1);
  uses_mpi_ = is_launched_ && !is_alone;
  if (!uses_mpi_) return;
  // Open MPI's shared store of a job's data serves each rank once, so a second command in its shell could not start.
  // NOLINTNEXTLINE(concurrency-mt-unsafe): no thread has started yet
  if (setting("OMPI_COMM_WORLD_SIZE") != nullptr) setenv("PMIX_MCA_gds", "hash", 0);
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks_);
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node_);
  MPI_Comm_rank(node_, &rank_on_node_);
  MPI_Comm_size(node_, &ranks_on_node_);
}

Launch::~Launch() {
  if (!uses_mpi_) return;
  MPI_Comm_free(&node_);
  MPI_Finalize();
}

Ranks Launch::ranks() const { return uses_mpi_ ? Ranks(MPI_COMM_WORLD) : Ranks(); }

void Launch::gather_on_node(const void* own, int bytes, void* all) const {
  if (uses_mpi_) MPI_Allgather(own, bytes, MPI_BYTE, all, bytes, MPI_BYTE, node_);
}

bool Launch::all_have_failed() const {
  if (!uses_mpi_) return true;
  // Jobs work on a copy of the world, so no message of theirs can meet this barrier.
  MPI_Request arrivals = MPI_REQUEST_NULL;
  MPI_Ibarrier(MPI_COMM_WORLD, &arrivals);
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(20);
  int done = 0;
  while (MPI_Test(&arrivals, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && done == 0 &&
         std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  return done != 0;
}

void Launch::abort(int status) const {
  if (uses_mpi_) MPI_Abort(MPI_COMM_WORLD, status);
  std::_Exit(status);
}

#else

Launch::Launch() = default;
Launch::~Launch() = default;
Ranks Launch::ranks() const { return {}; }
void Launch::gather_on_node(const void* /*own*/, int /*bytes*/, void* /*all*/) const {}
bool Launch::all_have_failed() const { return true; }
void Launch::abort(int status) const { std::_Exit(status); }

#endif

}  // namespace tamarack::program
