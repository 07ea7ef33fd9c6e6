#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <vector>

#include "core/bytes.hpp"

namespace tamarack::internal {

/// Throws a UsageError unless MPI is running.
void require_mpi();

/// The ranks that share a job. The default is this process alone, and never calls MPI. No count is bounded by an int.
class Communicator {
 public:
  Communicator() = default;

  /// Duplicates an MPI communicator, given by its Fortran handle (`MPI_Comm_c2f`).
  static Communicator duplicate(int fortran_handle);

  /// The ranks that pass the same colour, in their order.
  [[nodiscard]] Communicator split(int colour) const;

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }

  [[nodiscard]] int ranks_on_node() const { return ranks_on_node_; }
  /// Those that use this rank's GPU.
  [[nodiscard]] int ranks_on_device() const { return ranks_on_device_; }

  [[nodiscard]] bool is_root() const { return rank_ == 0; }

  /// Runs `step`, which must not wait on these ranks. If it throws on any, every rank throws the first one's error.
  void collective_try(const std::function<void()>& step) const;

  /// The same, for a step with a result.
  template <class Step>
  [[nodiscard]] auto collective_make(const Step& step) const {
    std::unique_ptr<decltype(step())> result;
    collective_try([&] { result = std::make_unique<decltype(step())>(step()); });
    return std::move(*result);
  }

  [[nodiscard]] Index sum(Index value) const { return sum(std::vector{value})[0]; }
  [[nodiscard]] std::vector<Index> sum(std::vector<Index> values) const;

  /// The low 40 bits of the sum, which cannot overflow.
  [[nodiscard]] std::uint64_t sum_checksums(std::uint64_t own) const {
    constexpr std::uint64_t mask = (std::uint64_t{1} << 40U) - 1;
    return static_cast<std::uint64_t>(sum(static_cast<Index>(own & mask))) & mask;
  }

  /// Over the ranks before this one.
  [[nodiscard]] std::vector<Index> sum_before(std::vector<Index> values) const;

  [[nodiscard]] double least(double value) const;
  [[nodiscard]] double greatest(double value) const { return -least(-value); }

  /// Adds every rank's values to the root's.
  void sum_on_root(double* values, Index count) const;

  void broadcast(void* data, Index bytes, int from = 0) const;

  template <class T>
  void broadcast(std::vector<T>& values, int from = 0) const {
    Index count = std::ssize(values);
    broadcast(&count, sizeof count, from);
    values.resize(count);
    broadcast(values.data(), count * sizeof(T), from);
  }

  void send(const Bytes& bytes, int to) const;
  [[nodiscard]] Bytes receive(int from) const;

  using Merge = std::function<Bytes(Bytes earlier, Bytes later)>;

  /// Joins every rank's bytes, in rank order and along a tree, and gives all the result.
  [[nodiscard]] Bytes merge_all(Bytes own, const Merge& merge) const;

  /// Every rank's values in rank order, on every rank.
  template <class T>
  [[nodiscard]] std::vector<T> gather_all(const std::vector<T>& values) const {
    const auto* own = reinterpret_cast<const char*>(values.data());
    const Bytes all = merge_all({own, own + values.size() * sizeof(T)}, [](Bytes earlier, const Bytes& later) {
      earlier.insert(earlier.end(), later.begin(), later.end());
      return earlier;
    });
    const auto* first = reinterpret_cast<const T*>(all.data());
    return {first, first + all.size() / sizeof(T)};
  }

  /// Sends each rank its parcel. Those that arrive go to `take` one by one, so that they are never all held.
  void exchange(std::vector<Bytes> parcels, const std::function<void(Bytes)>& take) const;

 private:
  friend class PendingSum;

  struct Handle;
  std::shared_ptr<Handle> handle_;
  int rank_ = 0;
  int size_ = 1;

  int ranks_on_node_ = 1;
  int ranks_on_device_ = 1;
};

/// Holds back a rank's first error while it goes on with the messages that others wait for.
class HeldError {
 public:
  /// Does nothing once there is an error.
  void attempt(const std::function<void()>& step) {
    try {
      if (!error_) step();
    } catch (...) {
      error_ = std::current_exception();
    }
  }

  /// Throws on all ranks, if any holds an error.
  void share(const Communicator& ranks) const {
    ranks.collective_try([&] {
      if (error_) std::rethrow_exception(error_);
    });
  }

 private:
  std::exception_ptr error_;
};

/// A sum over all ranks, which forms while they do other work.
class PendingSum {
 public:
  PendingSum(const Communicator& ranks, std::vector<double> values);

  /// Null until every rank has given its values.
  [[nodiscard]] const std::vector<double>* result() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace tamarack::internal
