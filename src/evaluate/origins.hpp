#pragma once

#include "formula/duration.hpp"
#include "shard/shard.hpp"

namespace tamarack::internal {

/// The times at which a backtest refits: the first, and those that follow at even steps. Spans with no row are passed
/// over. Every rank takes part in making it, and has the same.
class Origins {
 public:
  /// An empty `until` is open.
  Origins(const Shard& shard, const std::string& from, std::string until, Duration every,
          std::optional<Duration> window, std::optional<Duration> gap);

  [[nodiscard]] Index size() const { return std::ssize(steps_); }
  [[nodiscard]] bool grows() const { return !window_; }
  [[nodiscard]] std::string name(Index origin) const;

  /// The rows to fit; those of them that the origin before did not fit, unless the window slides; and those to predict.
  [[nodiscard]] RowSelector training(Index origin) const;
  [[nodiscard]] RowSelector added(Index origin) const;
  [[nodiscard]] RowSelector forecast(Index origin) const;
  /// All rows after those to fit.
  [[nodiscard]] RowSelector hidden(Index origin) const { return between(training_end(origin), infinity, false); }

  /// The rows that the first `count` origins predict.
  [[nodiscard]] RowSelector forecasts(Index count) const {
    return between(time_of(steps_[0]), time_of(steps_[count - 1] + 1), true);
  }

  /// The origin of each of a table's rows: a date as text, or a number.
  [[nodiscard]] Column of_rows(const Table& table) const;

  /// The times as the origins count them, and how long after its origin one of those is.
  [[nodiscard]] Column clock_of(const Table& table) const { return times_of(table).on(start_.on_wall); }
  [[nodiscard]] double lead_of(double time) const { return time - *(std::ranges::upper_bound(starts_, time) - 1); }
  /// From one origin to the next, in seconds if there are dates.
  [[nodiscard]] double step_length() const;
  [[nodiscard]] bool has_dates() const { return kind_.are_dates(); }

  [[nodiscard]] Times times_of(const Table& table) const { return shard_.time_encoding().times(table[time()], time()); }

 private:
  [[nodiscard]] const std::string& time() const { return shard_.time_encoding().time; }
  void find_start(const std::string& from);
  void find_steps();
  void for_chunks(const std::function<void(const Table&, const Times&)>& visit) const;

  [[nodiscard]] RowSelector between(double from, double until, bool bounded) const;
  [[nodiscard]] double moved(double time, Duration by, double steps) const;
  [[nodiscard]] double time_of(Index step) const { return moved(start_.value, every_, static_cast<double>(step)); }
  [[nodiscard]] double training_end(Index origin) const {
    return gap_ ? moved(starts_[origin], *gap_, -1) : starts_[origin];
  }
  [[nodiscard]] Index step_of(double time) const;

  const Shard& shard_;
  std::string until_;
  Duration every_;
  std::optional<Duration> window_;
  std::optional<Duration> gap_;
  Times kind_;  ///< what the column's times are, by one of them
  Bound start_;
  std::vector<Index> steps_;
  std::vector<double> starts_;  ///< their times
};

}  // namespace tamarack::internal
