#pragma once

#include "evaluate/origins.hpp"
#include "evaluate/scores.hpp"

namespace tamarack::internal {

/// A backtest's errors by lead time, which is how long after its origin a row is.
class LeadScores {
 public:
  LeadScores(const Origins& origins, const Formula& formula, const ResultColumns& columns)
      : origins_(origins), formula_(formula), columns_(columns), bins_(bins_per_step + bins_per_step / 8) {}

  /// As in Scores.
  void add(const Block& block, const HostMatrix<double>& results);
  void finish(const Communicator& ranks) { sum_over_ranks(bins_, ranks); }

  /// Each lead that has rows, in rising order.
  [[nodiscard]] std::vector<LeadErrors> all() const { return joined(1); }
  /// The same, with neighbours joined so that they fit on a screen.
  [[nodiscard]] std::vector<LeadErrors> few() const;

 private:
  /// Leads that are closer than this share of the time between origins are one. It is five minutes in a week.
  static constexpr Index bins_per_step = 2016;

  struct Bin {
    ErrorSums errors;
    double rows = 0;
    double leads = 0;
  };

  [[nodiscard]] std::vector<LeadErrors> joined(Index each) const;

  const Origins& origins_;
  const Formula& formula_;
  const ResultColumns& columns_;
  std::vector<Bin> bins_;
};

}  // namespace tamarack::internal
