#include "api/python/core/arrow.hpp"

#include <bit>
#include <cstring>

#include <tamarack/error.hpp>

#include "core/text.hpp"

namespace tamarack::internal::python {
namespace {

template <class Struct>
std::shared_ptr<Struct> released_at_end() {
  return {new Struct{}, [](Struct* own) {
            if (own->release != nullptr) own->release(own);
            delete own;
          }};
}

template <class Struct>
std::shared_ptr<Struct> taken_from(nb::handle capsule, const char* name) {
  auto* theirs = static_cast<Struct*>(PyCapsule_GetPointer(capsule.ptr(), name));
  if (theirs == nullptr) throw nb::python_error();
  if (theirs->release == nullptr) throw Error("the Arrow data have been read already");
  const std::shared_ptr<Struct> own = released_at_end<Struct>();
  *own = *theirs;
  theirs->release = nullptr;
  return own;
}

double from_half(std::uint16_t bits) {
  const int exponent = bits >> 10U & 31U;
  const double fraction = bits & 1023U;
  double size = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
  if (exponent == 31) size = fraction == 0 ? infinity : missing;
  return bits >> 15U != 0 ? -size : size;
}

/// Some rows of one array.
class ArrowRows {
 public:
  ArrowRows(const ArrowArray* array, Span rows, std::shared_ptr<const void> owner)
      : array_(array),
        first_(rows.begin + (array != nullptr ? array->offset : 0)),
        count_(rows.size()),
        has_nulls_(array != nullptr && array->null_count != 0 && array->n_buffers > 0 && array->buffers[0] != nullptr),
        owner_(std::move(owner)) {}

  /// Stored as T.
  template <class T>
  [[nodiscard]] Column numbers() const {
    constexpr bool is_kept = std::is_floating_point_v<T> || sizeof(T) == 8;
    if constexpr (is_kept || std::is_same_v<T, std::int32_t>) {
      if (owner_ && count_ > 0 && !has_nulls_ && std::bit_cast<std::uintptr_t>(bytes(1)) % sizeof(T) == 0)
        return {static_cast<const T*>(array_->buffers[1]) + first_, count_, owner_};
    }
    return each<std::conditional_t<is_kept, T, double>>([&](Index row) { return at<T>(1, row); });
  }

  [[nodiscard]] Column booleans() const {
    return each<double>([&](Index row) { return bit(1, row) ? 1 : 0; });
  }

  [[nodiscard]] Column halves() const {
    return each<float>([&](Index row) { return from_half(at<std::uint16_t>(1, row)); });
  }

  /// Each is a whole number of `width` bytes, over 10 to the power of `scale`.
  [[nodiscard]] Column decimals(Index width, double scale) const {
    const long double divisor = std::pow(10.0L, scale);
    const Index words = width / 4;
    return each<double>([&](Index row) {
      const Index start = (first_ + row) * words - first_;
      long double whole = at<std::int32_t>(1, start + words - 1);
      for (Index word = words - 2; word >= 0; --word) whole = whole * 0x1p32L + at<std::uint32_t>(1, start + word);
      // Two exact doubles give the nearest one, which rounding twice might miss.
      return std::fabs(whole) < exact_integers && scale >= 0 && scale <= 22
                 ? static_cast<double>(whole) / static_cast<double>(divisor)
                 : static_cast<double>(whole / divisor);
    });
  }

  template <class Offset>
  [[nodiscard]] Column strings() const {
    return texts([&](Index row) {
      const auto begin = at<Offset>(1, row);
      return std::string_view(bytes(2) + begin, at<Offset>(1, row + 1) - begin);
    });
  }

  /// A view holds a short text itself, and else tells the buffer and the place of it.
  [[nodiscard]] Column string_views() const {
    using View = std::array<std::int32_t, 4>;
    constexpr std::int32_t longest_inline = 12;
    return texts([&](Index row) {
      const auto [length, prefix, buffer, place] = at<View>(1, row);
      return std::string_view(
          length <= longest_inline ? bytes(1) + sizeof(View) * (first_ + row) + 4 : bytes(2 + buffer) + place, length);
    });
  }

 private:
  [[nodiscard]] const char* bytes(int buffer) const { return static_cast<const char*>(array_->buffers[buffer]); }

  /// Buffers need not be aligned.
  template <class T>
  [[nodiscard]] T at(int buffer, Index row) const {
    T value;
    std::memcpy(&value, bytes(buffer) + sizeof(T) * (first_ + row), sizeof(T));
    return value;
  }

  [[nodiscard]] bool bit(int buffer, Index row) const {
    return (bytes(buffer)[(first_ + row) / 8] >> ((first_ + row) % 8) & 1) != 0;
  }

  [[nodiscard]] bool is_null(Index row) const { return has_nulls_ && !bit(0, row); }

  template <class T, class Value>
  [[nodiscard]] Column each(const Value& value) const {
    return gathered<T>(count_, [&](Index row) { return is_null(row) ? gap<T>() : static_cast<T>(value(row)); });
  }

