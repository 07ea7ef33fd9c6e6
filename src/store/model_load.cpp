#include <algorithm>
#include <cmath>
#include <span>

#include <fmt/format.h>
#include <tamarack/error.hpp>

#include "core/text.hpp"
#include "io/hdf5/column.hpp"
#include "model/all_levels.hpp"
#include "series/history.hpp"
#include "shard/dataset.hpp"
#include "store/checksums.hpp"
#include "store/model_file.hpp"
#include "store/stored_grid.hpp"
#include "store/stored_parts.hpp"

namespace tamarack::internal {
namespace {

using hdf5::Object;

bool all_finite(std::span<const double> numbers) {
  return std::ranges::all_of(numbers, [](double number) { return std::isfinite(number); });
}

Labels load_labels(const Object& dataset) {
  Labels labels = stored_labels(dataset);
  require(all_finite(labels.numbers) && sorted_distinct(labels).size() == labels.size(), dataset,
          "has a label twice, or one not finite");
  return labels;
}

Basis load_basis(const Object& root, const FitOptions& options, Index version) {
  Formula formula = Formula::parse(root.attribute("formula").text(), options);
  const Object inputs = root.member("inputs");
  const auto per_input = [&](const char* name, Index each, Index since) {
    const Index count = each * std::ssize(formula.inputs);
    return version < since ? std::vector(count, missing) : member_of_shape(inputs, name, {count}).numbers<double>();
  };
  const std::vector<double> periods = per_input("periods", 1, 1);
  const std::vector<double> ends = per_input("period_ends", 2, 2);
  const std::vector<double> crowded = per_input("crowded", 1, 2);
  const std::vector<double> own_levels =
      inputs.has_member("own_levels") ? per_input("own_levels", 1, 1) : std::vector<double>(periods.size());
  std::vector<LevelsAndPeriod> levels_and_periods(periods.size());
  for (std::size_t input = 0; input < levels_and_periods.size(); ++input) {
    levels_and_periods[input] = {{}, periods[input], ends[2 * input], ends[2 * input + 1], crowded[input] > 0};
    levels_and_periods[input].own_levels = levels_and_periods[input].listed_levels =
        static_cast<int>(clamped<double>(own_levels[input], -1, Category::no_level));
    if (formula.inputs[input].has_levels())
      levels_and_periods[input].levels = load_labels(inputs.member(fmt::format("levels_{}", input)));
  }
  return {std::move(formula), std::move(levels_and_periods)};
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

AdaptiveStates load_states(const Object& stored, const Model& model) {
  const int inputs = 1 + static_cast<int>(model.basis.formula().terms.size());
  const std::vector<Index>& shape = stored.shape();
  const Index fixed = AdaptiveStates::width_for(inputs, 0);
  const Index each = AdaptiveStates::width_for(inputs, 1) - fixed;
  require(shape.size() == 2 && shape[0] == model.groups() && shape[1] > fixed && (shape[1] - fixed) % each == 0, stored,
          "does not have the shape of the formula's states");
  const AdaptiveStates states = AdaptiveStates::blank(model.held.size(), inputs, (shape[1] - fixed) / each);
  if (states.groups() > 0) stored.read(hdf5::native_type<double>(), states.values.data(), model.held);
  require(states.is_sound(), stored, "has more rows waiting than it has room for");
  return states;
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
    const Column column = is_text ? read_column(file, stored, rows) : Column(stored.numbers<double>(rows));
    // Format 1 has an empty text for a missing one.
    history.add(name, stored.has_attribute("_FillValue") ? column : without_blanks(column));
  }
  return history;
}

}  // namespace

ModelFile::ModelFile(const std::string& path)
    : file_(stored_path(path, "model")), version_(stored_version(file_.root(), "model", "format_version")) {
  const Object& root = file_.root();
  outline_.options = load_options(root.member("options"), version_);
  outline_.date_format = root.member("options").attribute("date_format").text();
  outline_.time_parts = root.member("options").text_attribute("time_parts");
  outline_.units = load_units(root.member("times"));
  outline_.offsets = load_offsets(root.member("times"));
  try {
    outline_.basis = load_basis(root, outline_.options, version_);
    check_options(outline_.basis.formula(), outline_.options);
  } catch (const Error& error) {
    // Even a bad formula is the file's fault, not the command's.
    throw Error(root.name() + " holds no usable formula: " + error.what());
  }
  outline_.keys = load_keys(root.member("keys"), outline_.options.group);
  outline_.rows_without_key = root.attribute("rows_without_key").number<Index>();
  const Object fits = root.member("fits");
  for_each_result([&](const ResultField& field) {
    std::vector shape{outline_.groups()};
    if (field.per != Per::group) shape.push_back(field.width(outline_.basis, outline_.options));
    if (field.since <= version_) member_of_shape(fits, stored_name(field, outline_.basis), shape);
  });
  verify_seal(root, {"adaptation", "checksums", "fits", "history"});
  if (root.has_member("grid"))
    outline_.grid = std::make_shared<const ModelGrid>(load_grid(file_, root.member("grid"), outline_.keys));
}

void ModelFile::verify(const Model& model, bool with_history) const {
  const Object& root = file_.root();
  if (!is_sealed(root)) return;
  const auto stored =
      member_of_shape(root, "checksums", {model.groups(), group_parts}).numbers<std::uint64_t>(model.held);
  const auto found = group_checksums(model, model.history, model.adaptive.values, version_);
  const std::array<bool, group_parts> is_loaded{true, model.options.covariance, with_history};
  for (Index at = 0; at < std::ssize(stored); ++at) {
    if (stored[at] == found.data()[at] || !is_loaded.at(at % group_parts)) continue;
    const char* last_part = model.options.adapt ? "adaptation" : "history";
    const bool has_both =
        at % group_parts == history_part && model.options.adapt && model.basis.formula().reads_history();
    require(false, root.member(at % group_parts == history_part ? last_part : "fits"),
            std::string(has_both ? "or the history " : "") + "does not match its checksum for group " +
                in_quotes(model.keys.name(model.held.begin + at / group_parts)));
  }
}

HostFits ModelFile::load_fits(const Model& model) const {
  const Object group = file_.root().member("fits");
  const Span all{0, model.held.size()};
  require_memory("holding " + counted(all.size(), "group") + " of the model",
                 static_cast<double>(all.size()) * bytes_per_group(model.basis, model.options), usable_memory());
  HostFits fits = allocate_fits(model.basis, model.options, all.size());
  const auto load = [&]<class View>(const ResultField& field, const View& view) {
    if (field.since > version_) return fill_result(values_of(view, all), field.in_older_files);
    if (view.size() > 0)
      group.member(stored_name(field, model.basis))
          .read(hdf5::native_type<typename View::value_type>(), view.data(), model.held);
  };
  for_each_result(load, fits);
  require_known(group, "status", fits.status, status_reasons.size());
  require_known(group, "solver", fits.solver, solver_names.size());
  // Splines find their cell from these.
  for (Index fit = 0; fit < all.size(); ++fit) {
    if (fits.status(fit) == Status::ok)
      require(all_finite(values_of(fits.ranges, {fit, fit + 1})), group, "has a range that is not finite");
  }
  return fits;
}

Model ModelFile::load(Span groups, bool with_covariance) const {
  Model model = outline_;
  model.held = groups;
  model.options.covariance = model.options.covariance && with_covariance;
  model.fits = load_fits(model);
  if (model.basis.formula().reads_history()) model.history = load_history(file_, model);
  if (model.options.adapt) model.adaptive = load_states(file_.root().member("adaptation"), model);
  verify(model, model.basis.formula().needs_order());
  return model;
}

Index ModelFile::find_group(const std::string& asked, std::vector<std::string>& notes) const {
  const std::string name = outline_.grid != nullptr ? outline_.grid->nearest_cell(outline_.keys, asked) : asked;
  if (name != asked) notes.push_back("the nearest cell to " + in_quotes(asked) + " is " + in_quotes(name));
  constexpr Index most_compared = 10'000;
  std::vector<std::string> others;
  for (Index group = 0; group < outline_.groups(); ++group) {
    std::string own = outline_.keys.name(group);
    if (own == name) return group;
    if (group < most_compared) others.push_back(std::move(own));
  }
  throw Error("the model has no group " + in_quotes(name) + suggest(name, others));
}

void ModelFile::load_part(Model& part, Span groups, bool with_covariance) const {
  part.held = groups;
  part.options.covariance = outline_.options.covariance && with_covariance;
  part.fits = {};  // before the next take their room
  part.fits = load_fits(part);
  verify(part, false);
}

void ModelFile::for_parts(const std::function<void(const Model&)>& visit) const {
  constexpr Index values_per_part = 1 << 20;
  Model model = outline_;
  for (const Span& groups :
       cut_evenly({0, model.groups()}, 1 + values_per_part / (model.basis.size() + model.basis.state_size() + 20))) {
    load_part(model, groups, false);
    visit(model);
  }
}

}  // namespace tamarack::internal
