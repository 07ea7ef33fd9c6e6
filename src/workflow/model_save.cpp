#include <fmt/format.h>

#include "design/history.hpp"
#include "io/hdf5_output.hpp"
#include "workflow/model_file.hpp"
#include "workflow/stored_parts.hpp"

namespace tamarack::internal {
namespace {

using hdf5::OutputGroup;

void save_labels(const OutputGroup& group, const std::string& name, const Labels& labels) {
  labels.is_text() ? group.add(name, labels.texts) : group.add(name, labels.numbers);
}

void save_inputs(const OutputGroup& group, const Basis& basis) {
  std::vector<std::string> columns;
  std::vector<double> periods;
  for (std::size_t input = 0; input < basis.facts().size(); ++input) {
    const Input& use = basis.formula().inputs[input];
    columns.push_back(use.column);
    periods.push_back(basis.facts()[input].period);
    if (use.has_levels()) save_labels(group, fmt::format("levels_{}", input), basis.facts()[input].levels);
  }
  group.add("columns", columns);
  group.add("periods", periods);
}

/// Only for other readers: loading derives these from the formula.
void save_terms(const OutputGroup& group, const Basis& basis) {
  std::vector<std::string> labels;
  std::vector<Index> offsets{1};
  for (const Term& term : basis.formula().terms) {
    offsets.push_back(basis.columns(std::ssize(labels)).end);
    labels.push_back(term.label);
  }
  group.add("labels", labels);
  group.add("offsets", offsets);
}

void save_keys(const OutputGroup& group, const GroupKeys& keys) {
  for (std::size_t key = 0; key < keys.columns.size(); ++key) {
    save_labels(group, fmt::format("labels_{}", key), keys.labels[key]);
    group.add(fmt::format("codes_{}", key), keys.codes[key]);
  }
}

/// The columns are numbered, since a name may hold any character.
void reserve_history(const OutputGroup& group, const std::vector<std::string>& names, Index rows) {
  group.add("columns", names);
  for (std::size_t i = 0; i < names.size(); ++i)
    group.reserve(fmt::format("values_{}", i), hdf5::native_type<double>(), {static_cast<hsize_t>(rows)});
}

void reserve_fits(const OutputGroup& group, const Model& model) {
  const auto reserve = [&]<class View>(const char* name, Index columns, const View& /*field*/) {
    std::vector shape{static_cast<hsize_t>(model.groups())};
    if (columns >= 0) shape.push_back(columns);
    group.reserve(name, hdf5::native_type<typename View::value_type>(), shape);
  };
  for_each_field(model.basis, model.options, reserve, model.fits);
}

}  // namespace

void save_model(const Model& model, const RootOutput& output) {
  const std::vector<std::string> history = Timeline::tail_columns(model.basis.formula());
  const Index history_rows = output.ranks().sum(model.history.rows());
  const Index history_start = output.ranks().sum_before({model.history.rows()})[0];
  const auto lay_out = [&](const OutputGroup& root) {
    root.set("format_version", model_format_version);
    root.set("formula", model.basis.formula().text);
    root.set("rows_without_key", model.rows_without_key);
    save_options(root.add_group("options"), model.options);
    save_inputs(root.add_group("inputs"), model.basis);
    save_terms(root.add_group("terms"), model.basis);
    save_keys(root.add_group("keys"), model.keys);
    reserve_fits(root.add_group("fits"), model);
    if (model.basis.formula().reads_history()) reserve_history(root.add_group("history"), history, history_rows);
  };
  hdf5::write_file(output, lay_out, [&](const hdf5::RowWriter& writer) {
    if (model.is_copy) return;
    Index array = 0;
    const auto write = [&](auto, auto, const auto& field) { writer.write(array++, model.held, field.data()); };
    for_each_field(model.basis, model.options, write, model.fits);
    for (const auto& entry : model.history.columns()) writer.write(array++, history_start, entry.second);
  });
}

}  // namespace tamarack::internal
