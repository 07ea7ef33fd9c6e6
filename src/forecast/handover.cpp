#include "forecast/handover.hpp"

namespace tamarack::internal {

void pack_states(const AdaptiveStates& states, Packer& packer) {
  packer.put(states.inputs);
  if (states.inputs == 0) return;
  packer.put(states.groups());
  packer.put(states.capacity());
  packer.put_array(states.values.data(), states.groups() * states.width());
}

AdaptiveStates unpack_states(Unpacker& unpacker) {
  const auto inputs = unpacker.get<int>();
  if (inputs == 0) return {};
  const auto groups = unpacker.get<Index>();
  const AdaptiveStates states = AdaptiveStates::blank(groups, inputs, unpacker.get<Index>());
  std::copy_n(unpacker.view_array<double>(groups * states.width()), groups * states.width(), states.values.data());
  return states;
}

Table Handover::as_table() const {
  if (states.inputs == 0 && trail.innovations.empty()) return {};
  Packer packer;
  pack_states(states, packer);
  packer.put(trail.innovations);
  for (const Trail::Row& row : trail.rows) {
    packer.put(row.series);
    packer.put(row.time);
    packer.put(row.pending);
    packer.put(row.values);
    packer.put(row.lanes);
  }
  const Bytes bytes = std::move(packer).finish();
  std::vector<Index> words(bytes.size() / sizeof(Index));
  std::memcpy(words.data(), bytes.data(), bytes.size());
  Table table;
  table.add("words", Column(std::move(words)));
  return table;
}

Handover Handover::of(const Table& table) {
  if (table.rows() == 0) return {};
  const auto* bytes = static_cast<const char*>(table["words"].view().data);
  Unpacker unpacker(Bytes(bytes, bytes + table.rows() * sizeof(Index)));
  Handover handover{unpack_states(unpacker), {{}, unpacker.get<std::vector<Index>>()}};
  while (!unpacker.at_end()) {
    handover.trail.rows.push_back({unpacker.get<Index>(), unpacker.get<double>(),
                                   unpacker.get<std::vector<std::uint8_t>>(), unpacker.get<std::vector<double>>(),
                                   unpacker.get<std::vector<double>>()});
  }
  return handover;
}

AdaptiveStates Handover::states_for(const Model& model, Span groups) const {
  AdaptiveStates own = model.adaptive.part(groups, states.inputs > 0 ? states.capacity() : 0);
  if (states.inputs > 0) own.put(0, states);
  return own;
}

}  // namespace tamarack::internal
