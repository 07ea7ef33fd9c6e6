#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "core/index.hpp"

namespace tamarack {

/// The ranks that share a job. The default is this process alone, and never calls MPI.
class Communicator {
 public:
  Communicator() = default;

  /// Duplicates an MPI communicator, given by its Fortran handle (`MPI_Comm_c2f`).
  static Communicator duplicate(int fortran_handle);

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] int ranks_on_node() const { return ranks_on_node_; }
  [[nodiscard]] bool is_root() const { return rank_ == 0; }

  /// Runs `step`, which must not communicate. If it throws on any rank, every rank throws the first rank's error.
  void together(const std::function<void()>& step) const;

  [[nodiscard]] Index sum(Index value) const;

  /// Adds every rank's values to the root's.
  void sum_on_root(std::vector<double>& values) const;

  /// Every rank's values in rank order, on every rank.
  template <class T>
  [[nodiscard]] std::vector<T> gather_all(const std::vector<T>& values) const {
    std::vector<T> all(sum(std::ssize(values)));
    gather(values.data(), std::ssize(values) * sizeof(T), all.data());
    broadcast(all.data(), std::ssize(all) * sizeof(T));
    return all;
  }

  /// Every rank's bytes in rank order, in the root's `all`.
  void gather(const void* mine, Index bytes, void* all) const;

  void broadcast(void* data, Index bytes, int from = 0) const;

 private:
  struct Handle;
  std::shared_ptr<Handle> handle_;
  int rank_ = 0;
  int size_ = 1;
  int ranks_on_node_ = 1;
};

/// Starts MPI for a program, but only under a launcher: a process started alone skips its 0.4 s of start-up.
class LaunchedRanks {
 public:
  LaunchedRanks();
  ~LaunchedRanks();
  LaunchedRanks(const LaunchedRanks&) = delete;
  LaunchedRanks& operator=(const LaunchedRanks&) = delete;
  LaunchedRanks(LaunchedRanks&&) = delete;
  LaunchedRanks& operator=(LaunchedRanks&&) = delete;

  [[nodiscard]] const Communicator& world() const { return world_; }

 private:
  Communicator world_;
  bool started_ = false;
};

}  // namespace tamarack
