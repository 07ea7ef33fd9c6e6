#include "model/long_grams.hpp"

namespace tamarack::internal {
namespace {

constexpr auto stage = Milestones::Stage::gram;

struct MoveTargetTask : WithoutScratch {
  double* gram;
  int size;
  GroupTotals before;
  GroupTotals after;

  KOKKOS_FUNCTION void operator()(const Worker& worker, Scratch /*scratch*/, Index /*item*/) const {
    move_target(worker, gram, size, before.scale / after.scale, (before.centre - after.centre) / after.scale);
  }
};

void sum_in_steps(const Training& training, Workers& workers, Index group, Index steps, Index spare,
                  const Matrix<double>& grams) {
  const auto length = static_cast<Index>(grams.extent(1));
  const GroupTotals totals = download(training.space, training.design.totals.data() + group, 1)[0];
  Index done = 0;
  if (Unpacker earlier(training.milestones.recall(stage, group)); !earlier.at_end()) {
    done = earlier.get<Index>();
    // Other ranks round the centre of y differently.
    const auto before = earlier.get<GroupTotals>();
    copy_to_device(training.space, earlier.view_array<double>(length), length, grams.data());
    workers.run("move_target", 1, MoveTargetTask{{}, grams.data(), training.basis.size(), before, totals});
  }
  while (done < Passes::slices) {
    const Span slices{done, std::min(Passes::slices, done + divide_up(Passes::slices, steps))};
    training.passes->gram_slices(workers, group, spare, slices, grams);
    done = slices.end;
    if (!training.milestones.is_due()) continue;
    Packer packer;
    packer.put(done);
    packer.put(totals);
    packer.put_array(on_host(training.space, Array<double>(grams.data(), length)).data(), length);
    training.milestones.keep(stage, group, std::move(packer).finish());
  }
}

}  // namespace

void sum_grams(const Training& training, const HostFits& fits, Workers& workers, const std::vector<Index>& groups,
               const Matrix<double>& grams) {
  const DensePlan plan = training.plan.dense.value_or(DensePlan{});
  const double all_workers = static_cast<double>(workers.count()) * training.passes->ranks();
  const auto steps_of = [&](Index group) {
    return gram_steps(plan, fits.rows(group), training.basis.size(), all_workers, training.milestones.interval());
  };
  const auto is_long = [&](Index group) { return steps_of(group) > 1 || training.milestones.has(stage, group); };
  // The rows of later groups serve as spare ones until their turn.
  for (auto first = groups.begin(); first != groups.end();) {
    const Index member = first - groups.begin();
    const Matrix<double> rest(row_of(grams, member), grams.extent(0) - member, grams.extent(1));
    if (const auto last = std::find_if(first, groups.end(), is_long); last != first) {
      training.passes->grams(workers, {std::exchange(first, last), last}, plan.spare_segments, rest);
    } else {
      sum_in_steps(training, workers, *first, steps_of(*first), plan.spare_segments, rest);
      ++first;
    }
  }
}

}  // namespace tamarack::internal
