#pragma once

#include "design/blocks.hpp"
#include "forecast/chains.hpp"
#include "forecast/handover.hpp"

namespace tamarack::internal {

/// The latest time and wall time among a series' selected rows. Nothing after them needs a forecast.
struct SeriesEnd {
  double time = -infinity;
  double wall = -infinity;
};

/// The rows of a block that a recursion goes through: those whose target is unknown or hidden while a lag may read it,
/// and those that read such a target. Each has a slot. Any other row keeps the inputs that History gave it.
struct OpenRows {
  struct Row {
    Index row;    ///< in the Timeline; those past the table's come from the trail
    Index group;  ///< among those that the model holds
    double usual_step;
    bool is_fitted;
  };

  /// `ends` are by the shard's groups.
  OpenRows(const Model& model, const LoadedBlock& block, const std::vector<SeriesEnd>& ends, const RowSelection& hidden,
           const Trail& trail);

  [[nodiscard]] Index size() const { return std::ssize(list); }
  [[nodiscard]] Chains chains() const {
    return {nodes.data(),
            static_cast<int>(nodes.size()),
            static_cast<Index>(values.extent(1)),
            values.data(),
            pending.data(),
            earlier.data(),
            times.data()};
  }

  /// The block, with the inputs that the recursion has found.
  [[nodiscard]] InputBlock filled(const Formula& formula, const LoadedBlock& block) const;

  /// The slots that the block after this one may read, which goes on with the last `bundle_size` groups.
  [[nodiscard]] std::vector<Index> slots_to_hand(const Formula& formula, const LoadedBlock& block,
                                                 Index bundle_size) const;

  std::vector<ChainNode> nodes;
  std::vector<int> node_of_input;  ///< or -1
  std::vector<Row> list;           ///< by series, and then by time
  std::vector<Span> series;        ///< each one's slots, numbered as in the Timeline
  std::vector<Index> slots;        ///< by row, or -1
  HostMatrix<double> values;
  HostMatrix<std::uint8_t> pending;
  HostMatrix<Index> earlier;
  HostArray<double> times;
};

}  // namespace tamarack::internal
