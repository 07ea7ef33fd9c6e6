#include "cluster/communicator.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <new>
#include <string>

#include <tamarack/error.hpp>

#ifdef TAMARACK_ENABLE_MPI
#include <mpi.h>
#endif

namespace tamarack {

#ifdef TAMARACK_ENABLE_MPI

struct Communicator::Handle {
  MPI_Comm comm = MPI_COMM_NULL;
};

namespace {

/// MPI counts are ints, so a long message goes in pieces.
template <class Transfer>
void in_pieces(Index bytes, const Transfer& transfer) {
  constexpr Index piece = Index{1} << 30;
  for (Index done = 0; done < bytes; done += piece) transfer(done, static_cast<int>(std::min(piece, bytes - done)));
}

bool under_launcher() {
  constexpr std::array variables{"OMPI_COMM_WORLD_SIZE", "PMI_RANK", "PMIX_RANK", "PALS_RANKID", "MV2_COMM_WORLD_SIZE"};
  // NOLINTNEXTLINE(concurrency-mt-unsafe): no thread has started yet
  return std::ranges::any_of(variables, [](const char* name) { return std::getenv(name) != nullptr; });
}

}  // namespace

Communicator Communicator::duplicate(int fortran_handle) {
  Communicator ranks;
  ranks.handle_ = {new Handle, [](Handle* handle) {
                     MPI_Comm_free(&handle->comm);
                     std::default_delete<Handle>()(handle);
                   }};
  MPI_Comm_dup(MPI_Comm_f2c(fortran_handle), &ranks.handle_->comm);
  MPI_Comm_rank(ranks.handle_->comm, &ranks.rank_);
  MPI_Comm_size(ranks.handle_->comm, &ranks.size_);
  MPI_Comm node = MPI_COMM_NULL;
  MPI_Comm_split_type(ranks.handle_->comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  MPI_Comm_size(node, &ranks.ranks_on_node_);
  MPI_Comm_free(&node);
  return ranks;
}

Index Communicator::sum(Index value) const {
  if (size_ > 1) MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT64_T, MPI_SUM, handle_->comm);
  return value;
}

void Communicator::sum_on_root(std::vector<double>& values) const {
  if (size_ == 1) return;
  in_pieces(std::ssize(values), [&](Index done, int count) {
    double* own = values.data() + done;
    MPI_Reduce(is_root() ? MPI_IN_PLACE : own, is_root() ? own : nullptr, count, MPI_DOUBLE, MPI_SUM, 0, handle_->comm);
  });
}

void Communicator::broadcast(void* data, Index bytes, int from) const {
  if (size_ == 1) return;
  in_pieces(bytes, [&](Index done, int count) {
    MPI_Bcast(static_cast<char*>(data) + done, count, MPI_BYTE, from, handle_->comm);
  });
}

void Communicator::gather(const void* mine, Index bytes, void* all) const {
  std::vector<Index> sizes(size_, bytes);
  if (size_ > 1) MPI_Gather(&bytes, 1, MPI_INT64_T, sizes.data(), 1, MPI_INT64_T, 0, handle_->comm);
  if (!is_root()) {
    return in_pieces(bytes, [&](Index done, int count) {
      MPI_Send(static_cast<const char*>(mine) + done, count, MPI_BYTE, 0, 0, handle_->comm);
    });
  }
  char* next = std::copy_n(static_cast<const char*>(mine), bytes, static_cast<char*>(all));
  for (int from = 1; from < size_; next += sizes[from++]) {
    in_pieces(sizes[from], [&](Index done, int count) {
      MPI_Recv(next + done, count, MPI_BYTE, from, 0, handle_->comm, MPI_STATUS_IGNORE);
    });
  }
}

LaunchedRanks::LaunchedRanks() : started_(under_launcher()) {
  if (!started_) return;
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  world_ = Communicator::duplicate(MPI_Comm_c2f(MPI_COMM_WORLD));
}

LaunchedRanks::~LaunchedRanks() {
  world_ = {};
  if (started_) MPI_Finalize();
}

#else

Communicator Communicator::duplicate(int /*fortran_handle*/) { throw Error("this build of Tamarack has no MPI"); }
Index Communicator::sum(Index value) const { return value; }
void Communicator::sum_on_root(std::vector<double>& /*values*/) const {}
void Communicator::broadcast(void* /*data*/, Index /*bytes*/, int /*from*/) const {}
void Communicator::gather(const void* mine, Index bytes, void* all) const {
  std::copy_n(static_cast<const char*>(mine), bytes, static_cast<char*>(all));
}
LaunchedRanks::LaunchedRanks() = default;
LaunchedRanks::~LaunchedRanks() = default;

#endif

void Communicator::together(const std::function<void()>& step) const {
  if (size_ == 1) return step();
  enum Outcome : std::uint8_t { done, failed, misused };
  Outcome outcome = failed;
  std::string message;
  try {
    step();
    outcome = done;
  } catch (const UsageError& error) {
    outcome = misused;
    message = error.what();
  } catch (const std::bad_alloc&) {
    message = "out of memory";
  } catch (const std::exception& error) {
    message = error.what();
  }
  if (sum(outcome) == 0) return;

  struct Report {
    Index outcome;
    Index length;
  };
  const auto reports = gather_all(std::vector<Report>{{outcome, std::ssize(message)}});
  const auto first = std::ranges::find_if(reports, [](const Report& report) { return report.outcome != done; });
  message.resize(first->length);
  broadcast(message.data(), first->length, static_cast<int>(first - reports.begin()));
  if (first->outcome == misused) throw UsageError(message);
  throw Error(message);
}

}  // namespace tamarack
