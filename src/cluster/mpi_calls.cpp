// Every call to MPI. One rank alone makes none.
#include <algorithm>

#include <tamarack/config.h>
#include <tamarack/error.hpp>

#include "cluster/communicator.hpp"
#include "core/kokkos.hpp"

#if TAMARACK_HAS_MPI
#include <mpi.h>
#endif

namespace tamarack::internal {

#if TAMARACK_HAS_MPI

struct Communicator::Handle {
  MPI_Comm comm = MPI_COMM_NULL;

  /// A Communicator that owns `comm`.
  static Communicator adopt(MPI_Comm comm) {
    Communicator ranks;
    ranks.handle_ = {new Handle{comm}, [](Handle* handle) {
                       MPI_Comm_free(&handle->comm);
                       std::default_delete<Handle>()(handle);
                     }};
    MPI_Comm_rank(comm, &ranks.rank_);
    MPI_Comm_size(comm, &ranks.size_);
    return ranks;
  }
};

struct PendingSum::State {
  std::vector<double> values;
  MPI_Request request = MPI_REQUEST_NULL;
};

namespace {

/// MPI counts are ints, so a long message goes in pieces.
template <class Transfer>
void in_pieces(Index count, const Transfer& transfer) {
  constexpr Index piece = Index{1} << 27;
  for (Index done = 0; done < count; done += piece) transfer(done, static_cast<int>(std::min(piece, count - done)));
}

Bytes receive_bytes(Index size, int from, MPI_Comm comm) {
  Bytes bytes(size);
  in_pieces(size,
            [&](Index done, int count) { MPI_Recv(&bytes[done], count, MPI_BYTE, from, 0, comm, MPI_STATUS_IGNORE); });
  return bytes;
}

}  // namespace

void require_mpi() {
  int started = 0;
  int stopped = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&stopped);
  if (started == 0 || stopped != 0) throw UsageError("a communicator was given, but MPI is not running");
}

Communicator Communicator::duplicate(int fortran_handle) {
  require_mpi();
  MPI_Comm given = MPI_Comm_f2c(fortran_handle);
  // Open MPI turns a handle that it does not know into a null pointer.
  if (given == MPI_COMM_NULL || given == MPI_Comm{}) throw UsageError("the communicator is null");
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_dup(given, &comm);
  Communicator ranks = Handle::adopt(comm);
  MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &comm);
  const Communicator node = Handle::adopt(comm);

  ranks.ranks_on_node_ = node.size_;
  if (!runs_on_cpu && Kokkos::is_initialized()) ranks.ranks_on_device_ = node.split(device_address()).size_;
  return ranks;
}

Communicator Communicator::split(int colour) const {
  if (size_ == 1) return {};
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_split(handle_->comm, colour, rank_, &comm);
  return Handle::adopt(comm);
}

std::vector<Index> Communicator::sum(std::vector<Index> values) const {
  in_pieces(size_ == 1 ? 0 : std::ssize(values), [&](Index done, int count) {
    MPI_Allreduce(MPI_IN_PLACE, &values[done], count, MPI_INT64_T, MPI_SUM, handle_->comm);
  });
  return values;
}

std::vector<Index> Communicator::sum_before(std::vector<Index> values) const {
  in_pieces(size_ == 1 ? 0 : std::ssize(values), [&](Index done, int count) {
    MPI_Exscan(MPI_IN_PLACE, &values[done], count, MPI_INT64_T, MPI_SUM, handle_->comm);
  });
  if (is_root()) std::ranges::fill(values, 0);
  return values;
}

double Communicator::least(double value) const {
  if (size_ > 1) MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MIN, handle_->comm);
  return value;
}

void Communicator::sum_on_root(double* values, Index count) const {
  in_pieces(size_ == 1 ? 0 : count, [&](Index done, int piece) {
    double* own = values + done;
    MPI_Reduce(is_root() ? MPI_IN_PLACE : own, is_root() ? own : nullptr, piece, MPI_DOUBLE, MPI_SUM, 0, handle_->comm);
  });
}

