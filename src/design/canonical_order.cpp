#include "design/canonical_order.hpp"

#include <algorithm>
#include <bit>
#include <tuple>

#include "core/random.hpp"
#include "design/segments.hpp"

namespace tamarack {

std::vector<Index> canonical_order(const Basis& basis, const Rows& rows, const Grouping& grouping, const Survey& survey,
                                   Span positions) {
  struct Key {
    std::uint64_t hash;
    double weight;
    Index position;
  };
  std::vector<Key> keys;
  for (Index position = positions.begin; position < positions.end; ++position) {
    const Index row = grouping.row(position);
    if (survey.usable(row) != 0) keys.push_back({0, rows.weight(row), position});
  }
  const std::vector<Input>& inputs = basis.formula().inputs;
  std::vector<Index> by_name = list_of({0, std::ssize(inputs)});
  std::ranges::sort(by_name, {}, [&](Index i) {
    return std::tie(inputs[i].column, inputs[i].kind, inputs[i].window, inputs[i].stated_levels);
  });
  for (const Index input : by_name) {
    const Column& column = rows.input(input);
    // A text's code goes by where it first appears, and its level does not.
    const auto levels =
        column.is_text() ? basis.facts()[input].levels.locate({{}, column.texts()}) : std::vector<std::int32_t>();
    for (Key& key : keys) {
      const double stored = column.value(grouping.row(key.position));
      const double value = column.is_text() ? levels[static_cast<std::size_t>(stored)] : stored + 0.0;
      key.hash = RandomStream(key.hash, 0).bits(std::bit_cast<std::uint64_t>(value));
    }
  }
  std::ranges::sort(keys, {}, [](const Key& key) { return std::pair(key.hash, key.weight); });
  std::vector<Index> order(keys.size());
  std::ranges::transform(keys, order.begin(), &Key::position);
  return order;
}

}  // namespace tamarack
