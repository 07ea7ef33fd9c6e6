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

  NewRows(const ExecutionSpace& space, const Model& model, const Table& table, const RowSelection& selected = {})
      : NewRows(space, model, table, match_groups(table, model.keys), selected) {}

 private:
  NewRows(const ExecutionSpace& space, const Model& model, const Table& table, const Grouping& all,
          const RowSelection& selected)
      : grouping(all.only(selected)),
        rows(
            space,
            read_inputs(table, model.basis.formula(),
                        timeline_for(model.basis.formula(), table, model.options.time, all, model.keys), model.history),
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
