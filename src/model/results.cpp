#include "model/results.hpp"

#include "adapt/states.hpp"

namespace tamarack::internal {

HostFits allocate_fits(const Basis& basis, const FitOptions& options, Index groups) {
  HostFits fits;
  const auto make = [&]<class View>(const ResultField& field, View& view) {
    if constexpr (View::rank == 1) {
      view = allocate<View>(field.name, groups);
    } else {
      view = allocate<View>(field.name, groups, field.width(basis, options));
    }
  };
  for_each_result(make, fits);
  return fits;
}

double bytes_per_group(const Basis& basis, const FitOptions& options) {
  Index values = 30 + 4 * std::ssize(basis.formula().inputs);
  for_each_result([&](const ResultField& field) { values += field.width(basis, options); });
  // A job works on a copy of the state.
  if (options.adapt) values += 2 * AdaptiveStates::width_for(1 + static_cast<int>(basis.formula().terms.size()), 1);
  return 8 * static_cast<double>(values);
}

}  // namespace tamarack::internal

std::vector<tamarack::Description> tamarack::describe_results() {
  std::vector<Description> all;
  internal::for_each_result([&](const internal::ResultField& field) { all.push_back({field.name, "", field.help}); });
  return all;
}
