// Adaptation with no forecast: through the rows of training, and through those of an update. The whole team takes part,
// and an error is thrown on all of it.
#pragma once

#include "design/blocks.hpp"
#include "model/model.hpp"

namespace tamarack::internal {

/// Gives a model that has just been fitted its adaptive states, from the rows that the blocks select.
void start_adapting(const ExecutionSpace& space, Model& model, Blocks& blocks);

/// Moves the model's states on through those of the selected rows that are new. Returns how many this rank had.
Index learn_rows(const ExecutionSpace& space, Model& model, Blocks& blocks);

/// Of all groups, on every rank.
AdaptiveStates gather_states(const Model& model, const Communicator& ranks);

}  // namespace tamarack::internal
