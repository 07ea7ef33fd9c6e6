#include "workflow/accumulator_file.hpp"

#include <set>

#include <fmt/format.h>
#include <tamarack/error.hpp>

#include "design/gram.hpp"
#include "workflow/stored_parts.hpp"

namespace tamarack::internal {
namespace {

constexpr std::int32_t format_version = 1;
constexpr const char* version_name = "accumulator_version";

/// The columns of the dataset `totals`.
enum Total : std::uint8_t { rows_at, dropped_at, least_weight_at, centre_at, total_count };

/// Calls `visit(stored, kept)` with the places of each entry in a file's Gram matrix and in memory's, which is padded.
template <class Visitor>
void for_entries(const Basis& basis, const Visitor& visit) {
  const Index size = basis.size() + 1;
  for (Index i = 0; i < size; ++i) {
    for (Index j = 0; j < size; ++j) visit(i * size + j, i * gram_side(basis.size()) + j);
  }
}

Index entries_of(const Basis& basis) { return Index{basis.size() + 1} * (basis.size() + 1); }

Index count_in(const hdf5::Object& totals, double value) {
  require(value >= 0 && value < exact_integers, totals, "has a count that cannot be");
  return static_cast<Index>(value);
}

}  // namespace

void save_accumulator(const ExecutionSpace& space, const Accumulator& accumulator, const std::string& path) {
  const Basis& basis = accumulator.basis();
  const GramSums& sums = accumulator.sums();
  const auto kept = on_host(space, sums.grams);
  const auto units = on_host(space, sums.units);
  const auto grams = allocate<HostMatrix<double>>("stored_grams", sums.size(), entries_of(basis));
  const auto totals = allocate<HostMatrix<double>>("stored_totals", sums.size(), int{total_count});
  const auto ranges = allocate<HostMatrix<double>>("stored_ranges", sums.size(), 2 * basis.formula().inputs.size());
  std::ranges::copy(sums.ranges, ranges.data());
  for (Index group = 0; group < sums.size(); ++group) {
    for_entries(basis, [&](Index stored, Index own) { grams(group, stored) = kept(group, own); });
    const RowCounts& counts = sums.counts[group];
    const std::array own{static_cast<double>(counts.rows), static_cast<double>(counts.dropped), counts.least_weight,
                         units(group).centre};
    std::ranges::copy(own, row_of(totals, group));
  }
  hdf5::write_file(RootOutput(path, {}, {}), [&](const hdf5::OutputGroup& root) {
    root.set(version_name, format_version);
    root.set("formula", basis.formula().text);
    root.set("rows_without_key", accumulator.rows_without_key());
    save_options(root.add_group("options"), accumulator.options());
    const std::vector<Accumulator::Name> names = accumulator.names();
    for (std::size_t key = 0; key < accumulator.options().group.size(); ++key) {
      std::vector<std::string> labels(names.size());
      std::ranges::transform(names, labels.begin(), [&](const Accumulator::Name& name) { return name[key]; });
      root.add(fmt::format("labels_{}", key), labels);
    }
    root.add("grams", grams);
    root.add("totals", totals);
    root.add("ranges", ranges);
  });
}

Accumulator load_accumulator(const ExecutionSpace& space, const std::string& path) {
  const hdf5::InputFile file(stored_path(path, "accumulator"));
  const hdf5::Object& root = file.root();
  check_version(root, "accumulator", version_name, format_version);
  Accumulator accumulator(Formula::parse(root.attribute("formula").text()), load_options(root.member("options")));
  const Basis& basis = accumulator.basis();
  const hdf5::Object stored_totals = root.member("totals");
  const Index groups = stored_totals.count(sizeof(double)) / total_count;
  const auto totals = member_of_shape(root, "totals", {groups, total_count}).numbers<double>();
  const auto grams = member_of_shape(root, "grams", {groups, entries_of(basis)}).numbers<double>();
  std::vector<Accumulator::Name> names(groups);
  for (std::size_t key = 0; key < accumulator.options().group.size(); ++key) {
    const std::vector<std::string> labels = member_of_shape(root, fmt::format("labels_{}", key), {groups}).texts();
    for (Index group = 0; group < groups; ++group) names[group].push_back(labels[group]);
  }
  require(std::set(names.begin(), names.end()).size() == names.size(), root, "must list each group once");

  GramSums sums(basis, 0);
  sums.grow(space, groups);
  sums.ranges = member_of_shape(root, "ranges", {groups, 2 * std::ssize(basis.formula().inputs)}).numbers<double>();
  const auto kept = on_host(space, sums.grams);
  const auto units = on_host(space, sums.units);
  for (Index group = 0; group < groups; ++group) {
    for_entries(basis, [&](Index stored, Index own) { kept(group, own) = grams[group * entries_of(basis) + stored]; });
    const double* own = &totals[group * total_count];
    sums.counts[group] = {count_in(stored_totals, own[rows_at]), count_in(stored_totals, own[dropped_at]),
                          own[least_weight_at]};
    units(group).centre = own[centre_at];
  }
  sums.grams = on_device(space, kept);
  sums.units = on_device(space, units);
  accumulator.add(space, names, sums, root.attribute("rows_without_key").number<Index>());
  return accumulator;
}

}  // namespace tamarack::internal
