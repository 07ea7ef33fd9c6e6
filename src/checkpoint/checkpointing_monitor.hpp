#pragma once

#include "checkpoint/checkpoint.hpp"
#include "checkpoint/progress_line.hpp"
#include "checkpoint/stop_request.hpp"
#include "fit/monitor.hpp"

namespace tamarack::internal {

/// Keeps a fit's finished groups and its unfinished steps in a checkpoint, shows its progress, and stops it on request.
class CheckpointingMonitor : public FitMonitor {
 public:
  CheckpointingMonitor(Checkpoint checkpoint, bool shows_progress);

  [[nodiscard]] Checkpoint& checkpoint() { return checkpoint_; }

  /// This rank's groups, and the unfinished steps, that it took from the checkpoint.
  [[nodiscard]] Index restored() const { return restored_; }
  [[nodiscard]] Index recalled() const { return recalled_; }

  void begin(const Model& model, std::uint64_t checksum, std::vector<Index>& pending) override;
  void solved(const Model& model, const std::vector<Index>& groups) override;
  void show(double share) override { progress_.show(share); }
  void end(const Model& model, bool complete) override;

  [[nodiscard]] double interval() const override { return checkpoint_.interval(); }
  [[nodiscard]] bool is_due() const override { return step_timer_.is_due() || StopRequest::is_raised(); }
  void keep(Stage stage, Index group, const Bytes& state) override;
  [[nodiscard]] bool has(Stage stage, Index group) const override;
  [[nodiscard]] Bytes recall(Stage stage, Index group) override;
  void check() override {
    if (StopRequest::is_raised()) throw StopRequest::error();
  }

 private:
  [[nodiscard]] Index among_all(Index group) const { return group == pool ? pool : first_group_ + group; }
  void flush(const Model& model);

  Checkpoint checkpoint_;
  bool shows_progress_;
  WriteTimer group_timer_;
  WriteTimer step_timer_;
  std::optional<StopRequest> listening_;
  ProgressLine progress_;
  Index first_group_ = 0;
  std::vector<Index> unwritten_;
  Index restored_ = 0;
  Index recalled_ = 0;
};

}  // namespace tamarack::internal
