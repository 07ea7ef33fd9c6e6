#include "passes/levels_and_periods.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include <tamarack/error.hpp>

#include "core/text.hpp"
#include "time/derive.hpp"

namespace tamarack::internal {
namespace {

/// A small cache of recent values filters out nearly all repeats, and a sort now and then removes the rest.
template <class T>
std::vector<double> distinct_in(const T* values, const std::uint8_t* usable, Span rows) {
  constexpr unsigned cache_bits = 12;
  std::vector<double> recent(1U << cache_bits, missing);
  Labels found;
  std::size_t next_sort = 1U << 16U;
  for (Index row = rows.begin; row < rows.end; ++row) {
    const double value = static_cast<double>(values[row]) + 0.0;
    const auto bits = std::bit_cast<std::uint64_t>(value);
    double& cached = recent[((bits ^ (bits >> 32U)) * 0x9e3779b97f4a7c15U) >> (64 - cache_bits)];
    if (cached == value || usable[row] == 0) continue;
    found.numbers.push_back(cached = value);
    if (found.numbers.size() < next_sort) continue;
    found = sorted_distinct(std::move(found));
    next_sort = std::max(next_sort, 4 * found.numbers.size());
  }
  return sorted_distinct(std::move(found)).numbers;
}

std::vector<double> distinct_values(const Rows& all_rows, Index input, const Array<std::uint8_t>& usable) {
  if (!device_is_host) return all_rows.distinct_values(input, usable);
  const Column& column = all_rows.input(input);
  std::vector<std::vector<double>> parts(host_parts());
  for_host_parts("distinct_values", column.size(), [&](int part, Span rows) {
    column.view().visit([&](const auto* values) { parts[part] = distinct_in(values, usable.data(), rows); });
  });
  std::vector<double> all;
  for (const auto& part : parts) all.insert(all.end(), part.begin(), part.end());
  return sorted_distinct({std::move(all), {}}).numbers;
}

/// Whether its distinct values tell its levels or its period.
bool needs_distinct_values(const Input& input) {
  return input.has_levels() || (input.kind == Input::Kind::cycle && !cycle_of(input.variable, {}));
}

Labels unpack_labels(Bytes bytes) {
  Unpacker unpacker(std::move(bytes));
  return {unpacker.get<std::vector<double>>(), unpacker.get<std::vector<std::string>>()};
}

double period_of(const std::vector<double>& values) {
  if (values.size() < 2) return 1;  // the term contributes zero whatever its period
  double gap = infinity;
  for (std::size_t i = 1; i < values.size(); ++i) gap = std::min(gap, values[i] - values[i - 1]);
  return values.back() - values.front() + gap;
}

void check_count(const Input& input, double count) {
  const int most = input.most_levels > 0 ? input.most_levels : most_columns;
  if (count <= most) return;
  throw Error("column " + in_quotes(input.name()) + " has " + format_number(count) + " levels, more than " +
              (input.most_levels > 0 ? "n_cat=" : "the limit of ") + std::to_string(most));
}

Labels stated_levels(const Input& input, const Labels& seen) {
  Labels levels{{}, input.stated_levels};
  Labels numbers = read_numerals(levels, Numerals::any);
  if (sorted_distinct(numbers).size() == levels.size()) levels = std::move(numbers);
  const auto places = levels.locate(seen);
  if (const auto absent = std::ranges::find(places, -1); absent != places.end()) {
    throw Error("column " + in_quotes(input.name()) + " has the value " +
                in_quotes(seen.name(absent - places.begin())) + ", which levels= does not list");
  }
  return levels;
}

/// Booleans are 0 and 1 in every file format.
bool all_booleans(const Labels& seen) {
  return std::ranges::all_of(seen.texts, [](const std::string& text) { return parse_boolean(text).has_value(); });
}

Labels levels_of(const Input& input, const Labels& seen, const std::optional<Cycle>& cycle, Spellings spellings) {
  if (!input.stated_levels.empty()) return stated_levels(input, seen);
  const bool ordered = input.kind == Input::Kind::ordered_level;
  Labels levels =
      sorted_distinct(read_numerals(seen, ordered || all_booleans(seen) ? Numerals::any : Numerals::plain, spellings));
  if (ordered && levels.is_text()) {
    throw Error("column " + in_quotes(input.name()) + " holds text, such as " + in_quotes(levels.texts.back()) +
                ", so its order is unknown; state it with levels='lo|mid|hi'");
  }
  if (ordered && std::ranges::all_of(levels.numbers, [](double level) { return level == std::floor(level); })) {
    const double least = cycle ? cycle->first : levels.numbers.front();
    const double count = cycle ? std::ceil(cycle->period) : levels.numbers.back() - least + 1;
    check_count(input, count);
    levels.numbers.resize(static_cast<std::size_t>(count));
    for (std::size_t i = 0; i < levels.numbers.size(); ++i) levels.numbers[i] = least + static_cast<double>(i);
  }
  check_count(input, static_cast<double>(levels.size()));
  return levels;
}

}  // namespace

Labels LevelsAndPeriodFinder::unite_within_memory(Index input, Labels a, Labels b) const {
  constexpr double bytes_each = 24;  // with the copies that merging makes
  Labels both = unite(std::move(a), std::move(b));
  require_memory(
      std::string(inputs_[input].has_levels() ? "listing the levels" : "with no period=, finding the period") +
          " of column " + in_quotes(inputs_[input].name()),
      bytes_each * static_cast<double>(both.size()), memory_);
  return both;
}

void LevelsAndPeriodFinder::see(const Rows& rows, const Array<std::uint8_t>& usable) {
  for (Index i = 0; i < std::ssize(inputs_); ++i) {
    if (!needs_distinct_values(inputs_[i])) continue;
    seen_[i] = unite_within_memory(i, std::move(seen_[i]), labels_of(rows.input(i), distinct_values(rows, i, usable)));
  }
}

std::vector<LevelsAndPeriod> LevelsAndPeriodFinder::finish(const Communicator& ranks,
                                                           const TimeEncoding& time_encoding) const {
  std::vector<LevelsAndPeriod> levels_and_periods(inputs_.size());
  for (Index i = 0; i < std::ssize(levels_and_periods); ++i) {
    const std::optional<Cycle> cycle = cycle_of(inputs_[i].variable, time_encoding);
    if (cycle && inputs_[i].kind == Input::Kind::cycle) levels_and_periods[i].period = cycle->period;
    if (!needs_distinct_values(inputs_[i])) continue;
    const auto merge = [&](Bytes earlier, Bytes later) {
      const Labels both = unite_within_memory(i, unpack_labels(std::move(earlier)), unpack_labels(std::move(later)));
      return pack(both.numbers, both.texts);
    };
    const Labels seen = unpack_labels(ranks.merge_all(pack(seen_[i].numbers, seen_[i].texts), merge));
    if (inputs_[i].has_levels()) {
      levels_and_periods[i].levels = levels_of(inputs_[i], seen, cycle, spellings_);
    } else {
      levels_and_periods[i].period = period_of(seen.numbers);
      if (seen.numbers.size() < 2) continue;
      levels_and_periods[i].least = seen.numbers.front();
      levels_and_periods[i].greatest = seen.numbers.back();
    }
  }
  return levels_and_periods;
}

}  // namespace tamarack::internal
