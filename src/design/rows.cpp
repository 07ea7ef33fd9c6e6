#include "design/rows.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include <tamarack/error.hpp>

#include "core/bytes.hpp"
#include "core/text.hpp"

namespace tamarack::internal {
namespace {

/// A number that several levels spell is the one that spells it plainly, or none.
std::vector<std::pair<double, double>> without_other_spellings(const std::vector<std::pair<double, double>>& sorted,
                                                               const Labels& levels) {
  std::vector<std::pair<double, double>> kept;
  for (std::size_t i = 0; i < sorted.size(); ++i) {
    const double value = sorted[i].first;
    const bool is_shared =
        (i > 0 && sorted[i - 1].first == value) || (i + 1 < sorted.size() && sorted[i + 1].first == value);
    const std::string& text = levels.texts[static_cast<std::size_t>(sorted[i].second)];
    if (!is_shared || text == format_number(parse_number(text).value_or(missing))) kept.push_back(sorted[i]);
  }
  return kept;
}

/// The stored values that have a level, each with its index, in rising order.
std::vector<std::pair<double, double>> levels_by_value(const Column& column, const Labels& levels) {
  std::vector<std::pair<double, double>> pairs;
  if (column.is_text()) {
    for (const std::int32_t level : levels.locate({{}, column.texts()})) pairs.emplace_back(pairs.size(), level);
    return pairs;
  }
  for (Index level = 0; level < levels.size(); ++level) {
    double value = levels.is_text() ? parse_number(levels.texts[level]).value_or(missing) : levels.numbers[level];
    if (column.storage() == Storage::float32 && std::fabs(value) < 1e38) value = static_cast<float>(value);
    if (!std::isnan(value)) pairs.emplace_back(value, level);
  }
  std::ranges::sort(pairs);
  return levels.is_text() ? without_other_spellings(pairs, levels) : pairs;
}

}  // namespace

Rows::Rows(const ExecutionSpace& space, const std::vector<Column>& columns, const Formula& formula) : space_(space) {
  for (const Input& input : formula.inputs) {
    inputs_.push_back({keep(input.name(), columns[inputs_.size()]), input.has_levels(), input.takes_unseen});
    if (!columns_.back().is_text()) continue;
    inputs_.back().stand_ins =
        stand_ins_.emplace_back(upload(space, "stand_ins", stand_ins_of(columns_.back()))).data();
  }
  for (const Margin& margin : formula.margins) {
    const Spline* spline = std::get_if<Spline>(&margin.effect);
    if (spline != nullptr && spline->knots == Spline::Knots::automatic)
      inputs_[formula.axes[margin.first_axis].input].may_have_knots = true;
  }
  source_.inputs = upload(space, "inputs", inputs_);
}

ColumnView Rows::keep(const std::string& name, Column column) {
  ColumnView view = column.is_on_device() ? column.device_view() : column.view();
  if (!device_is_host && !column.is_on_device()) {
    Index bytes = 0;
    view.visit([&](const auto* values) { bytes = column.size() * sizeof(*values); });
    view.data = copies_.emplace_back(upload(space_, "column", static_cast<const char*>(view.data), bytes)).data();
  }
  names_.push_back(name);
  columns_.push_back(std::move(column));
  return view;
}

void Rows::add_target(const Table& table, const std::string& target) {
  source_.target = keep(target, table[target].as_numbers(target));
}

bool Rows::is_usable(Index row) const {
  return weight(row) > 0 &&
         std::ranges::none_of(columns_, [&](const Column& column) { return std::isnan(column.value(row)); });
}

std::uint64_t Rows::hash(Index row) const {
  std::uint64_t bits = 0;
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    // A level's code differs from block to block.
    if (i >= inputs_.size() || !inputs_[i].has_levels)
      bits = mix_bits(bits, std::bit_cast<std::uint64_t>(columns_[i].value(row)));
  }
  return bits;
}

void Rows::add_weights(const Table& table, const std::string& weights) {
  source_.weights = keep(weights, table[weights].as_numbers(weights));
  has_weights_ = true;
}

void Rows::substitute(ColumnView target, ColumnView weights, Array<double> storage) {
  restore();
  originals_.emplace(std::exchange(source_.target, target), std::exchange(source_.weights, weights));
  substitutes_ = std::move(storage);
}

void Rows::restore() {
  if (originals_) std::tie(source_.target, source_.weights) = *originals_;
  originals_.reset();
  substitutes_ = {};
}

void Rows::index_levels(const std::vector<LevelsAndPeriod>& levels_and_periods) {
  level_tables_.clear();
  host_level_tables_.resize(inputs_.size());
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    if (!inputs_[i].has_levels) continue;
    const auto pairs = levels_by_value(columns_[i], levels_and_periods[i].levels);
    const int count = static_cast<int>(pairs.size());
    std::vector<double>& table = host_level_tables_[i];
    table.resize(2 * pairs.size());
    bool consecutive = true;
    for (int place = 0; place < count; ++place) {
      std::tie(table[place], table[count + place]) = pairs[place];
      consecutive = consecutive && table[place] == std::floor(table[0]) + place;
    }
    const double* values = level_tables_.emplace_back(upload(space_, "levels", table)).data();
    inputs_[i].levels = {values, values + count, count, consecutive};
    if (inputs_[i].takes_unseen) inputs_[i].levels.newcomer = static_cast<double>(levels_and_periods[i].levels.size());
  }
  source_.inputs = upload(space_, "inputs", inputs_);
}

LevelIndex Rows::level_index(Index input) const {
  LevelIndex index = inputs_[input].levels;
  index.values = host_level_tables_[input].data();
  index.levels = index.values + index.count;
  return index;
}

void Rows::reject(Index row) const {
  const auto infinite =
      std::ranges::find_if(columns_, [&](const Column& column) { return std::isinf(column.value(row)); });
  const std::size_t culprit = std::min<std::size_t>(infinite - columns_.begin(), columns_.size() - 1);
  reject_value(names_[culprit], columns_[culprit], row);
}

void reject_value(const std::string& name, const Column& column, Index row) {
  throw Error("column " + in_quotes(name) +
              (std::isinf(column.value(row)) ? " has an infinite value" : " has a negative weight") + " in row " +
              column.origin().describe(row) +
              (name.find("log(") == std::string::npos ? "" : "; log() needs values above 0"));
}

std::vector<double> stand_ins_of(const Column& column) {
  if (!column.is_text()) return {};
  std::vector<double> numbers(column.texts().size());
  std::ranges::transform(column.texts(), numbers.begin(), [](const std::string& text) {
    // An integer is text only in the blocks that have a long one.
    const double value = parse_number(text).value_or(missing) + 0.0;
    return std::fabs(value) < exact_integers && format_number(value) == text ? value
                                                                             : static_cast<double>(checksum(text));
  });
  return numbers;
}

}  // namespace tamarack::internal
