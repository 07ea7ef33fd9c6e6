// Forecasting as time goes on: row by row inside a simulation, and by mixing other forecasts. docs/forecasting.md
// describes both.
#pragma once

#include <tamarack/evaluate.hpp>

namespace tamarack {

/// The adaptive state of a model that was fitted with `adapt`, to be moved on one row at a time. On a CPU, no call but
/// the first and `model` allocates. Threads may use different groups at once.
///
/// `values` are as in `Model::predict_row`, so the caller gives any lags. A time is in the numbers of training, or in
/// seconds since 1970 if that had text. With no weight, a row has the usual one.
class Stepper {
 public:
  /// `rows_per_horizon` makes room for rows that come more densely than those of training.
  explicit Stepper(const Model& model, std::int64_t rows_per_horizon = 0);
  Stepper(Stepper&& other) noexcept;
  Stepper& operator=(Stepper&& other) noexcept;
  Stepper(const Stepper&) = delete;
  Stepper& operator=(const Stepper&) = delete;
  ~Stepper();

  /// The time is not before that of the group's last update.
  [[nodiscard]] double predict(std::int64_t group, double time, const double* values, std::int64_t count) const;
  [[nodiscard]] double quantile(std::int64_t group, double time, const double* values, std::int64_t count, double level,
                                std::optional<double> weight = {}) const;

  /// False if the row taught nothing: its time is not past the group's last, or it lacks a value.
  bool update(std::int64_t group, double time, const double* values, std::int64_t count, double target,
              std::optional<double> weight = {});

  /// With the state so far, and the history that it came with.
  [[nodiscard]] Model model() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

struct CombineOptions {
  std::string target;
  std::vector<std::string> experts;  ///< the columns that hold forecasts of it
  std::string time;
  std::vector<std::string> group{};
  std::string horizon{};  ///< a row's weights use only targets at least this much older; empty for any earlier one
  // As in FitOptions.
  std::string time_zone{};
  std::vector<std::string> missing{};
  std::optional<double> memory{};
};

/// In the table's row order.
struct Combined : Outcome {
  Column prediction;
  std::vector<Column> weights;  ///< by expert
};

/// With several ranks, each passes its own rows, and gets their results.
Combined combine(const ExecutionSpace& space, const Table& table, const CombineOptions& options,
                 const Ranks& ranks = {});

}  // namespace tamarack
