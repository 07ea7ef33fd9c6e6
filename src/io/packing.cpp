#include "io/packing.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

namespace tamarack::internal {
namespace {

/// The distinct fills that a T can equal. A fill of 1e20 on 32-bit floats means the nearest of those.
template <class T>
std::vector<T> fills_as(const std::vector<long double>& fills) {
  std::vector<T> typed;
  for (const long double fill : fills) {
    const bool in_range =
        fill >= std::numeric_limits<T>::lowest() && fill <= static_cast<long double>(std::numeric_limits<T>::max());
    const bool possible = std::is_integral_v<T> ? in_range && fill == std::floor(fill) : in_range || std::isinf(fill);
    if (possible && std::ranges::count(typed, static_cast<T>(fill)) == 0) typed.push_back(static_cast<T>(fill));
  }
  return typed;
}

template <class T>
bool is_long_integer(T value) {
  return std::is_integral_v<T> && std::fabs(static_cast<double>(value)) >= exact_integers;
}

/// A Column compares with its fill as doubles, where a long integer equals its neighbours.
template <class T>
bool hides_other_values(std::span<const T> values, T fill) {
  return is_long_integer(fill) && std::ranges::any_of(values, [&](T value) {
           return value != fill && static_cast<double>(value) == static_cast<double>(fill);
         });
}

template <class T>
Column unpack_values(const Column& stored, std::span<const T> values, const Packing& packing) {
  std::vector<T> fills = fills_as<T>(packing.fills);
  const auto is_fill = [&](T value) { return std::ranges::find(fills, value) != fills.end(); };
  if (packing.scale == 1 && packing.offset == 0 && packing.wrap == 0 && packing.least == -infinity &&
      packing.most == infinity) {
    if (fills.size() > 1) std::erase_if(fills, [&](T fill) { return std::ranges::find(values, fill) == values.end(); });
    if (fills.empty()) return stored;
    if (fills.size() == 1 && !hides_other_values(values, fills[0])) {
      return {values.data(), stored.size(), std::make_shared<const Column>(stored), static_cast<double>(fills[0])};
    }
    if (std::ranges::any_of(values, [&](T value) { return is_long_integer(value) && !is_fill(value); })) {
      TextColumnBuilder texts;
      for (const T value : values) is_fill(value) ? texts.add_missing() : texts.add(std::to_string(value));
      return std::move(texts).finish();
    }
  }
  const auto numbers = std::make_shared<HostArray<double>>(allocate<HostArray<double>>("unpacked", values.size()));
  for_host_parts("unpack", stored.size(), [&](int /*part*/, Span rows) {
    for (Index row = rows.begin; row < rows.end; ++row) {
      const T value = values[row];
      const double number = static_cast<double>(value) + (static_cast<double>(value) < 0 ? packing.wrap : 0);
      const bool absent = is_fill(value) || number < packing.least || number > packing.most;
      (*numbers)(row) = absent ? missing : number * packing.scale + packing.offset;
    }
  });
  return {numbers->data(), stored.size(), numbers};
}

}  // namespace

Column unpack(const Column& stored, const Packing& packing) {
  Column column;
  stored.view().visit([&]<class T>(const T* values) {
    column = unpack_values(stored, std::span<const T>(values, stored.size()), packing);
  });
  return column;
}

}  // namespace tamarack::internal
