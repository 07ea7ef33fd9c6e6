#include <fmt/format.h>

#include "data/missing_values.hpp"
#include "io/hdf5/output.hpp"
#include "model/all_levels.hpp"
#include "series/history.hpp"
#include "store/checksums.hpp"
#include "store/model_file.hpp"
#include "store/stored_grid.hpp"
#include "store/stored_parts.hpp"

namespace tamarack::internal {
namespace {

using hdf5::OutputGroup;

void save_inputs(const OutputGroup& group, const Basis& basis) {
  std::vector<std::string> columns;
  std::vector<double> periods;
  std::vector<double> period_ends;
  std::vector<Index> crowded;
  std::vector<Index> own_levels;
  for (std::size_t input = 0; input < basis.levels_and_periods().size(); ++input) {
    const Input& use = basis.formula().inputs[input];
    columns.push_back(use.name());
    const LevelsAndPeriod& own = basis.levels_and_periods()[input];
    periods.push_back(own.period);
    period_ends.insert(period_ends.end(), {own.least, own.greatest});
    crowded.push_back(own.is_crowded ? 1 : 0);
    own_levels.push_back(own.own_levels);
    if (use.has_levels()) save_labels(group, fmt::format("levels_{}", input), own.levels);
  }
  group.add("columns", columns);
  group.add("periods", periods);
  group.add("period_ends", period_ends);
  group.add("crowded", crowded);
  if (basis.has_own_levels()) group.add("own_levels", own_levels);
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

/// For each column of the tail, one that is stored as all ranks' values of it can be: their longest text, or a number.
std::vector<Column> history_models(const Model& model, const std::vector<std::string>& names,
                                   const Communicator& ranks) {
  std::vector<Column> models;
  for (const std::string& name : names) {
    const Column own = model.history.has(name) ? model.history[name] : Column();
    std::size_t width = 0;
    if (own.is_text() && !own.texts().empty())
      width = std::max<std::size_t>(1, std::ranges::max(own.texts(), {}, &std::string::size).size());
    width = static_cast<std::size_t>(ranks.greatest(static_cast<double>(width)));
    constexpr std::size_t widest_number = 24;
    models.push_back(width == 0
                         ? Column(std::vector<double>())
                         : Column(std::vector<std::int32_t>(), {std::string(std::max(width, widest_number), ' ')}));
  }
  return models;
}

/// The columns are numbered, since a name may hold any character.
void reserve_history(const OutputGroup& group, const std::vector<std::string>& names, const std::vector<Column>& models,
                     Index rows) {
  group.add("columns", names);
  for (std::size_t i = 0; i < names.size(); ++i) {
    group.reserve_column(fmt::format("values_{}", i), models[i], rows);
    if (models[i].is_text()) group.set("_FillValue", std::string(text_fill), fmt::format("values_{}", i));
  }
}

Table stored_history(const Table& history, const std::vector<std::string>& names, const std::vector<Column>& models) {
  Table stored;
  for (std::size_t i = 0; i < history.columns().size(); ++i) {
    const Column& own = history[names[i]];
    stored.add(names[i], models[i].is_text() ? with_text_fill(own.as_text()) : own.as_numbers(names[i]));
  }
  return stored;
}

void reserve_fits(const OutputGroup& group, const Model& model) {
  const auto reserve = [&]<class View>(const ResultField& field, const View& /*view*/) {
    std::vector shape{static_cast<hsize_t>(model.groups())};
    if (field.per != Per::group) shape.push_back(field.width(model.basis, model.options));
    group.reserve(stored_name(field, model.basis), hdf5::native_type<typename View::value_type>(), shape);
  };
  for_each_result(reserve, model.fits);
}

void write_model(const Model& model, const RootOutput& output) {
  const std::vector<std::string> history = History::tail_columns(model.basis.formula());
  const std::vector<Column> models = history_models(model, history, output.ranks());
  const Index own_rows = model.is_replica ? 0 : model.history.rows();
  const Index history_rows = output.ranks().sum(own_rows);
  const Index history_start = output.ranks().sum_before({own_rows})[0];
  AdaptiveStates states;
  if (model.options.adapt) {
    const auto capacity = static_cast<Index>(output.ranks().greatest(static_cast<double>(model.adaptive.capacity())));
    output.ranks().collective_try([&] { states = model.adaptive.with_capacity(capacity); });
  }
  const auto lay_out = [&](const OutputGroup& root) {
    root.set("format_version", format_version);
    root.set("formula", model.basis.formula().text);
    root.set("rows_without_key", model.rows_without_key);
    save_options(root.add_group("options"), model.options, false);
    root.set("date_format", model.date_format, "options");
    if (!model.time_parts.empty()) root.set("time_parts", model.time_parts, "options");
    save_times(root.add_group("times"), model.units, model.offsets);
    save_inputs(root.add_group("inputs"), model.basis);
    save_terms(root.add_group("terms"), model.basis);
    save_keys(root.add_group("keys"), model.keys);
    if (model.grid != nullptr) save_grid(root.add_group("grid"), *model.grid);
    seal(root);
    root.reserve("checksums", hdf5::native_type<std::uint64_t>(), {static_cast<hsize_t>(model.groups()), group_parts});
    reserve_fits(root.add_group("fits"), model);
    if (model.options.adapt)
      root.reserve("adaptation", hdf5::native_type<double>(),
                   {static_cast<hsize_t>(model.groups()), static_cast<hsize_t>(states.width())});
    if (model.basis.formula().reads_history())
      reserve_history(root.add_group("history"), history, models, history_rows);
  };
  hdf5::write_file(output, lay_out, [&](const hdf5::RowWriter& writer) {
    if (model.is_replica) return;
    Index array = 0;
    const Table tail = stored_history(model.history, history, models);
    writer.write(array++, model.held, group_checksums(model, tail, states.values, format_version).data());
    const auto write = [&](const ResultField& /*field*/, const auto& view) {
      writer.write(array++, model.held, view.data());
    };
    for_each_result(write, model.fits);
    if (model.options.adapt) writer.write(array++, model.held, states.values.data());
    for (const auto& entry : tail.columns()) writer.write(array++, history_start, entry.second);
  });
}

}  // namespace

void save_model(const Model& model, const RootOutput& output) {
  // Other readers expect a column for every level, so a file has them wherever that costs little.
  constexpr double most_bytes = 1e8;
  const double bytes = static_cast<double>(model.groups()) * bytes_per_group(model.basis.full(), model.options);
  if (!model.basis.has_own_levels() || bytes > most_bytes) return write_model(model, output);
  write_model(output.ranks().collective_make([&] { return with_all_levels(model, model.held); }), output);
}

}  // namespace tamarack::internal
