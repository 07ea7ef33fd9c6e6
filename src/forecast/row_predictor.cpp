#include "forecast/row_predictor.hpp"

#include <array>
#include <cmath>

#include <tamarack/error.hpp>

#include "core/text.hpp"
#include "design/evaluate.hpp"
#include "design/tile_products.hpp"
#include "forecast/axis_limits.hpp"
#include "forecast/group_response.hpp"

namespace tamarack::internal {
namespace {

struct alignas(64) Line {
  std::array<char, 64> bytes;
};

/// For a model that is too wide for the stack.
thread_local std::vector<Line> wide_tile;

/// One row, repeated across a tile's lanes.
struct RowTask {
  const double* inputs;
  GroupFrame frame;
  const double* coefficients;

  KOKKOS_FUNCTION void operator()(const Worker& worker, const Layout& layout, const Tile& tile, double* terms) const {
    worker.lanes(lane_count, [&](int row) {
      tile.faults[row] = Fault::none;
      tile.zeros[row] = 0;
    });
    worker.lanes(layout.term_count(), [=](int t) { terms[t] = 0; });
    worker.grid(layout.inputs, lane_count,
                [&](int input, int row) { tile.inputs[input * tile.stride + row] = inputs[input]; });
    evaluate_terms(worker, layout, tile, frame, lane_count);
    for (int t = 0; t < layout.term_count(); ++t)
      add_term_values(worker, tile, layout.terms(t), 1, coefficients, terms + t);
  }
};

#ifdef TAMARACK_TEAM_WORKERS
/// The effects are compiled for teams alone, so a row goes to the device.
struct DeviceTask {
  Layout layout;
  RowTask row;
  Array<double> terms;

  KOKKOS_FUNCTION Tile scratch(Arena& arena) const { return {layout, arena}; }
  KOKKOS_FUNCTION void operator()(const Worker& worker, const Tile& tile, Index /*item*/) const {
    row(worker, layout, tile, terms.data());
  }
};
#endif

}  // namespace

RowPredictor::RowLayout::RowLayout(const Basis& basis) : layout(ExecutionSpace(), basis) {
  layout.make_lean();
  layout.tile_rows = lane_count;
  Arena measure;
  static_cast<void>(Tile(layout, measure));
  static_cast<void>(measure.take<double>(layout.inputs));
  static_cast<void>(measure.take<double>(layout.term_count()));
  bytes = measure.bytes();
}

RowPredictor::RowPredictor(const Model& model)
    : model_(model), narrow_(model.basis), wide_(model.basis.has_trend() ? RowLayout(model.basis.widened()) : narrow_) {
  const std::vector<Input>& inputs = model.basis.formula().inputs;
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    const auto column = std::ranges::find(columns_, inputs[input].name()) - columns_.begin();
    if (column == std::ssize(columns_)) columns_.push_back(inputs[input].name());
    Use& use = uses_.emplace_back(Use{static_cast<int>(column), {}});
    const Labels& levels = model.basis.levels_and_periods()[input].levels;
    if (!levels.is_text() && !inputs[input].variable.first_change()) use.listed = MissingValues(model.options);
    // Where two terms list a column's texts in different orders, the first one's counts.
    const Labels& named = levels.is_text() ? levels_of(inputs[input].name()) : levels;
    const std::vector<std::int32_t> places = levels.locate(named);
    for (Index level = 0; level < named.size(); ++level) {
      if (places[level] >= 0)
        use.levels.emplace_back(named.is_text() ? static_cast<double>(level) : named.numbers[level], places[level]);
    }
    std::ranges::sort(use.levels);
  }
}

const Labels& RowPredictor::levels_of(const std::string& column) const {
  static const Labels none;
  const std::vector<Input>& inputs = model_.basis.formula().inputs;
  const auto first =
      std::ranges::find_if(inputs, [&](const Input& input) { return input.name() == column && input.has_levels(); });
  return first == inputs.end() ? none : model_.basis.levels_and_periods()[first - inputs.begin()].levels;
}

