#include "model/gram_sums.hpp"

#include <cmath>

#include "design/gram.hpp"

namespace tamarack::internal {
namespace {

/// Moves both sums to their joint mean of y before adding them, so that no offset of y costs digits.
struct AddTask : WithoutScratch {
  Matrix<double> grams;
  Array<GroupTotals> units;
  Matrix<double> more_grams;
  Array<GroupTotals> more_units;
  Array<Index> places;
  int size;

  KOKKOS_FUNCTION void operator()(const Worker& worker, Scratch /*scratch*/, Index item) const {
    const Index side = gram_side(size);
    const Index y = size * side;
    double* own = row_of(grams, places(item));
    const double* more = row_of(more_grams, item);
    if (more[0] == 0) return;
    const GroupTotals theirs = more_units(item);
    const GroupTotals ours = own[0] == 0 ? theirs : units(places(item));
    const double centre = ours.centre + (theirs.centre - ours.centre) * (more[0] / (own[0] + more[0]));
    const MovedTarget added{more, size, theirs.scale, theirs.centre - centre};
    move_target(worker, own, size, 1, ours.centre - centre);
    worker.lanes(size, [=](int i) { own[y + i] += added.product(i); });
    worker.grid(size, size, [=](int i, int j) { own[i * side + j] += more[i * side + j]; });
    worker.each(size, [=, size = size](int i) { own[i * side + size] = own[y + i]; });
    worker.once([&] {
      own[y + size] += added.squares();
      units(places(item)) = {0, 1, centre, 1};
    });
  }
};

template <class T>
Array<T> first_values(T* values, Index count) {
  return Array<T>(values, count);
}

}  // namespace

GramSums::GramSums(const Basis& basis, Index groups)
    : counts(groups),
      ranges(2 * basis.formula().inputs.size() * groups, missing),
      grams(allocate<Matrix<double>>("gram_sums", groups, Index{gram_side(basis.size())} * gram_side(basis.size()))),
      units(allocate<Array<GroupTotals>>("gram_units", groups)),
      coefficients_(basis.size()),
      range_count_(2 * std::ssize(basis.formula().inputs)) {}

void GramSums::grow(const ExecutionSpace& space, Index groups) {
  const auto width = static_cast<Index>(grams.extent(1));
  if (groups > static_cast<Index>(grams.extent(0))) {
    const Index room = std::max(groups, size() + size() / 2);
    require_memory("accumulating " + std::to_string(groups) + " groups",
                   8.0 * static_cast<double>(room + size()) * static_cast<double>(width),
                   std::min(usable_memory(), device_memory()));
    const auto more_grams = allocate<Matrix<double>>("gram_sums", room, width);
    const auto more_units = allocate<Array<GroupTotals>>("gram_units", room);
    Kokkos::deep_copy(space, first_values(more_grams.data(), size() * width),
                      first_values(grams.data(), size() * width));
    Kokkos::deep_copy(space, first_values(more_units.data(), size()), first_values(units.data(), size()));
    space.fence();
    grams = more_grams;
    units = more_units;
  }
  fill(space, first_values(row_of(grams, size()), (groups - size()) * width), 0.0);
  fill(space, first_values(units.data() + size(), groups - size()), GroupTotals{});
  counts.resize(groups);
  ranges.resize(groups * range_count_, missing);
}

void GramSums::add(Workers& workers, const GramSums& other, const std::vector<Index>& places) {
  workers.run(
      "add_grams", std::ssize(places),
      AddTask{{}, grams, units, other.grams, other.units, upload(workers.space(), "places", places), coefficients_});
  for (Index group = 0; group < std::ssize(places); ++group) {
    RowCounts& own = counts[places[group]];
    const RowCounts& more = other.counts[group];
    own = {own.rows + more.rows, own.dropped + more.dropped, std::min(own.least_weight, more.least_weight)};
    for (Index i = 0; i < range_count_; ++i) {
      double& end = ranges[places[group] * range_count_ + i];
      const double theirs = other.ranges[group * range_count_ + i];
      end = i % 2 == 0 ? std::fmin(end, theirs) : std::fmax(end, theirs);
    }
  }
}

void GramSums::pack_into(const ExecutionSpace& space, Packer& packer) const {
  packer.put(counts);
  packer.put(ranges);
  packer.put_array(on_host(space, grams).data(), size() * static_cast<Index>(grams.extent(1)));
  packer.put_array(on_host(space, units).data(), size());
}

void GramSums::unpack_from(const ExecutionSpace& space, Unpacker& unpacker) {
  counts = unpacker.get<std::vector<RowCounts>>();
  ranges = unpacker.get<std::vector<double>>();
  const auto width = static_cast<Index>(grams.extent(1));
  grams = allocate<Matrix<double>>("gram_sums", size(), width);
  Kokkos::deep_copy(space, grams, HostMatrix<const double>(unpacker.view_array<double>(size() * width), size(), width));
  units = upload(space, "gram_units", unpacker.view_array<GroupTotals>(size()), size());
}

}  // namespace tamarack::internal
