#include "data/column.hpp"

#include <algorithm>
#include <cmath>
#include <mutex>

#include <tamarack/error.hpp>

#include "core/text.hpp"
#include "data/device_column.hpp"

namespace tamarack::internal {

Index RowOrigin::of(Index row) const {
  return listed && row < listed->size() ? static_cast<const Index*>(listed->view().data)[row] : first + row;
}

Column::Column(std::vector<std::int32_t> codes, std::vector<std::string> texts) : Column(std::move(codes), -1) {
  texts_ = std::make_shared<const std::vector<std::string>>(std::move(texts));
}

struct Column::OnDevice {
  explicit OnDevice(const ExecutionSpace& own) : space(own) {}

  ExecutionSpace space;
  std::once_flag once;
  Column copy;
};

void Column::mark_on_device(const ExecutionSpace& space) { device_ = std::make_shared<OnDevice>(space); }

const ExecutionSpace& Column::space() const { return device_->space; }

const ColumnView& Column::fetched() const {
  std::call_once(device_->once, [&] {
    view_.visit([&](const auto* values) { device_->copy = Column(download(space(), values, size_), view_.fill); });
  });
  return device_->copy.view_;
}

Column Column::as_numbers(const std::string& name) const {
  if (!is_text()) return *this;
  std::vector<std::optional<double>> parsed(texts().size());
  std::ranges::transform(texts(), parsed.begin(),
                         [](const std::string& text) { return text.empty() ? missing : parse_value(trim(text)); });
  const auto* codes = static_cast<const std::int32_t*>(view_.data);
  std::vector<double> numbers(size_, missing);
  for (Index row = 0; row < size_; ++row) {
    if (codes[row] < 0) continue;
    const std::optional<double>& number = parsed[codes[row]];
    if (!number) {
      throw Error("column " + in_quotes(name) + " must hold numbers, but row " + origin_.describe(row) + " has " +
                  in_quotes(texts()[codes[row]]));
    }
    numbers[row] = *number;
  }
  Column result(std::move(numbers));
  result.origin_ = origin_;
  return result;
}

Column Column::as_labels() const {
  if (storage() != Storage::int64 && storage() != Storage::uint64) return *this;
  if (is_on_device()) return largest_magnitude(*this) >= exact_integers ? as_text() : *this;
  Column result = *this;
  view_.visit([&]<class T>(const T* values) {
    if constexpr (std::is_integral_v<T> && sizeof(T) == 8) {
      std::vector<Index> too_long(host_parts());
      for_host_parts("long_integers", size_, [&](int part, Span rows) {
        Index count = 0;
        for (Index row = rows.begin; row < rows.end; ++row) {
          count += std::fabs(view_.decode(values[row])) >= exact_integers ? 1 : 0;
        }
        too_long[part] = count;
      });
      if (std::ranges::max(too_long) == 0) return;
      result = as_text();
    }
  });
  return result;
}

Column Column::as_text() const {
  if (is_text()) return *this;
  TextColumnBuilder texts;
  view().visit([&]<class T>(const T* values) {
    for (Index row = 0; row < size_; ++row) {
      const double value = view_.decode(values[row]);
      std::isnan(value) ? texts.add_missing()
                        : texts.add(std::is_integral_v<T> ? std::to_string(values[row]) : format_number(value));
    }
  });
  Column result = std::move(texts).finish();
  result.origin_ = origin_;
  return result;
}

void TextColumnBuilder::add(std::string_view text) {
  const bool repeats = !codes_.empty() && codes_.back() >= 0 && texts_[codes_.back()] == text;
  codes_.push_back(repeats ? codes_.back() : code_of(text));
}

void TextColumnBuilder::add(const Column& column) {
  std::vector<std::int32_t> recoded{-1};
  for (const std::string& text : column.texts()) recoded.push_back(code_of(text));
  const auto* codes = static_cast<const std::int32_t*>(column.view().data);
  const auto first = codes_.insert(codes_.end(), codes, codes + column.size());
  std::transform(first, codes_.end(), first, [&](std::int32_t code) { return recoded[code + 1]; });
}

TextColumnBuilder::Slot& TextColumnBuilder::slot_for(std::uint32_t hash, std::string_view text) {
  for (std::size_t place = hash;; ++place) {
    Slot& slot = slots_[place & (slots_.size() - 1)];
    if (slot.code < 0 || (slot.hash == hash && texts_[slot.code] == text)) return slot;
  }
}

std::int32_t TextColumnBuilder::code_of(std::string_view text) {
  const auto hash = static_cast<std::uint32_t>(std::hash<std::string_view>()(text));
  Slot& slot = slot_for(hash, text);
  if (slot.code >= 0) return slot.code;
  if (std::ssize(texts_) == std::numeric_limits<std::int32_t>::max())
    throw Error("a text column has more than the limit of 2^31 distinct values");
  slot = {hash, static_cast<std::int32_t>(texts_.size())};
  texts_.emplace_back(text);
  if (2 * texts_.size() > slots_.size()) {
    for (const Slot& old : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
      if (old.code >= 0) slot_for(old.hash, texts_[old.code]) = old;
    }
  }
  return static_cast<std::int32_t>(texts_.size()) - 1;
}

}  // namespace tamarack::internal
