#pragma once

#include <cmath>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/kokkos.hpp"

namespace tamarack::internal {

enum class Storage : std::uint8_t { float64, float32, int64, uint64, int32 };

template <class T>
constexpr Storage storage_of() {
  if (std::is_same_v<T, double>) return Storage::float64;
  if (std::is_same_v<T, float>) return Storage::float32;
  if (std::is_same_v<T, std::int64_t>) return Storage::int64;
  return std::is_same_v<T, std::uint64_t> ? Storage::uint64 : Storage::int32;
}

/// Values in the type that they came in, so that a file or a simulation's array is read in place.
struct ColumnView {
  const void* data = nullptr;
  Storage storage = Storage::float64;
  double fill = missing;  ///< a value that stands for "missing", as NaN always does

  /// Calls `body` with a typed pointer. Being constexpr, it takes host and device code alike.
  template <class Body>
  constexpr void visit(const Body& body) const {
    switch (storage) {
      case Storage::float64:
        return body(static_cast<const double*>(data));
      case Storage::float32:
        return body(static_cast<const float*>(data));
      case Storage::int64:
        return body(static_cast<const std::int64_t*>(data));
      case Storage::uint64:
        return body(static_cast<const std::uint64_t*>(data));
      case Storage::int32:
        return body(static_cast<const std::int32_t*>(data));
    }
  }

  template <class T>
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION double decode(T stored) const {
    const auto value = static_cast<double>(stored);
    return value == fill ? missing : value;
  }

  [[nodiscard]] KOKKOS_INLINE_FUNCTION double value(Index row) const {
    double result = missing;
    visit([&](const auto* values) { result = decode(values[row]); });
    return result;
  }
};

class Column;
struct TimeCache;

/// The numbers that rows have in the user's own table, for messages and for putting results back in order.
struct RowOrigin {
  Index first = 0;
  std::shared_ptr<const Column> listed{};  ///< 64-bit integers, if the rows are not adjacent

  [[nodiscard]] Index of(Index row) const;

  /// Counting from 1, for messages.
  [[nodiscard]] std::string describe(Index row) const { return std::to_string(of(row) + 1); }
};

/// A column in host memory, or one of numbers on the device. Text is stored as codes into `texts()`, with -1 for
/// missing.
class Column {
 public:
  Column() = default;

  /// `owner` keeps the values alive; it is null if the caller does.
  template <class T>
  Column(const T* values, Index size, std::shared_ptr<const void> owner, double fill = missing)
      : view_{values, storage_of<T>(), fill}, size_(size), owner_(std::move(owner)) {}

  template <class T>
  explicit Column(std::vector<T> values, double fill = missing) : size_(std::ssize(values)) {
    auto kept = std::make_shared<const std::vector<T>>(std::move(values));
    view_ = {kept->data(), storage_of<T>(), fill};
    owner_ = std::move(kept);
  }

  Column(std::vector<std::int32_t> codes, std::vector<std::string> texts);

  /// Says that the values are in the device's memory, where `space` can read them.
  void mark_on_device(const ExecutionSpace& space);

  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] Storage storage() const { return view_.storage; }

  /// On the host. Values on the device are fetched when this is first called.
  [[nodiscard]] const ColumnView& view() const { return is_on_device() ? fetched() : view_; }

  [[nodiscard]] bool is_on_device() const { return !device_is_host && device_ != nullptr; }
  // If it is:
  [[nodiscard]] const ColumnView& device_view() const { return view_; }
  [[nodiscard]] const ExecutionSpace& space() const;

  [[nodiscard]] const RowOrigin& origin() const { return origin_; }
  void set_origin(RowOrigin origin) { origin_ = std::move(origin); }
  /// Where its values are kept once they have been read as times; null if nowhere.
  [[nodiscard]] TimeCache* time_cache() const { return time_cache_.get(); }
  void set_time_cache(std::shared_ptr<TimeCache> cache) { time_cache_ = std::move(cache); }
  [[nodiscard]] bool is_text() const { return texts_ != nullptr; }
  [[nodiscard]] const std::vector<std::string>& texts() const { return *texts_; }

  /// The number in a row, or the code of its text; NaN if missing.
  [[nodiscard]] double value(Index row) const { return view().value(row); }

  /// Itself, or its texts read as numbers. An error names `name` and the row of a text that is none.
  [[nodiscard]] Column as_numbers(const std::string& name) const;

  /// Itself, or as text if it holds integers too long for a double to tell apart.
  [[nodiscard]] Column as_labels() const;

  /// Itself, or its numbers written out.
  [[nodiscard]] Column as_text() const;

 private:
  struct OnDevice;
  [[nodiscard]] const ColumnView& fetched() const;

  ColumnView view_;
  std::shared_ptr<OnDevice> device_;
  Index size_ = 0;
  RowOrigin origin_;
  std::shared_ptr<TimeCache> time_cache_;
  std::shared_ptr<const void> owner_;
  std::shared_ptr<const std::vector<std::string>> texts_;
};

/// A column that owns a View's values.
template <class T>
Column column_of(const HostArray<T>& values, double fill = missing) {
  return {values.data(), static_cast<Index>(values.size()), std::make_shared<HostArray<T>>(values), fill};
}

/// `function` of each number or code, on the host's threads. A missing value stays missing.
template <class Function>
Column map_values(const Column& column, const Function& function) {
  const auto results = allocate<HostArray<double>>("mapped_values", column.size());
  for_host_parts("map_values", column.size(), [&](int /*part*/, Span rows) {
    column.view().visit([&](const auto* values) {
      for (Index row = rows.begin; row < rows.end; ++row) {
        const double value = column.view().decode(values[row]);
        results(row) = std::isnan(value) ? missing : function(value);
      }
    });
  });
  Column mapped = column_of(results);
  mapped.set_origin(column.origin());
  return mapped;
}

/// Builds a text column a row at a time.
class TextColumnBuilder {
 public:
  /// As text, it can stand for numbers, labels and times alike.
  static Column missing_rows(Index rows) { return {std::vector<std::int32_t>(rows, -1), std::vector<std::string>()}; }

  void add(std::string_view text);

  /// All the rows of a text column.
  void add(const Column& column);

  void reserve(Index rows) { reserve_huge(codes_, rows); }
  [[nodiscard]] Index distinct() const { return std::ssize(texts_); }
  void add_missing() { codes_.push_back(-1); }
  Column finish() && { return {std::move(codes_), std::move(texts_)}; }

 private:
  /// A place in an open hash table. A column of times has as many texts as rows, and a node for each took longer than
  /// reading them.
  struct Slot {
    std::uint32_t hash = 0;
    std::int32_t code = -1;
  };
  std::int32_t code_of(std::string_view text);
  /// The text's own, or the free one where it belongs.
  Slot& slot_for(std::uint32_t hash, std::string_view text);

  std::vector<Slot> slots_ = std::vector<Slot>(16);  ///< a power of two, and at most half full
  std::vector<std::int32_t> codes_;
  std::vector<std::string> texts_;
};

/// Doubles hold every integer below this.
inline constexpr double exact_integers = 9007199254740992.0;

}  // namespace tamarack::internal
