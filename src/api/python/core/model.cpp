// What a model tells by itself.
#include <nanobind/stl/optional.h>

#include "api/python/core/calls.hpp"
#include "core/text.hpp"
#include "explain/coefficients.hpp"
#include "explain/curves.hpp"
#include "report/summary.hpp"

namespace tamarack::internal::python {
namespace {

/// The model with one of its groups.
Model with_only(const BoundModel& bound, Index group) {
  check_group(bound.own(), group);
  Model part = bound.own();
  part.held = {group, group + 1};
  part.fits = allocate_fits(part.basis, part.options, 1);
  const auto copy = [&](const ResultField& /*field*/, const auto& all, const auto& own) {
    std::ranges::copy(values_of(all, part.held), own.data());
  };
  for_each_result(copy, bound.own().fits, part.fits);
  return part;
}

/// With no `points`, the coefficients.
nb::dict read_out(const BoundModel& bound, std::optional<Index> points, std::optional<Index> group, bool tells) {
  Outcome outcome;
  const Table table = in_engine([&] {
    const Model part = group ? with_only(bound, *group) : bound.own();
    const auto read = [&](const Readout& readout) {
      require_memory("a table of " + counted(part.held.size() * readout.width(), "row"),
                     static_cast<double>(part.held.size()) * readout.bytes_each(), usable_memory());
      GroupCounts counts;
      readout.count(part, counts);
      outcome.notes = readout.notes(counts);
      return readout.table(ExecutionSpace(), part);
    };
    return points ? read(Curves(bound.own(), *points)) : read(Coefficients(bound.own()));
  });
  if (tells) tell(outcome);
  return to_python(table);
}

/// Each group's keys, its name and how its fit ended.
nb::dict groups_of(const BoundModel& bound) {
  return to_python(in_engine([&] {
    const Model& model = bound.own();
    Table table(model.groups());
    for (std::size_t key = 0; key < model.keys.columns.size(); ++key) {
      const Labels& labels = model.keys.labels[key];
      TextColumnBuilder texts;
      for (const std::string& text : labels.texts) texts.add(text);
      table.add(model.keys.columns[key], decoded(labels.is_text() ? std::move(texts).finish() : Column(labels.numbers),
                                                 Column(model.keys.codes[key]), ""));
    }
    return table;
  }));
}

/// One result of all groups, end to end.
nb::object result_of(const BoundModel& bound, nb::handle wanted) {
  const std::string name = from_python(wanted);
  static_cast<void>(bound.model.result(0, name));  // which checks the name
  Table table;
  const auto copy = [&]<class View>(const ResultField& field, const View& view) {
    if (name != field.name) return;
    using T = typename View::value_type;
    const auto values = values_of(view, {0, bound.model.groups()});
    TextColumnBuilder texts;
    if constexpr (std::is_same_v<T, Status>) {
      for (const Status status : values) texts.add(status_name(status));
    } else if constexpr (std::is_same_v<T, Solver>) {
      for (const Solver solver : values) texts.add(solver_names.at(static_cast<std::size_t>(solver)));
    } else {
      return table.add(name, Column(std::vector<T>(values.begin(), values.end())));
    }
    table.add(name, std::move(texts).finish());
  };
  for_each_result(copy, bound.own().fits);
  return to_python(table)[wanted];
}

/// On a grid it is the nearest cell.
Index find_group(const BoundModel& bound, nb::handle wanted) {
  const Model& model = bound.own();
  const std::string name = from_python(wanted);
  return bound.model.find_group(model.grid != nullptr ? model.grid->nearest_cell(model.keys, name) : name);
}

/// The name and the help of each result, and whether it is one number for each group.
nb::list describe_fields() {
  nb::list fields;
  HostFits none;
  for_each_result(
      [&](const ResultField& field, const auto& /*view*/) {
        fields.append(nb::make_tuple(field.name, field.help, field.per == Per::group));
      },
      none);
  return fields;
}

}  // namespace

void bind_model(nb::module_& module) {
  nb::class_<BoundModel>(module, "Model")
      .def("formula", [](const BoundModel& bound) { return to_python(bound.own().basis.formula().text); })
      .def("terms", [](const BoundModel& bound) { return to_python(bound.model.terms()); })
      .def("options", [](const BoundModel& bound) { return to_python(bound.own().options); })
      .def("count_groups", [](const BoundModel& bound) { return bound.model.groups(); })
      .def("group_name",
           [](const BoundModel& bound, Index group) { return to_python(bound.model.summary(group).name); })
      .def("has_grid", [](const BoundModel& bound) { return bound.own().grid != nullptr; })
      .def("summary", [](const BoundModel& bound) { return to_python(summary_text(bound.own())); })
      .def("keys", groups_of)
      .def("result", result_of)
      .def("find_group", find_group)
      .def("read_out", read_out, nb::arg().none(), nb::arg().none(), nb::arg())
      .def("save", [](const BoundModel& bound, nb::handle path) {
        run_in_engine([&, file = from_python(path)] { bound.model.save(file); });
      });
  module.def("load", [](nb::handle path) {
    return in_engine([file = from_python(path)] { return BoundModel{tamarack::Model::load(file)}; });
  });
  module.def("describe_results", describe_fields);
}

}  // namespace tamarack::internal::python
