#pragma once

#include <array>
#include <string>
#include <vector>

#include "cluster/communicator.hpp"

namespace tamarack::internal {

/// Rows that got NaN, by cause, and those whose prediction deserves doubt.
class Unpredicted {
 public:
  enum Cause : std::uint8_t {
    missing_input,  ///< a group key included
    unseen_level,
    far_input,
    unknown_group,
    unfitted_group,  ///< `empty` or `failed`
    without_time,    ///< and so left out of a span of time
    outside,
    below_zero,  ///< where no training target was
    repeated,    ///< which history and scores count once
    unadapted,
    unreconciled,
    causes
  };

  void add(Cause cause, Index rows, const std::vector<std::string>& columns = {});
  void add(const Unpredicted& more);
  void forget(Cause cause) { rows_.at(cause) = 0; }
  void pack_into(Packer& packer) const;
  void add_packed(Unpacker& unpacker);

  [[nodiscard]] Index rows(Cause cause) const { return rows_.at(cause); }
  [[nodiscard]] Unpredicted summed_over(const Communicator& ranks) const;
  /// One line for each cause.
  [[nodiscard]] std::vector<std::string> describe() const;

 private:
  std::array<Index, causes> rows_{};
  std::array<std::vector<std::string>, causes> columns_;  ///< sorted
};

}  // namespace tamarack::internal
