#pragma once

#include <string>

#include <tamarack/tamarack.hpp>

namespace tamarack::program {

/// This process among the ranks of a launcher. One that is alone skips MPI, and its 0.4 s of start-up.
class Launch {
 public:
  Launch();
  ~Launch();
  Launch(const Launch&) = delete;
  Launch& operator=(const Launch&) = delete;
  Launch(Launch&&) = delete;
  Launch& operator=(Launch&&) = delete;

  /// Throws a UsageError if a launcher started several tasks that MPI did not join, since each would do the whole job.
  void require_joined() const;

  /// By an MPI launcher, even as its only task.
  [[nodiscard]] bool is_launched() const { return is_launched_; }
  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int rank_on_node() const { return rank_on_node_; }
  [[nodiscard]] int ranks_on_node() const { return ranks_on_node_; }
  [[nodiscard]] Ranks ranks() const;

  /// Fills `all` with the `bytes` of each rank on this node. One that is alone leaves it as it is.
  void gather_on_node(const void* own, int bytes, void* all) const;

  /// For a rank that has an error. False if the others do not come here too, and so may be waiting for this one.
  [[nodiscard]] bool all_have_failed() const;

  /// Ends every rank at once.
  [[noreturn]] void abort(int status) const;

 private:
  bool is_launched_ = false;
  bool uses_mpi_ = false;
  int ranks_ = 1;
  int rank_ = 0;
  int rank_on_node_ = 0;
  int ranks_on_node_ = 1;
#if TAMARACK_HAS_MPI
  MPI_Comm node_ = MPI_COMM_NULL;
#endif
};

}  // namespace tamarack::program
