#pragma once

#include "core/bytes.hpp"

namespace tamarack::internal {

/// Keeps how far the long work on a group has come, so that a later run can go on from there on any number of ranks.
/// By default it keeps nothing.
class ResumeStore {
 public:
  /// A later search of the tuning adds a multiple of `stages` to its stage, and stays below `irls`.
  enum class Stage : std::uint8_t { gram = 0, exact_tuning = 1, estimated_tuning = 2, iteration = 3, irls = 12 };
  static constexpr int stages = 4;

  /// In place of a group, for the tuning that all share.
  static constexpr Index pool = -1;

  ResumeStore() = default;
  TAMARACK_PINNED(ResumeStore);
  virtual ~ResumeStore() = default;

  /// The seconds of work that may be lost.
  [[nodiscard]] virtual double interval() const { return infinity; }

  /// Whether work that has just finished a step should call `keep`.
  [[nodiscard]] virtual bool is_due() const { return false; }
  virtual void keep(Stage /*stage*/, Index /*group*/, const Bytes& /*state*/) {}

  [[nodiscard]] virtual bool has(Stage /*stage*/, Index /*group*/) const { return false; }

  /// What an earlier run kept last; empty if nothing, or if it is damaged.
  [[nodiscard]] virtual Bytes recall(Stage /*stage*/, Index /*group*/) { return {}; }

  /// Called often, on every rank. It throws if the work must stop.
  virtual void check() {}
};

}  // namespace tamarack::internal
