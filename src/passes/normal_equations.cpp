#include "passes/normal_equations.hpp"

#include "core/vectors.hpp"

namespace tamarack::internal {
namespace {

/// y's entries of a Gram matrix, with y in other units. The first row of the matrix is the intercept's.
struct RecentredTarget {
  const double* gram;
  const double* row;
  int size;
  double factor;
  double shift;

  KOKKOS_FUNCTION RecentredTarget(const double* matrix, int coefficients, const GroupTotals& from,
                                  const GroupTotals& to)
      : gram(matrix),
        row(matrix + Index{coefficients} * gram_side(coefficients)),
        size(coefficients),
        factor(from.scale / to.scale),
        shift((from.centre - to.centre) / to.scale) {}

  [[nodiscard]] KOKKOS_FUNCTION double product(int i) const { return factor * row[i] + shift * gram[i]; }
  [[nodiscard]] KOKKOS_FUNCTION double squares() const {
    return factor * factor * row[size] + shift * (2 * factor * row[0] + shift * gram[0]);
  }
};

struct GramMove {
  Index from;
  Index to;
  bool replaces;
};

/// A sum is centred between its parts by their weights, so that no offset of y costs digits.
struct AddGramsTask : WithoutScratch {
  Matrix<double> grams;
  Array<GroupTotals> units;
  Matrix<double> more_grams;
  Array<GroupTotals> more_units;
  Array<GramMove> moves;
  int size;
  bool keeps_units;

  KOKKOS_FUNCTION void operator()(const Worker& worker, Scratch /*scratch*/, Index item) const {
    const GramMove move = moves(item);
    double* own = row_of(grams, move.to);
    const double* more = row_of(more_grams, move.from);
    const bool adds = !move.replaces && own[0] != 0;
    if (adds && more[0] == 0) return;
    const GroupTotals ours = units(move.to);
    const GroupTotals theirs = more_units(move.from);
    GroupTotals joint = keeps_units ? ours : theirs;
    if (adds) joint.centre = ours.centre + (theirs.centre - ours.centre) * (more[0] / (own[0] + more[0]));
    const RecentredTarget kept(own, size, ours, joint);
    const RecentredTarget added(more, size, theirs, joint);
    const double squares = added.squares() + (adds ? kept.squares() : 0);
    const Index side = gram_side(size);
    const int y = size;
    worker.lanes(y, [=](int i) { own[y * side + i] = added.product(i) + (adds ? kept.product(i) : 0); });
    worker.grid(y, gram_side(y),
                [=](int i, int j) { own[i * side + j] = more[i * side + j] + (adds ? own[i * side + j] : 0); });
    worker.each(y + 1, [=](int i) { own[i * side + y] = i < y ? own[y * side + i] : squares; });
    worker.once([&] { units(move.to) = joint; });
  }
};

void move_grams(Workers& workers, const NormalEquations& from, const NormalEquations& to,
                const std::vector<GramMove>& list, int size, bool keeps_units) {
  const Array<GramMove> moves = upload(workers.space(), "gram_moves", list);
  workers.run("add_grams", std::ssize(list),
              AddGramsTask{{}, to.grams(), to.units(), from.grams(), from.units(), moves, size, keeps_units});
}

}  // namespace

NormalEquations::NormalEquations(const ExecutionSpace& space, int coefficients, Matrix<double> grams,
                                 const std::vector<GroupTotals>& units)
    : coefficients_(coefficients),
      has_(units.size(), true),
      grams_(std::move(grams)),
      units_(upload(space, "gram_units", units)) {}

void NormalEquations::grow(const ExecutionSpace& space, Index groups) {
  if (groups > static_cast<Index>(grams_.extent(0))) {
    const Index room = std::max(groups, size() + size() / 2);
    require_memory("accumulating " + std::to_string(groups) + " groups",
                   8.0 * static_cast<double>(room + size()) * static_cast<double>(entries()),
                   std::min(usable_memory(), device_memory()));
    const auto grams = std::exchange(grams_, allocate<Matrix<double>>("grams", room, entries()));
    const auto units = std::exchange(units_, allocate<Array<GroupTotals>>("gram_units", room));
    copy_values<MemorySpace, MemorySpace>(space, grams.data(), size() * entries(), grams_.data());
    copy_values<MemorySpace, MemorySpace>(space, units.data(), size(), units_.data());
  }
  fill(space, Array<double>(row_of(grams_, size()), (groups - size()) * entries()), 0.0);
  fill(space, Array<GroupTotals>(units_.data() + size(), groups - size()), GroupTotals{});
  has_.resize(groups);
}

void NormalEquations::add(Workers& workers, const NormalEquations& other, const std::vector<Index>& places) {
  std::vector<GramMove> moves;
  for (const Index place : places) {
    moves.push_back({std::ssize(moves), place, !has_[place]});
    has_[place] = true;
  }
  move_grams(workers, other, *this, moves, coefficients_, false);
}

void NormalEquations::add_rows(Workers& workers, Blocks& blocks, const Basis& basis, const GroupStatistics& statistics,
                               const std::vector<Index>& groups, const std::vector<Index>& places, Index batch,
                               Index spare) {
  const ExecutionSpace& space = workers.space();
  const Design design = Design::of(space, basis, statistics.ranges, {}, statistics.totals);
  Passes passes(space, blocks, basis, design, [](Index /*rows*/) {});
  const auto grams = allocate<Matrix<double>>("added_grams", batch + spare, entries());
  for (const Span& part : cut_evenly({0, std::ssize(groups)}, batch)) {
    const std::vector own(groups.begin() + part.begin, groups.begin() + part.end);
    passes.grams(workers, own, spare, grams);
    add(workers, {space, coefficients_, grams, totals_of(statistics.totals, own)},
        {places.begin() + part.begin, places.begin() + part.end});
  }
}

void NormalEquations::copy_to(Workers& workers, const std::vector<Index>& groups, const NormalEquations& batch) const {
  std::vector<GramMove> moves(groups.size());
  for (Index member = 0; member < std::ssize(groups); ++member) moves[member] = {groups[member], member, true};
  move_grams(workers, *this, batch, moves, coefficients_, true);
}

std::vector<double> NormalEquations::weight_sums(Workers& workers) const {
  double* sums = workers.results(size());
  const Matrix<double> all = grams_;
  for_entries(workers, "weight_sums", size(), KOKKOS_LAMBDA(Index group) { sums[group] = all(group, 0); });
  return download(workers.space(), sums, size());
}

void NormalEquations::pack_into(const ExecutionSpace& space, Packer& packer) const {
  packer.put(download(space, units_.data(), size()));
  packer.put_array(on_host(space, Array<double>(grams_.data(), size() * entries())).data(), size() * entries());
}

NormalEquations NormalEquations::unpack(const ExecutionSpace& space, int coefficients, Unpacker& unpacker) {
  const auto units = unpacker.get<std::vector<GroupTotals>>();
  const auto grams = allocate<Matrix<double>>("grams", units.size(), NormalEquations(coefficients).entries());
  const auto count = static_cast<Index>(grams.size());
  copy_to_device(space, unpacker.view_array<double>(count), count, grams.data());
  return {space, coefficients, grams, units};
}

}  // namespace tamarack::internal
