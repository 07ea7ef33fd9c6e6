// What a block gives the next one, where a bundle's rows are cut by time.
#pragma once

#include "model/model.hpp"
#include "series/tails.hpp"

namespace tamarack::internal {

/// The last rows of a recursion, which later ones may read.
struct Trail {
  struct Row {
    Index series;  ///< among all of the model's groups
    double time;
    std::vector<std::uint8_t> pending;  ///< by node
    std::vector<double> values;
    std::vector<double> lanes;  ///< if bounds are wanted; see `spread_errors`
  };

  std::vector<Row> rows;           ///< by series, and then by time
  std::vector<Index> innovations;  ///< how many each of the bundle's series has had
};

struct Handover {
  AdaptiveStates states{};  ///< of the bundle's groups
  Trail trail{};

  /// As Tails passes it on.
  [[nodiscard]] Table as_table() const;
  static Handover of(const Table& table);

  /// The states from which a block's groups start: the model's, or these.
  [[nodiscard]] AdaptiveStates states_for(const Model& model, Span groups) const;
  /// Keeps those of a block's last bundle.
  void keep_states(const AdaptiveStates& all, Index bundle_size) {
    states = all.part({all.groups() - bundle_size, all.groups()});
  }
};

void pack_states(const AdaptiveStates& states, Packer& packer);
AdaptiveStates unpack_states(Unpacker& unpacker);

}  // namespace tamarack::internal
