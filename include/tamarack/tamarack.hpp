// Tamarack for C++17 and later. docs/library.md is its manual.
//
// The caller starts and stops Kokkos and MPI. Errors are thrown as tamarack::Error; nothing prints or aborts.
#pragma once

#include <tamarack/config.h>
#include <tamarack/error.hpp>
#include <tamarack/options.hpp>
#include <tamarack/table.hpp>

#if TAMARACK_HAS_MPI
#include <mpi.h>
#endif

namespace tamarack {

/// A checked formula, such as "y ~ s(x) + c(day)".
class Formula {
 public:
  explicit Formula(std::string text);

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string text_;
};

/// The ranks that take part in a call. The default is this process alone.
class Ranks {
 public:
  Ranks() = default;

  /// From `MPI_Comm_c2f`, or a Fortran communicator's `MPI_VAL`.
  static Ranks from_fortran(int handle);

#if TAMARACK_HAS_MPI
  Ranks(MPI_Comm communicator);  // NOLINT(google-explicit-constructor): a communicator is what callers have
#endif

 private:
  friend struct internal::Access;
  std::optional<int> handle_;
};

/// Values on the host, which copies share.
using Column = Kokkos::View<const double*, Kokkos::HostSpace>;

struct PredictOptions {
  bool terms = false;
  std::optional<double> interval{};  ///< the share of new rows to cover; it needs FitOptions::covariance or adapt
  std::vector<double> quantiles{};   ///< levels between 0 and 1, which need the same
  std::string reconcile{};           ///< the key of the groups that are totals, to which the others are made to add up
};

/// In the table's row order, with NaN where a row has no prediction. Columns that were not asked for are empty.
struct Predictions {
  Column prediction{};
  Column intercept{};
  std::vector<Column> terms{};
  Column se{};
  Column lower{};
  Column upper{};

  // The rows that got NaN, by cause.
  std::int64_t missing_input = 0;
  std::int64_t unseen_level = 0;
  std::int64_t unknown_group = 0;
  std::int64_t unfitted_group = 0;
  std::int64_t far_input = 0;

  std::int64_t extrapolated = 0;  ///< rows that were predicted with an input outside its training range
  std::int64_t below_zero = 0;    ///< predictions below 0, where no training target was

  std::vector<Column> quantiles{};
  // With `terms`: the sum of the offsets, if any; and the sum of all parts, where the family's link sets that apart
  // from the prediction.
  Column offset{};
  Column link{};
  Column sigma{};  ///< beside `se`, for a model with a `scale`
  // With `terms`: what adaptation adds to their sum, and what `reconcile` adds to the prediction.
  Column adaptation{};
  Column reconciliation{};
  std::int64_t unadapted = 0;     ///< rows from before the last that the model has learnt from
  std::int64_t unreconciled = 0;  ///< totals with a part that has no forecast
};

/// One group's fit. What was not computed is NaN.
struct GroupSummary {
  std::string name;
  std::string status;  ///< "ok", "empty" or "failed"
  std::string reason;  ///< unless it is "ok"
  std::int64_t rows = 0;
  std::int64_t dropped = 0;
  double edf = 0;
  double gcv = 0;
  double sigma = 0;
  std::vector<double> ap;  ///< for each term, or each margin of a tensor
  std::vector<double> term_edf;
  std::vector<double> coefficients;
};

struct Updated;

/// One fitted model per group. It never changes, and copies share it. Threads may predict from it at once.
class Model {
 public:
  static Model load(const std::string& path);
  void save(const std::string& path) const;

  [[nodiscard]] Predictions predict(const ExecutionSpace& space, const Table& table,
                                    const PredictOptions& options = {}) const;

