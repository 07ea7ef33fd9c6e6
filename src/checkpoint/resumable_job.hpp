#pragma once

#include "checkpoint/checkpoint.hpp"
#include "checkpoint/stop_request.hpp"
#include "fit/trainer.hpp"

namespace tamarack::internal {

/// The checkpoint of a job that makes many fits, one in each of its steps. Every rank takes part in each call.
class ResumableJob {
 public:
  /// `more` is what else the job was told. Its data are all that the shards hold, in the order of their tables.
  ResumableJob(Checkpoint checkpoint, const std::string& formula, const FitOptions& options, const Bytes& more,
               const std::vector<const Shard*>& shards);

  [[nodiscard]] Checkpoint& checkpoint() { return checkpoint_; }

  /// What `finish_step` was last given by an earlier run; empty if nothing.
  [[nodiscard]] Bytes recall() const;

  /// With a checkpoint of its own, by a name that no other step has.
  Model fit(Trainer& trainer, const Formula& formula, std::uint64_t name) const;

  /// Now and then, and before it stops on request, this keeps the root's `progress`. That may append records first.
  void finish_step(const std::function<Bytes()>& progress);

  /// Whether any rank was asked to stop.
  [[nodiscard]] bool is_stopping() const;

  /// Keeps the progress, and throws.
  [[noreturn]] void stop(const std::function<Bytes()>& progress);

  /// After the last step. From here on, SIGTERM ends the process.
  void finish_steps(const std::function<Bytes()>& progress);

  /// Once the output is written. `restored` counts the steps that it did not make again.
  void close(Index restored, const std::string& step_name, Outcome& outcome) const;

 private:
  /// True on the root, if the progress was kept.
  bool write(const std::function<Bytes()>& progress);

  Communicator ranks_;
  Checkpoint checkpoint_;
  WriteTimer timer_;
  std::optional<StopRequest> listening_;
};

}  // namespace tamarack::internal
