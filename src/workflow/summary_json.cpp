#include "workflow/formats.hpp"
#include "workflow/summary.hpp"

namespace tamarack::internal {
namespace {

Json inferred_periods(const Basis& basis) {
  Json periods = Json::object();
  for (std::size_t input = 0; input < basis.facts().size(); ++input) {
    const Input& use = basis.formula().inputs[input];
    if (use.kind == Input::Kind::cycle) periods[use.name()] = basis.facts()[input].period;
  }
  return periods;
}

Json describe_group(const Model& model, Index group) {
  const auto& fits = model.fits;
  const Status status = fits.status(group);
  const Solver solver = fits.solver(group);
  Json entry;
  entry["name"] = model.keys.name(model.held.begin + group);
  entry["status"] = status_name(status);
  if (status != Status::ok) entry["reason"] = status_reasons.at(static_cast<std::size_t>(status));
  entry["rows"] = fits.rows(group);
  entry["dropped"] = fits.dropped(group);
  entry["solver"] = solver == Solver::none ? Json() : Json(solver_names.at(static_cast<std::size_t>(solver)));
  entry["iterations"] = solver == Solver::none ? Json() : Json(fits.iterations(group));
  entry["residual"] = fits.residual(group);
  Json ap = Json::object();
  Json term_edf = Json::object();
  const double* next_edf = row_of(fits.term_edf, group);
  for (const Term& term : model.basis.formula().terms) {
    const double* first = row_of(fits.ap, group) + term.first_margin;
    ap[term.label] = std::vector(first, first + term.margins);
    term_edf[term.label] = *next_edf++;
  }
  entry["ap"] = std::move(ap);
  entry["term_edf"] = std::move(term_edf);
  entry["edf"] = fits.edf(group);
  entry["gcv"] = fits.gcv(group);
  entry["sigma"] = fits.sigma(group);
  return entry;
}

}  // namespace

void write_summary_json(const ModelFile& stored, const Descriptor& file) {
  const Model& model = stored.outline();
  JsonGroups list(file, {{"formula", model.basis.formula().text},
                         {"coefficients", model.basis.size()},
                         {"periods", inferred_periods(model.basis)}});
  stored.for_parts([&](const Model& part) {
    for (Index group = 0; group < part.held.size(); ++group) list.add(describe_group(part, group));
  });
  list.finish();
}

}  // namespace tamarack::internal
