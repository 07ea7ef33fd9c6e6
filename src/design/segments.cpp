#include "design/segments.hpp"

#include "core/device_loops.hpp"

namespace tamarack::internal {
namespace {

#ifdef TAMARACK_TEAM_WORKERS
/// The threads of a group's first extra segment add all its extras, an entry each.
struct AddExtras {
  Array<Segment> extras;
  Matrix<double> results;

  KOKKOS_INLINE_FUNCTION void operator()(Index entry) const {
    const std::size_t first = entry / results.extent(1);
    const std::size_t j = entry % results.extent(1);
    const Index member = extras(first).member;
    if (first > 0 && extras(first - 1).member == member) return;
    double total = results(member, j);
    for (std::size_t i = first; i < extras.size() && extras(i).member == member; ++i)
      total += results(extras(i).output, j);
    results(member, j) = total;
  }
};
#else
struct AddExtras : WithoutScratch {
  static constexpr Index block = 4096;
  Array<Segment> extras;
  Matrix<double> results;

  KOKKOS_FUNCTION void operator()(const Worker& worker, Scratch /*scratch*/, Index item) const {
    const Index first = item * block;
    const int count = static_cast<int>(lesser<Index>(block, results.extent(1) - first));
    for (std::size_t i = 0; i < extras.size(); ++i) {
      double* sum = row_of(results, extras(i).member) + first;
      const double* part = row_of(results, extras(i).output) + first;
      worker.lanes(count, [=](int j) { sum[j] += part[j]; });
    }
  }
};
#endif

std::vector<Segment> whole_groups(const std::vector<Index>& members, const Block& block, bool adds) {
  std::vector<Segment> uncut(members.size());
  for (Index member = 0; member < std::ssize(members); ++member)
    uncut[member] = {members[member], member, member, block.positions_of(members[member]), adds};
  return uncut;
}

}  // namespace

Segments::Segments(const ExecutionSpace& space, const std::vector<Index>& members, const Block& block, Index spare,
                   bool after_other_blocks)
    : Segments(space, whole_groups(members, block, after_other_blocks), spare) {}

Segments::Segments(const ExecutionSpace& space, std::vector<Segment> uncut, Index spare)
    : uncut_(std::move(uncut)), spare_(spare) {
  // A GPU has thousands of teams to keep busy.
  constexpr Index shortest = runs_on_cpu ? 2048 : 512;
  for (const Segment& whole : uncut_) rows_ += whole.positions.size();
  const Index longest = std::max(shortest, divide_up(rows_, std::max<Index>(1, spare)));
  all_.reserve(uncut_.size());
  for (const Segment& whole : uncut_) {
    const Index parts = std::max<Index>(whole.adds ? 0 : 1, divide_up(whole.positions.size(), longest));
    for (Index part = 0; part < parts; ++part) {
      all_.push_back({whole.group, whole.member, part == 0 ? whole.member : std::ssize(uncut_) + std::ssize(extras_),
                      whole.positions.part(part, parts), whole.adds && part == 0});
      if (part > 0) extras_.push_back(all_.back());
    }
  }
  on_device_ = upload(space, "segments", all_);
}

Segments Segments::without(const ExecutionSpace& space, const std::vector<bool>& left_out) const {
  std::vector<Segment> kept = uncut_;
  for (Segment& whole : kept) {
    // Adding no rows takes no segment.
    if (left_out[whole.member]) whole = {whole.group, whole.member, whole.output, {}, true};
  }
  return {space, std::move(kept), spare_};
}

void Segments::add_extras(Workers& workers, const Matrix<double>& results) const {
  if (extras_.empty()) return;
  const Array<Segment> extras = upload(workers.space(), "extra_segments", extras_);
  const auto width = static_cast<Index>(results.extent(1));
#ifdef TAMARACK_TEAM_WORKERS
  for_threads("add_segments", workers.space(), std::ssize(extras_) * width, AddExtras{extras, results});
#else
  workers.run("add_segments", divide_up(width, AddExtras::block), AddExtras{{}, extras, results});
#endif
}

}  // namespace tamarack::internal
