#include <algorithm>
#include <cmath>
#include <span>

#include <fmt/format.h>
#include <tamarack/error.hpp>

#include "core/text.hpp"
#include "design/history.hpp"
#include "io/hdf5_column.hpp"
#include "shard/source.hpp"
#include "workflow/model_file.hpp"
#include "workflow/stored_parts.hpp"

namespace tamarack::internal {
namespace {

using hdf5::Object;

bool all_finite(std::span<const double> numbers) {
  return std::ranges::all_of(numbers, [](double number) { return std::isfinite(number); });
}

Labels load_labels(const Object& dataset) {
  Labels labels = dataset.is_text() ? Labels{{}, dataset.texts()} : Labels{dataset.numbers<double>(), {}};
  require(all_finite(labels.numbers) && sorted_distinct(labels).size() == labels.size(), dataset,
          "has a label twice, or one not finite");
  return labels;
}

Basis load_basis(const Object& root) {
  Formula formula = Formula::parse(root.attribute("formula").text());
  const Object inputs = root.member("inputs");
  const auto periods = member_of_shape(inputs, "periods", {std::ssize(formula.inputs)}).numbers<double>();
  std::vector<InputFacts> facts(periods.size());
  for (std::size_t input = 0; input < facts.size(); ++input) {
    facts[input].period = periods[input];
    if (formula.inputs[input].has_levels())
      facts[input].levels = load_labels(inputs.member(fmt::format("levels_{}", input)));
  }
  return {std::move(formula), std::move(facts)};
}

GroupKeys load_keys(const Object& group, const std::vector<std::string>& columns) {
  GroupKeys keys{columns, {}, {}};
  for (std::size_t key = 0; key < columns.size(); ++key) {
    const Index labels = keys.labels.emplace_back(load_labels(group.member(fmt::format("labels_{}", key)))).size();
    const Object stored = group.member(fmt::format("codes_{}", key));
    const auto& codes = keys.codes.emplace_back(stored.numbers<std::int32_t>());
    require(!codes.empty() && std::ssize(codes) == keys.size(), stored, "must have one code per group");
    require(std::ranges::all_of(codes, [&](Index code) { return code >= 0 && code < labels; }), stored,
            "has a code with no label");
  }
  for (Index later = 1; later < keys.size(); ++later) {
    const auto first =
        std::ranges::find_if(keys.codes, [&](const auto& codes) { return codes[later - 1] != codes[later]; });
    require(first != keys.codes.end() && (*first)[later - 1] < (*first)[later], group,
            "must list each group once, in order");
  }
  return keys;
}

template <class Enum>
void require_known(const Object& group, const char* name, const HostArray<Enum>& values, std::size_t known) {
  const auto is_known = [&](Enum value) { return static_cast<std::uint8_t>(value) < known; };
  require(std::all_of(values.data(), values.data() + values.size(), is_known), group,
          fmt::format("has an unknown {}", name));
}

void check_shapes(const Object& group, const Model& model) {
  for_each_field(model.basis, model.options, [&](const char* name, Index columns) {
    member_of_shape(group, name, columns < 0 ? std::vector{model.groups()} : std::vector{model.groups(), columns});
  });
}

/// Of the groups that the model is to hold.
GroupFits<Kokkos::HostSpace> load_fits(const Object& group, const Model& model) {
  const Index groups = model.held.size();
  for_each_field(model.basis, model.options, [&](const char* name, Index columns) {
    if (columns != 0) static_cast<void>(group.member(name).count(sizeof(double), model.held));
  });
  auto fits = allocate_fits<Kokkos::HostSpace>(model.basis, model.options, groups);
  const auto load = [&]<class View>(const char* name, Index /*columns*/, const View& field) {
    if (field.size() > 0)
      group.member(name).read(hdf5::native_type<typename View::value_type>(), field.data(), model.held);
  };
  for_each_field(model.basis, model.options, load, fits);
  require_known(group, "status", fits.status, status_reasons.size());
  require_known(group, "solver", fits.solver, solver_names.size());
  // Splines find their cell from these.
  for (Index fit = 0; fit < groups; ++fit) {
    const std::span ranges(row_of(fits.ranges, fit), fits.ranges.extent(1));
    if (fits.status(fit) == Status::ok) require(all_finite(ranges), group, "has a range that is not finite");
  }
  return fits;
}

UnitsByColumn load_units(const Object& group) {
  const std::vector<std::string> columns = group.member("columns").texts();
  const std::vector<std::string> units = member_of_shape(group, "units", {std::ssize(columns)}).texts();
  const std::vector<std::string> calendars = member_of_shape(group, "calendars", {std::ssize(columns)}).texts();
  UnitsByColumn all;
  for (std::size_t i = 0; i < columns.size(); ++i) all[columns[i]] = {units[i], calendars[i]};
  return all;
}

Table load_history(const hdf5::InputFile& file, const Model& model) {
  const Object group = file.root().member("history");
  const std::vector<std::string> names = History::tail_columns(model.basis.formula());
  require(group.member("columns").texts() == names, group, "does not have the formula's columns");
  const auto owners = group.member("values_0").numbers<double>();
  require(all_finite(owners) && std::ranges::is_sorted(owners), group, "must be in the order of its groups");
  const auto first_of = [&](Index own) {
    return std::ranges::lower_bound(owners, static_cast<double>(own)) - owners.begin();
  };
  Table history;
  for (const std::string& name : names) {
    const Object stored =
        member_of_shape(group, fmt::format("values_{}", history.columns().size()), {std::ssize(owners)});
    const Span rows{first_of(model.held.begin), first_of(model.held.end)};
    const bool is_text = name.starts_with("input:") && stored.is_text();
    history.add(name, is_text ? read_column(file, stored, rows) : Column(stored.numbers<double>(rows)));
  }
  return history;
}

}  // namespace

ModelFile::ModelFile(const std::string& path) : file_(stored_path(path, "model")) {
  const Object& root = file_.root();
  check_version(root, "model", "format_version", model_format_version);
  outline_.options = load_options(root.member("options"));
  outline_.date_format = root.member("options").attribute("date_format").text();
  outline_.units = load_units(root.member("times"));
  try {
    outline_.basis = load_basis(root);
    check_options(outline_.basis.formula(), outline_.options);
  } catch (const Error& error) {
    // Even a bad formula is the file's fault, not the command's.
    throw Error(root.name() + " holds no usable formula: " + error.what());
  }
  outline_.keys = load_keys(root.member("keys"), outline_.options.group);
  outline_.rows_without_key = root.attribute("rows_without_key").number<Index>();
  check_shapes(root.member("fits"), outline_);
}

Model ModelFile::load(Span groups, bool with_covariance) const {
  Model model = outline_;
  model.held = groups;
  model.options.covariance = model.options.covariance && with_covariance;
  model.fits = load_fits(file_.root().member("fits"), model);
  if (model.basis.formula().reads_history()) model.history = load_history(file_, model);
  return model;
}

Index ModelFile::find_group(const std::string& name) const {
  constexpr Index most_compared = 10'000;
  std::vector<std::string> others;
  for (Index group = 0; group < outline_.groups(); ++group) {
    std::string own = outline_.keys.name(group);
    if (own == name) return group;
    if (group < most_compared) others.push_back(std::move(own));
  }
  throw Error("the model has no group " + in_quotes(name) + suggest(name, others));
}

void ModelFile::for_parts(const std::function<void(const Model&)>& visit) const {
  constexpr Index values_per_part = 1 << 20;
  Model model = outline_;
  model.options.covariance = false;
  for (const Span& groups :
       cut_evenly({0, model.groups()}, 1 + values_per_part / (model.basis.size() + model.basis.state_size() + 20))) {
    model.held = groups;
    model.fits = load_fits(file_.root().member("fits"), model);
    visit(model);
  }
}

}  // namespace tamarack::internal
