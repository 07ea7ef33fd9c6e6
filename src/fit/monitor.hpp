#pragma once

#include <cstdint>
#include <vector>

#include "core/resume_store.hpp"
#include "model/model.hpp"

namespace tamarack::internal {

/// Follows a fit from outside: to show it, stop it, or keep and restore its results. By default it does nothing.
/// Groups count from the first that the model holds. Only ranks that solve have any.
class FitMonitor : public ResumeStore {
 public:
  /// May fill in some of the `pending` groups' fits, and take those off the list. The checksum is of all ranks' data.
  virtual void begin(const Model& /*model*/, std::uint64_t /*checksum*/, std::vector<Index>& /*pending*/) {}

  /// These groups' fits are final.
  virtual void solved(const Model& /*model*/, const std::vector<Index>& /*groups*/) {}

  /// The share of all ranks' work that is done.
  virtual void show(double /*share*/) {}

  /// After the last group, or an error.
  virtual void end(const Model& /*model*/, bool /*complete*/) {}
};

/// Passes on only the requests to stop.
class KeepsNothing : public FitMonitor {
 public:
  explicit KeepsNothing(ResumeStore& store) : store_(store) {}
  void check() override { store_.check(); }

 private:
  ResumeStore& store_;
};

}  // namespace tamarack::internal
