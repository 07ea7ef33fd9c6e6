#include "model/option_schema.hpp"
#include "report/formats.hpp"
#include "report/summary.hpp"

namespace tamarack::internal {
namespace {

Json inferred_periods(const Basis& basis) {
  Json periods = Json::object();
  for (std::size_t input = 0; input < basis.levels_and_periods().size(); ++input) {
    const Input& use = basis.formula().inputs[input];
    if (use.kind == Input::Kind::cycle) periods[use.name()] = basis.levels_and_periods()[input].period;
  }
  return periods;
}

Json describe_options(const FitOptions& options) {
  Json all;
  for (const Option& option : option_schema()) {
    const auto describe = []<class T>(const T& value) {
      if constexpr (std::is_same_v<T, std::monostate>)
        return Json();
      else
        return Json(value);
    };
    if (!option.describes_machine) all[option.name] = std::visit(describe, option.value_in(options));
  }
  return all;
}

/// What belongs to terms goes under their labels.
template <class T>
Json describe_result(const Basis& basis, Per per, std::span<T> values) {
  if (per == Per::group) return values[0];
  if (per != Per::term && per != Per::margin) return std::vector(values.begin(), values.end());
  Json by_term = Json::object();
  for (std::size_t index = 0; const Term& term : basis.formula().terms) {
    const T* first = values.data() + (per == Per::term ? index++ : term.first_margin);
    by_term[term.label] =
        per == Per::term ? Json(*first) : Json(std::vector(first + (term.has_by ? 1 : 0), first + term.margins));
  }
  return by_term;
}

Json describe_group(const Model& model, Index group) {
  const auto& fits = model.fits;
  const Status status = fits.status(group);
  const Solver solver = fits.solver(group);
  Json entry;
  entry["name"] = model.keys.name(model.held.begin + group);
  entry["status"] = status_name(status);
  if (status != Status::ok) entry["reason"] = status_reasons.at(static_cast<std::size_t>(status));
  const auto add = [&]<class View>(const ResultField& field, const View& view) {
    if (field.in_json) entry[field.name] = describe_result(model.basis, field.per, values_of(view, {group, group + 1}));
  };
  for_each_result(add, fits);
  for (const PenaltyBlock& block : model.basis.penalty_blocks()) {
    if (!std::holds_alternative<Spline>(model.basis.formula().margins[block.margin].effect)) continue;
    const bool is_uneven = model.basis.has_quantile_knots(block.margin, row_of(fits.state, group));
    entry["knots"][model.basis.formula().terms[block.term].label].push_back(is_uneven ? "quantile" : "even");
  }
  entry["solver"] = solver_names.at(static_cast<std::size_t>(solver));
  if (solver == Solver::none) entry["solver"] = entry["iterations"] = nullptr;
  return entry;
}

}  // namespace

void write_summary_json(const ModelFile& stored, const Descriptor& file) {
  const Model& model = stored.outline();
  JsonGroups list(file, {{"formula", model.basis.formula().text},
                         {"family", model.basis.formula().family.name()},
                         {"coefficients", model.basis.full().size()},
                         {"periods", inferred_periods(model.basis)},
                         {"options", describe_options(model.options)}});
  stored.for_parts([&](const Model& part) {
    for (Index group = 0; group < part.held.size(); ++group) list.add(describe_group(part, group));
  });
  list.finish();
}

}  // namespace tamarack::internal
