#pragma once

#include "design/design.hpp"
#include "design/history.hpp"
#include "model/model.hpp"

namespace tamarack {

/// A table seen through a fitted model: its rows by the model's groups, and their design.
struct NewRows {
  Grouping grouping;
  Rows rows;
  Design design;

  NewRows(const ExecutionSpace& space, const Model& model, const Table& table)
      : grouping(match_groups(table, model.keys)),
        rows(space,
             read_inputs(table, model.basis.formula(),
                         timeline_for(model.basis.formula(), table, model.options.time, grouping, model.keys),
                         model.history),
             model.basis.formula(), grouping) {
    rows.index_levels(model.basis.facts());
    design = {Layout(space, model.basis),
              rows.source(),
              on_device(space, model.fits.ranges),
              on_device(space, model.fits.state),
              {}};
  }
};

}  // namespace tamarack