void Communicator::broadcast(void* data, Index bytes, int from) const {
  in_pieces(size_ == 1 ? 0 : bytes, [&](Index done, int count) {
    MPI_Bcast(static_cast<char*>(data) + done, count, MPI_BYTE, from, handle_->comm);
  });
}

void Communicator::send(const Bytes& bytes, int to) const {
  const Index size = std::ssize(bytes);
  MPI_Send(&size, 1, MPI_INT64_T, to, 0, handle_->comm);
  in_pieces(size, [&](Index done, int count) { MPI_Send(&bytes[done], count, MPI_BYTE, to, 0, handle_->comm); });
}

Bytes Communicator::receive(int from) const {
  Index size = 0;
  MPI_Recv(&size, 1, MPI_INT64_T, from, 0, handle_->comm, MPI_STATUS_IGNORE);
  return receive_bytes(size, from, handle_->comm);
}

void Communicator::exchange(std::vector<Bytes> parcels, const std::function<void(Bytes)>& take) const {
  if (size_ == 1) return take(std::move(parcels[0]));
  std::vector<Index> sizes(size_);
  std::ranges::transform(parcels, sizes.begin(), [](const Bytes& parcel) { return std::ssize(parcel); });
  MPI_Alltoall(MPI_IN_PLACE, 1, MPI_INT64_T, sizes.data(), 1, MPI_INT64_T, handle_->comm);
  std::vector<MPI_Request> sends;
  for (int step = 1; step < size_; ++step) {
    const int to = (rank_ + step) % size_;
    in_pieces(std::ssize(parcels[to]), [&](Index done, int count) {
      MPI_Isend(&parcels[to][done], count, MPI_BYTE, to, 0, handle_->comm, &sends.emplace_back());
    });
  }
  HeldError error;
  for (int step = 0; step < size_; ++step) {
    const int from = (rank_ + size_ - step) % size_;
    Bytes parcel = step == 0 ? std::move(parcels[rank_]) : receive_bytes(sizes[from], from, handle_->comm);
    error.attempt([&] { take(std::move(parcel)); });
  }
  MPI_Waitall(static_cast<int>(sends.size()), sends.data(), MPI_STATUSES_IGNORE);
  error.share(*this);
}

PendingSum::PendingSum(const Communicator& ranks, std::vector<double> values)
    : state_(std::make_shared<State>(State{std::move(values)})) {
  if (ranks.size() == 1) return;
  MPI_Iallreduce(MPI_IN_PLACE, state_->values.data(), static_cast<int>(state_->values.size()), MPI_DOUBLE, MPI_SUM,
                 ranks.handle_->comm, &state_->request);
}

const std::vector<double>* PendingSum::result() const {
  int done = 1;
  if (state_->request != MPI_REQUEST_NULL) MPI_Test(&state_->request, &done, MPI_STATUS_IGNORE);
  return done != 0 ? &state_->values : nullptr;
}

#else

struct PendingSum::State {
  std::vector<double> values;
};

void require_mpi() { throw UsageError("this build of Tamarack has no MPI"); }
Communicator Communicator::duplicate(int /*fortran_handle*/) {
  require_mpi();
  return {};
}
Communicator Communicator::split(int /*colour*/) const { return {}; }
std::vector<Index> Communicator::sum(std::vector<Index> values) const { return values; }
std::vector<Index> Communicator::sum_before(std::vector<Index> values) const {
  std::ranges::fill(values, 0);
  return values;
}
double Communicator::least(double value) const { return value; }
void Communicator::sum_on_root(double* /*values*/, Index /*count*/) const {}
void Communicator::broadcast(void* /*data*/, Index /*bytes*/, int /*from*/) const {}
void Communicator::send(const Bytes& /*bytes*/, int /*to*/) const { throw Error("there is no other rank"); }
Bytes Communicator::receive(int /*from*/) const { throw Error("there is no other rank"); }
void Communicator::exchange(std::vector<Bytes> parcels, const std::function<void(Bytes)>& take) const {
  take(std::move(parcels[0]));
}
PendingSum::PendingSum(const Communicator& /*ranks*/, std::vector<double> values)
    : state_(std::make_shared<State>(State{std::move(values)})) {}
const std::vector<double>* PendingSum::result() const { return &state_->values; }
#endif

}  // namespace tamarack::internal
