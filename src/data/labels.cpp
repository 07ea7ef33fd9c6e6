#include "data/labels.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/text.hpp"

namespace tamarack::internal {
namespace {

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

std::optional<double> plain_number(std::string_view text) {
  const bool padded = text.starts_with('+') || (text.size() > 1 && text[0] == '0' && is_digit(text[1]));
  return padded ? std::nullopt : parse_number(text);
}

/// Finds values in a list that need not be sorted.
template <class T>
class Finder {
 public:
  explicit Finder(const std::vector<T>& values) : values_(values), order_(values.size()) {
    std::iota(order_.begin(), order_.end(), 0);
    if (!std::ranges::is_sorted(values)) std::ranges::sort(order_, {}, at());
  }

  std::int32_t operator()(const T& value) const {
    const auto place = std::ranges::lower_bound(order_, value, {}, at());
    return place != order_.end() && values_[*place] == value ? *place : -1;
  }

 private:
  [[nodiscard]] auto at() const {
    return [this](std::int32_t index) -> const T& { return values_[index]; };
  }

  const std::vector<T>& values_;
  std::vector<std::int32_t> order_;
};

template <class T>
void sort_distinct(std::vector<T>& values) {
  if (!std::ranges::is_sorted(values)) std::ranges::sort(values);
  drop_repeats(values);
}

/// By their bits, since -0 is a number that was rounded, and no other spelling of 0.
bool has_repeats(const std::vector<double>& numbers) {
  std::vector<std::uint64_t> bits(numbers.size());
  std::ranges::transform(numbers, bits.begin(), [](double number) { return std::bit_cast<std::uint64_t>(number); });
  sort_distinct(bits);
  return bits.size() < numbers.size();
}

}  // namespace

std::string Labels::name(Index label) const { return is_text() ? texts[label] : format_number(numbers[label]); }

std::vector<std::int32_t> Labels::locate(const Labels& wanted) const {
  const Finder find_text(texts);
  const Finder find_number(numbers);
  std::vector<std::int32_t> places(wanted.size());
  for (Index i = 0; i < wanted.size(); ++i) {
    if (is_text()) {
      places[i] = find_text(wanted.name(i));
    } else {
      places[i] = find_number(wanted.is_text() ? parse_value(wanted.texts[i]).value_or(missing) : wanted.numbers[i]);
    }
  }
  return places;
}

Labels labels_of(const Column& column, const std::vector<double>& values) {
  if (!column.is_text()) return {values, {}};
  Labels labels;
  labels.texts.reserve(values.size());
  for (const double code : values) labels.texts.push_back(column.texts()[static_cast<std::size_t>(code)]);
  return labels;
}

Labels read_numerals(Labels labels, Numerals numerals, Spellings spellings) {
  if (!labels.is_text() || spellings == Spellings::deferred) return labels;
  Labels read;
  for (const std::string& text : labels.texts) {
    const double number = (numerals == Numerals::plain ? plain_number(text) : parse_value(text)).value_or(missing);
    if (std::isnan(number) || std::fabs(number) >= exact_integers) return labels;
    read.numbers.push_back(number);
  }
  if (spellings == Spellings::apart && has_repeats(read.numbers)) return labels;
  for (double& number : read.numbers) number += 0.0;  // -0 becomes 0
  return read;
}

Labels unite(Labels a, Labels b) {
  a.numbers.insert(a.numbers.end(), b.numbers.begin(), b.numbers.end());
  std::ranges::move(b.texts, std::back_inserter(a.texts));
  if (a.is_text()) std::ranges::transform(std::exchange(a.numbers, {}), std::back_inserter(a.texts), format_number);
  return sorted_distinct(std::move(a));
}

Labels sorted_distinct(Labels labels) {
  sort_distinct(labels.numbers);
  sort_distinct(labels.texts);
  return labels;
}

}  // namespace tamarack::internal
