#include "store/accumulator_file.hpp"

#include <set>

#include <fmt/format.h>
#include <tamarack/error.hpp>

#include "passes/gram.hpp"
#include "store/checksums.hpp"
#include "store/stored_parts.hpp"

namespace tamarack::internal {
namespace {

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
  const Accumulator::Sums& sums = accumulator.sums();
  const Index groups = std::ssize(sums.names);
  const auto kept = on_host(space, sums.equations.grams());
  const auto units = on_host(space, sums.equations.units());
  const auto grams = allocate<HostMatrix<double>>("stored_grams", groups, entries_of(basis));
  const auto totals = allocate<HostMatrix<double>>("stored_totals", groups, int{total_count});
  const auto ranges = allocate<HostMatrix<double>>("stored_ranges", groups, 2 * basis.formula().inputs.size());
  std::ranges::copy(sums.ranges, ranges.data());
  for (Index group = 0; group < groups; ++group) {
    for_entries(basis, [&](Index stored, Index own) { grams(group, stored) = kept(group, own); });
    const Accumulator::RowCounts& counts = sums.counts[group];
    const std::array own{static_cast<double>(counts.rows), static_cast<double>(counts.dropped), counts.least_weight,
                         units(group).centre};
    std::ranges::copy(own, row_of(totals, group));
  }
  hdf5::write_file(RootOutput(path, {}, {}), [&](const hdf5::OutputGroup& root) {
    root.set(version_name, format_version);
    root.set("formula", basis.formula().text);
    root.set("rows_without_key", sums.rows_without_key);
    save_options(root.add_group("options"), accumulator.options(), true);
    save_times(root.add_group("times"), sums.units, sums.offsets);
    for (std::size_t key = 0; key < accumulator.options().group.size(); ++key) {
      std::vector<std::string> labels(groups);
      std::ranges::transform(sums.names, labels.begin(), [&](const Accumulator::Name& name) { return name[key]; });
      root.add(fmt::format("labels_{}", key), labels);
    }
    root.add("grams", grams);
    root.add("totals", totals);
    root.add("ranges", ranges);
    seal(root);
  });
}

Accumulator load_accumulator(const ExecutionSpace& space, const std::string& path) {
  const hdf5::InputFile file(stored_path(path, "accumulator"));
  const hdf5::Object& root = file.root();
  const int version = stored_version(root, "accumulator", version_name);
  const FitOptions options = load_options(root.member("options"), version);
  Accumulator accumulator(Formula::parse(root.attribute("formula").text(), options), options);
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

  const int side = gram_side(basis.size());
  const HostMatrix<double> kept("tamarack::grams", groups, Index{side} * side);
  std::vector<Accumulator::RowCounts> counts;
  std::vector<GroupTotals> units(groups);
  for (Index group = 0; group < groups; ++group) {
    for_entries(basis, [&](Index stored, Index own) { kept(group, own) = grams[group * entries_of(basis) + stored]; });
    const double* own = &totals[group * total_count];
    counts.push_back(
        {count_in(stored_totals, own[rows_at]), count_in(stored_totals, own[dropped_at]), own[least_weight_at]});
    units[group].centre = own[centre_at];
  }
  accumulator.add(space,
                  {names,
                   counts,
                   member_of_shape(root, "ranges", {groups, 2 * std::ssize(basis.formula().inputs)}).numbers<double>(),
                   {space, basis.size(), on_device(space, kept), units},
                   root.attribute("rows_without_key").number<Index>(),
                   version < 2 ? UnitsByColumn() : load_units(root.member("times")),
                   version < 2 ? OffsetsByColumn() : load_offsets(root.member("times"))});
  verify_seal(root);
  return accumulator;
}

}  // namespace tamarack::internal
