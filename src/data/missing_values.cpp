#include "data/missing_values.hpp"

#include <algorithm>
#include <cmath>

#include "core/text.hpp"

namespace tamarack::internal {
namespace {

template <class Predicate>
Column without_texts(const Column& column, const Predicate& is_absent) {
  if (std::ranges::none_of(column.texts(), is_absent)) return column;
  std::vector<std::string> texts;
  std::vector<std::int32_t> recoded{-1};
  for (const std::string& text : column.texts()) {
    recoded.push_back(is_absent(text) ? -1 : static_cast<std::int32_t>(texts.size()));
    if (recoded.back() >= 0) texts.push_back(text);
  }
  const auto* stored = static_cast<const std::int32_t*>(column.view().data);
  std::vector<std::int32_t> codes(column.size());
  std::transform(stored, stored + column.size(), codes.begin(), [&](std::int32_t code) { return recoded[code + 1]; });
  Column kept(std::move(codes), std::move(texts));
  kept.set_origin(column.origin());
  return kept;
}

/// They stay 32-bit floats, since levels are matched to those at their own precision.
Column floats_without(const Column& column, const std::vector<double>& codes) {
  std::vector<float> rounded;
  for (const double code : codes) {
    if (std::isinf(code) || std::fabs(code) < 3.4028235677e38) rounded.push_back(static_cast<float>(code));
  }
  const auto* stored = static_cast<const float*>(column.view().data);
  const auto values = allocate<HostArray<float>>("without_codes", column.size());
  for_host_parts("without_codes", column.size(), [&](int /*part*/, Span rows) {
    for (Index row = rows.begin; row < rows.end; ++row)
      values(row) = std::ranges::count(rounded, stored[row]) > 0 ? std::nanf("") : stored[row];
  });
  Column kept = column_of(values, column.view().fill);
  kept.set_origin(column.origin());
  return kept;
}

}  // namespace

bool matches_code(double value, double code) {
  constexpr double rounding = 2e-7;
  const bool is_exact = std::isinf(code) || (code == std::floor(code) && std::fabs(code) < exact_integers);
  return value == code || (!is_exact && std::fabs(value - code) <= rounding * std::fabs(code));
}

void MissingValues::add(const std::vector<std::string>& list) {
  for (const std::string& entry : list) {
    if (entry == "none") {
      refuses_codes_ = false;
    } else if (const std::optional<double> number = parse_number(entry); number && !std::isnan(*number)) {
      numbers_.push_back(*number);
    } else {
      words_.push_back(entry);
    }
  }
}

bool MissingValues::has(double value) const {
  return std::ranges::any_of(numbers_, [&](double code) { return matches_code(value, code); });
}

bool MissingValues::has(std::string_view text) const {
  return std::ranges::count(words_, text) > 0 || (!numbers_.empty() && has(parse_number(text).value_or(missing)));
}

Column MissingValues::applied_to(const Column& column) const {
  if (numbers_.empty() && (words_.empty() || !column.is_text())) return column;
  const Column labels = column.as_labels();
  if (labels.is_text()) return without_texts(labels, [&](const std::string& text) { return has(trim(text)); });
  if (column.storage() == Storage::float32) return floats_without(column, numbers_);
  if (column.storage() != Storage::float64) {
    // Integers stay integers where they can.
    bool is_clean = true;
    for (Index row = 0; is_clean && row < column.size(); ++row) is_clean = !has(column.value(row));
    if (is_clean) return column;
  }
  return map_values(column, [&](double value) { return has(value) ? missing : value; });
}

Column without_blanks(const Column& column) {
  return column.is_text() ? without_texts(column, [](const std::string& text) { return text.empty(); }) : column;
}

Column with_text_fill(const Column& column) {
  const auto* stored = static_cast<const std::int32_t*>(column.view().data);
  std::vector<std::int32_t> codes(stored, stored + column.size());
  if (std::ranges::count(codes, -1) == 0) return column;
  std::vector<std::string> texts = column.texts();
  std::ranges::replace(codes, -1, static_cast<std::int32_t>(texts.size()));
  texts.emplace_back(text_fill);
  return {std::move(codes), std::move(texts)};
}

}  // namespace tamarack::internal
