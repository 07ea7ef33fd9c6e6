#include "passes/canonical_order.hpp"

#include <algorithm>
#include <bit>
#include <tuple>

#include "core/random.hpp"

namespace tamarack::internal {

void add_row_keys(const Basis& basis, const LoadedBlock& block, Index group, std::vector<RowKey>& keys) {
  const Span positions = block.positions_of(group);
  const std::size_t first = keys.size();
  for (Index position = positions.begin; position < positions.end; ++position) {
    const Index row = block.grouping.row(position);
    keys.push_back({0, block.rows.is_usable(row) ? block.rows.weight(row) : 0});
  }
  const std::vector<Input>& inputs = basis.formula().inputs;
  std::vector<Index> by_name = list_of({0, std::ssize(inputs)});
  std::ranges::sort(by_name, {}, [&](Index i) {
    return std::tuple(inputs[i].name(), inputs[i].kind, inputs[i].window, inputs[i].stated_levels);
  });
  for (const Index input : by_name) {
    const Column& column = block.rows.input(input);
    const std::vector<double> stand_ins = stand_ins_of(column);
    for (Index i = 0; i < positions.size(); ++i) {
      RowKey& key = keys[first + i];
      if (key.weight == 0) continue;
      const double stored = column.value(block.grouping.row(positions.begin + i));
      const double value = column.is_text() ? stand_ins[static_cast<std::size_t>(stored)] : stored + 0.0;
      key.inputs = RandomStream(key.inputs, 0).bits(std::bit_cast<std::uint64_t>(value));
    }
  }
}

std::vector<Index> canonical_places(const std::vector<RowKey>& keys) {
  std::vector<Index> order = list_of({0, std::ssize(keys)});
  std::erase_if(order, [&](Index row) { return keys[row].weight == 0; });
  std::ranges::sort(order, {}, [&](Index row) { return std::pair(keys[row].inputs, keys[row].weight); });
  std::vector<Index> places(keys.size(), -1);
  for (Index place = 0; place < std::ssize(order); ++place) places[order[place]] = place;
  return places;
}

}  // namespace tamarack::internal
