#include "launch.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>
#include <thread>

namespace tamarack::program {

#if TAMARACK_HAS_MPI

Launch::Launch() {
  constexpr std::array variables{"OMPI_COMM_WORLD_SIZE", "PMI_RANK", "PMIX_RANK", "PALS_RANKID", "MV2_COMM_WORLD_SIZE"};
  // NOLINTNEXTLINE(concurrency-mt-unsafe): no thread has started yet
  uses_mpi_ = std::ranges::any_of(variables, [](const char* name) { return std::getenv(name) != nullptr; });
  if (!uses_mpi_) return;
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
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
  MPI_Allgather(own, bytes, MPI_BYTE, all, bytes, MPI_BYTE, node_);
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