double RowPredictor::level(const std::string& column, const std::string& text) const {
  const Labels& levels = levels_of(column);
  if (levels.size() == 0) throw UsageError("the model has no category " + in_quotes(column));
  const std::int32_t place = levels.locate({{}, {text}})[0];
  const auto takes_it = [&](const Input& input) { return input.name() == column && input.takes_unseen; };
  // This number stands for any new level.
  if (place < 0 && std::ranges::any_of(model_.basis.formula().inputs, takes_it))
    return std::numeric_limits<double>::max();
  if (place < 0) throw Error("column " + in_quotes(column) + " has no level " + in_quotes(text));
  return levels.is_text() ? place : levels.numbers[place];
}

double RowPredictor::input_value(std::size_t input, const double* values) const {
  const Use& use = uses_[input];
  const double value = values[use.column];
  if (use.listed.has(value)) return missing;
  if (std::isinf(value)) throw Error("the input " + in_quotes(columns_[use.column]) + " is infinite");
  const Input& own = model_.basis.formula().inputs[input];
  if (!own.has_levels() || is_missing(value)) return value;
  const auto level = std::ranges::lower_bound(use.levels, value, {}, &std::pair<double, double>::first);
  if (level != use.levels.end() && level->first == value) return level->second;
  return own.takes_unseen ? static_cast<double>(model_.basis.levels_and_periods()[input].levels.size()) : missing;
}

double RowPredictor::evaluate(const RowLayout& own, Index group, const double* values, void* memory,
                              double* contributions) const {
  const Layout& layout = own.layout;
  const auto& fits = model_.fits;
  Arena arena(memory);
  auto* inputs = arena.take<double>(layout.inputs);
  bool complete = fits.status(group) == Status::ok;
  for (std::size_t input = 0; input < uses_.size(); ++input) {
    inputs[input] = input_value(input, values);
    complete = complete && !is_missing(inputs[input]);
  }
  if (!complete) return missing;
  auto* terms = arena.take<double>(layout.term_count());
#ifdef TAMARACK_TEAM_WORKERS
  Workers workers{ExecutionSpace()};
  const auto send = [&](const HostMatrix<double>& field) {
    return upload(workers.space(), "row", row_of(field, group), static_cast<Index>(field.extent(1)));
  };
  const std::array sent{upload(workers.space(), "row", inputs, layout.inputs), send(fits.ranges), send(fits.state),
                        send(fits.coefficients)};
  const DeviceTask task{layout,
                        {sent[0].data(), {sent[1].data(), sent[2].data()}, sent[3].data()},
                        allocate<Array<double>>("row", layout.term_count())};
  workers.run("predict_row", 1, task);
  std::copy_n(on_host(workers.space(), task.terms).data(), layout.term_count(), terms);
#else

  const RowTask task{inputs, {row_of(fits.ranges, group), row_of(fits.state, group)}, row_of(fits.coefficients, group)};
  task(Worker{}, layout, Tile(layout, arena), terms);
#endif
  double sum = 0;
  for (const int input : model_.basis.formula().offsets) sum += inputs[input];
  for (int t = 0; t < layout.term_count(); ++t) {
    sum += terms[t];
    if (contributions != nullptr) contributions[t] = terms[t] - fits.term_means(group, t);
  }
  return sum + fits.coefficients(group, 0);
}

double RowPredictor::predict(Index group, const double* values) const {
  return response_of(model_, group).mean(linear(group, values));
}

double RowPredictor::linear(Index group, const double* values, double* contributions) const {
  if (std::ranges::any_of(model_.basis.formula().inputs, [](const Input& input) { return input.window > 0; }))
    throw UsageError("pid() reads earlier rows, so one row is not enough to predict");
  int marks = 0;
  for (const Axis& axis : model_.basis.formula().axes)
    marks |= AxisLimits(axis, row_of(model_.fits.ranges, group)).marks_of(values[uses_[axis.input].column]);
  const RowLayout& own = (marks & AxisLimits::past_trend) != 0 ? wide_ : narrow_;
  constexpr Index lines_on_stack = 512;
  std::array<Line, lines_on_stack> stack;
  const Index lines = divide_up(own.bytes, sizeof(Line));
  if (lines > lines_on_stack && std::ssize(wide_tile) < lines) wide_tile.resize(lines);
  const double value =
      evaluate(own, group, values, lines > lines_on_stack ? wide_tile.data() : stack.data(), contributions);
  return (marks & AxisLimits::too_far) != 0 ? missing : value;
}

}  // namespace tamarack::internal