  /// Writes the prediction to a contiguous View in the memory of `space`. What it returns has only the counts.
  template <class View>
  // NOLINTNEXTLINE(modernize-use-nodiscard): the View is the result
  Predictions predict_into(const ExecutionSpace& space, const Table& table, const View& prediction) const {
    static_assert(View::rank == 1 && std::is_same_v<typename View::value_type, double>,
                  "a prediction is a View of double, of rank 1");
    static_assert(Kokkos::SpaceAccessibility<ExecutionSpace, typename View::memory_space>::accessible,
                  "kernels cannot write to this View; predict() gives values on the host");
    return write_prediction(space, table, prediction.data(), static_cast<std::int64_t>(prediction.extent(0)),
                            prediction.span_is_contiguous());
  }

  /// Another model, whose history and adaptive state have these rows too. Nothing is fitted anew.
  [[nodiscard]] Updated update(const ExecutionSpace& space, const Table& table) const;

  /// One row, on the calling thread and with no allocation. `values` has one for each of `inputs()`. A model that
  /// adapts needs a Stepper instead.
  [[nodiscard]] double predict_row(std::int64_t group, const double* values, std::int64_t count) const;

  /// The columns that the formula reads, each once.
  [[nodiscard]] const std::vector<std::string>& inputs() const;

  /// What stands for a category's level among the `values` of `predict_row`. A number stands for itself.
  [[nodiscard]] double level(const std::string& input, const std::string& text) const;

  /// Such as "s(x)".
  [[nodiscard]] const std::vector<std::string>& terms() const;

  /// Groups are sorted by their keys, and count from 0.
  [[nodiscard]] std::int64_t groups() const;
  [[nodiscard]] std::int64_t failed_groups() const;
  [[nodiscard]] GroupSummary summary(std::int64_t group) const;

  /// Any of `describe_results()`, such as "edf" or "covariance".
  [[nodiscard]] std::vector<double> result(std::int64_t group, const std::string& name) const;

  /// By its keys, joined by commas.
  [[nodiscard]] std::int64_t find_group(const std::string& name) const;

 private:
  friend struct internal::Access;
  struct State;
  explicit Model(std::shared_ptr<const State> state) : state_(std::move(state)) {}
  Predictions write_prediction(const ExecutionSpace& space, const Table& table, double* values, std::int64_t rows,
                               bool is_contiguous) const;

  std::shared_ptr<const State> state_;
};

struct Updated {
  Model model;
  // Of the rows that have a target.
  std::int64_t added = 0;
  std::int64_t known = 0;      ///< no later than those that the model had, or lacking an input that adaptation needs
  std::int64_t corrected = 0;  ///< rows that changed one of the history
  std::vector<std::string> notes{};  ///< what the program would say
};

/// With several ranks, each passes its own rows, of any groups, and each gets the whole model.
Model fit(const ExecutionSpace& space, const Table& table, const Formula& formula, const FitOptions& options = {},
          const Ranks& ranks = {});

/// Takes rows step by step, and keeps only their sums: (D + 1)² numbers per group, on the device.
/// Numeric inputs need `min=` and `max=`, and categories `levels=`. A call that throws has added nothing.
class Accumulator {
 public:
  explicit Accumulator(const Formula& formula, const FitOptions& options = {});
  Accumulator(Accumulator&& other) noexcept;
  Accumulator& operator=(Accumulator&& other) noexcept;
  Accumulator(const Accumulator&) = delete;
  Accumulator& operator=(const Accumulator&) = delete;
  ~Accumulator();

  static Accumulator load(const ExecutionSpace& space, const std::string& path);
  void save(const ExecutionSpace& space, const std::string& path) const;

  void add(const ExecutionSpace& space, const Table& table);

  /// Adds the rows of another with the same formula, keys and weights.
  void merge(const ExecutionSpace& space, const Accumulator& other);

  /// The fit of the rows so far. With several ranks, that is the rows of all, and each gets the whole model.
  [[nodiscard]] Model solve(const ExecutionSpace& space, const Ranks& ranks = {}) const;

 private:
  struct State;
  explicit Accumulator(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

}  // namespace tamarack
