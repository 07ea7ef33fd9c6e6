#include <algorithm>
#include <cmath>
#include <span>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <tamarack/error.hpp>
#include <unistd.h>

#include "io/hdf5_input.hpp"
#include "workflow/model_file.hpp"

namespace tamarack {
namespace {

using hdf5::Object;

void require(bool sound, const Object& object, std::string_view flaw) {
  if (!sound) throw Error(fmt::format("the model is damaged: {} {}", object.name(), flaw));
}

Object member_of_shape(const Object& group, const std::string& name, const std::vector<Index>& shape) {
  Object dataset = group.member(name);
  require(dataset.shape() == shape, dataset, fmt::format("must have the shape {}", shape));
  return dataset;
}

bool all_finite(std::span<const double> numbers) {
  return std::ranges::all_of(numbers, [](double number) { return std::isfinite(number); });
}

Labels load_labels(const Object& dataset) {
  Labels labels = dataset.is_text() ? Labels{{}, dataset.texts()} : Labels{dataset.numbers<double>(), {}};
  require(all_finite(labels.numbers) && sorted_distinct(labels).size() == labels.size(), dataset,
          "has a label twice, or one not finite");
  return labels;
}

FitOptions load_options(const Object& group) {
  FitOptions options;
  options.group = group.member("group").texts();
  options.time = group.attribute("time").text();
  options.weights = group.attribute("weights").text();
  if (group.has_attribute("ap")) options.ap = group.attribute("ap").number<double>();
  options.jitter = group.attribute("jitter").number<double>();
  options.gamma = group.attribute("gamma").number<double>();
  options.pool = group.attribute("pool").number<std::int32_t>() != 0;
  options.covariance = group.attribute("covariance").number<std::int32_t>() != 0;
  return options;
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

GroupFits<Kokkos::HostSpace> load_fits(const Object& group, const Basis& basis, const FitOptions& options,
                                       Index groups) {
  for_each_field(basis, options, [&](const char* name, Index columns) {
    const Object dataset =
        member_of_shape(group, name, columns < 0 ? std::vector{groups} : std::vector{groups, columns});
    static_cast<void>(dataset.count(sizeof(double)));
  });
  auto fits = allocate_fits<Kokkos::HostSpace>(basis, options, groups);
  const auto load = [&]<class View>(const char* name, Index /*columns*/, const View& field) {
    group.member(name).read(hdf5::native_type<typename View::value_type>(), field.data());
  };
  for_each_field(basis, options, load, fits);
  require_known(group, "status", fits.status, status_reasons.size());
  require_known(group, "solver", fits.solver, solver_names.size());
  // Splines find their cell from these.
  for (Index fit = 0; fit < groups; ++fit) {
    const std::span ranges(row_of(fits.ranges, fit), fits.ranges.extent(1));
    if (fits.status(fit) == Status::ok) require(all_finite(ranges), group, "has a range that is not finite");
  }
  return fits;
}

Table load_history(const Object& group) {
  Table history;
  for (const std::string& name : group.member("columns").texts()) {
    const Object stored = group.member(fmt::format("values_{}", history.columns().size()));
    const Column values(stored.numbers<double>());
    require(history.columns().empty() || values.size() == history.rows(), stored, "must be as long as the others");
    history.add(name, values);
  }
  return history;
}

void check_version(const Object& root) {
  if (!root.has_attribute("format_version"))
    throw Error(root.name() + " is not a Tamarack model: it has no format_version");
  if (const auto version = root.attribute("format_version").number<double>(); version != model_format_version) {
    throw Error(fmt::format("{} has format_version {}, and Tamarack {} reads {}", root.name(), version,
                            TAMARACK_VERSION, model_format_version));
  }
}

}  // namespace

Model load_model(const std::string& path) {
  if (!hdf5::is_hdf5(path)) {
    if (access(path.c_str(), R_OK) != 0) throw_system_error("read", describe_path(path));
    throw Error(describe_path(path) + " is not a Tamarack model: it is not an HDF5 file");
  }
  const hdf5::InputFile file(path);
  const Object& root = file.root();
  check_version(root);
  Model model;
  model.options = load_options(root.member("options"));
  try {
    model.basis = load_basis(root);
  } catch (const Error& error) {
    // Even a bad formula is the file's fault, not the command's.
    throw Error(root.name() + " holds no usable formula: " + error.what());
  }
  model.keys = load_keys(root.member("keys"), model.options.group);
  model.fits = load_fits(root.member("fits"), model.basis, model.options, model.groups());
  model.rows_without_key = root.attribute("rows_without_key").number<Index>();
  if (model.basis.formula().reads_history()) model.history = load_history(root.member("history"));
  return model;
}

}  // namespace tamarack