  template <class Text>
  [[nodiscard]] Column texts(const Text& text) const {
    TextColumnBuilder builder;
    builder.reserve(count_);
    for (Index row = 0; row < count_; ++row) is_null(row) ? builder.add_missing() : builder.add(text(row));
    return std::move(builder).finish();
  }

  const ArrowArray* array_;
  Index first_;
  Index count_;
  bool has_nulls_;
  std::shared_ptr<const void> owner_;
};

Column import_plain(std::string_view format, const ArrowRows& rows, Index count, const std::string& name) {
  const auto is = [&](std::initializer_list<std::string_view> starts) {
    return std::ranges::any_of(starts, [&](std::string_view start) { return format.starts_with(start); });
  };
  if (is({"g"})) return rows.numbers<double>();
  if (is({"f"})) return rows.numbers<float>();
  if (is({"e"})) return rows.halves();
  if (is({"l", "ts", "tD", "tdm", "ttu", "ttn"})) return rows.numbers<std::int64_t>();
  if (is({"L"})) return rows.numbers<std::uint64_t>();
  if (is({"i", "tdD", "tts", "ttm"})) return rows.numbers<std::int32_t>();
  if (is({"I"})) return rows.numbers<std::uint32_t>();
  if (is({"s"})) return rows.numbers<std::int16_t>();
  if (is({"S"})) return rows.numbers<std::uint16_t>();
  if (is({"c"})) return rows.numbers<std::int8_t>();
  if (is({"C"})) return rows.numbers<std::uint8_t>();
  if (is({"b"})) return rows.booleans();
  if (is({"u"})) return rows.strings<std::int32_t>();
  if (is({"U"})) return rows.strings<std::int64_t>();
  if (is({"vu"})) return rows.string_views();
  if (is({"n"})) return Column(std::vector(count, missing));
  if (is({"d:"})) {
    std::vector<std::string> parts = split(format.substr(2), ',');  // the precision, the scale and the bits
    parts.resize(3);
    const double bits = parse_number(parts[2]).value_or(128);
    if (bits == 32 || bits == 64 || bits == 128 || bits == 256)
      return rows.decimals(static_cast<Index>(bits / 8), parse_number(parts[1]).value_or(0));
  }
  throw Error("column " + in_quotes(name) + " holds neither numbers, text nor times: its Arrow format is " +
              in_quotes(format));
}

}  // namespace

ArrowStream::ArrowStream(nb::handle producer) {
  if (!nb::hasattr(producer, "__arrow_c_stream__")) {
    const nb::object capsules = producer.attr("__arrow_c_array__")();
    schema_ = taken_from<ArrowSchema>(nb::object(capsules[0]), "arrow_schema");
    only_ = taken_from<ArrowArray>(nb::object(capsules[1]), "arrow_array");
    return;
  }
  stream_ = taken_from<ArrowArrayStream>(producer.attr("__arrow_c_stream__")(), "arrow_array_stream");
  schema_ = released_at_end<ArrowSchema>();
  check(stream_->get_schema(stream_.get(), schema_.get()));
}

void ArrowStream::check(int status) const {
  if (status == 0) return;
  const char* cause = stream_->get_last_error(stream_.get());
  const std::string_view lines = cause != nullptr ? cause : "it gives no reason";
  throw Error("cannot read the Arrow stream: " + printable(lines.substr(0, lines.find('\n'))));
}

std::vector<const ArrowSchema*> ArrowStream::fields() const {
  if (std::string_view(schema_->format) != "+s") throw UsageError("this is one Arrow column, and not a table");
  return {schema_->children, schema_->children + schema_->n_children};
}

std::shared_ptr<const ArrowArray> ArrowStream::next() {
  if (!stream_) return std::exchange(only_, nullptr);
  const std::shared_ptr<ArrowArray> array = released_at_end<ArrowArray>();
  const nb::gil_scoped_release released;
  check(stream_->get_next(stream_.get(), array.get()));
  return array->release != nullptr ? array : nullptr;
}

Clock clock_of(const ArrowSchema& field) {
  const std::string_view format = (field.dictionary != nullptr ? *field.dictionary : field).format;
  if (format == "tdD") return {1 / day_seconds, true};
  const std::size_t power = format.size() < 3 ? std::string::npos : std::string_view("smun").find(format[2]);
  if (!format.starts_with('t') || format.starts_with("ti") || power == std::string::npos) return {};
  const bool is_timestamp = format.starts_with("ts");
  return {std::pow(1000, power), is_timestamp || format == "tdm",
          std::string(is_timestamp && format.size() > 4 ? format.substr(4) : "")};
}

Column import_arrow(const ArrowSchema& field, const ArrowArray* array, Span rows,
                    const std::shared_ptr<const void>& owner, const std::string& name) {
  if (array != nullptr && rows.end > array->length) throw Error("column " + in_quotes(name) + " is cut short");
  Column stored = import_plain(field.format, {array, rows, owner}, rows.size(), name);
  if (field.dictionary == nullptr) return stored;
  const ArrowArray* entries = array != nullptr ? array->dictionary : nullptr;
  const Span all{0, entries != nullptr ? entries->length : 0};
  return decoded(import_plain(field.dictionary->format, {entries, all, owner}, all.size(), name), stored, name);
}

}  // namespace tamarack::internal::python
