#include "tune/batch_descent.hpp"

#include "tune/host_descent.hpp"

namespace tamarack::internal {
namespace {

/// Starts or advances each listed member's Descent, or neither, and sets its `ap` to the next point.
struct DescentTask : WithoutScratch {
  enum class Move : std::uint8_t { start, advance, stay };
  Systems systems;
  Tuning tuning;
  Array<Index> members;
  Move move;

  KOKKOS_FUNCTION void operator()(const Worker& worker, Scratch /*scratch*/, Index item) const {
    const Index member = members(item);
    worker.once([&] {
      const Descent descent(tuning.size(), row_of(tuning.brackets, member), row_of(tuning.descents, member),
                            tuning.states(member));
      if (move == Move::start) {
        descent.start(true);
        if (!(systems[member].target_squares() > 0)) descent.finish();
      } else if (move == Move::advance) {
        descent.advance(Score(tuning.size(), row_of(tuning.scores, member)));
      }
      for (int j = 0; j < tuning.size(); ++j)
        systems.ap(systems.groups(member), tuning.knobs(j).margin) = descent.ap(j);
    });
  }
};

HostDescent fetch_descent(const ExecutionSpace& space, const Tuning& tuning, Index member) {
  HostDescent descent(download(space, row_of(tuning.brackets, member), tuning.size()));
  descent.numbers = download(space, row_of(tuning.descents, member), std::ssize(descent.numbers));
  descent.state = download(space, tuning.states.data() + member, 1)[0];
  return descent;
}

void place_descent(const ExecutionSpace& space, const Tuning& tuning, Index member, const HostDescent& descent) {
  copy_to_device(space, descent.brackets.data(), tuning.size(), row_of(tuning.brackets, member));
  copy_to_device(space, descent.numbers.data(), std::ssize(descent.numbers), row_of(tuning.descents, member));
  copy_to_device(space, &descent.state, 1, tuning.states.data() + member);
}

}  // namespace

void tune_systems(Workers& workers, const Systems& systems, const Tuning& tuning, const std::vector<Index>& groups,
                  Milestones& milestones) {
  using Move = DescentTask::Move;
  constexpr auto stage = Milestones::Stage::exact_tuning;
  // Smaller systems come in large batches that end soon.
  const bool takes_long = systems.layout.size >= 256;
  const ExecutionSpace& space = workers.space();
  std::vector<Index> pending = list_of({0, std::ssize(groups)});
  const auto descend = [&](Move move) {
    const Array<Index> members = upload(space, "tuned_members", pending);
    if (move == Move::advance) find_scores(workers, systems, tuning, members);
    workers.run("descend", std::ssize(pending), DescentTask{{}, systems, tuning, members, move});
    const auto states = on_host(space, tuning.states);
    std::erase_if(pending, [&](Index member) { return states(member).finished; });
  };
  find_brackets(workers, systems, tuning);
  descend(Move::start);
  if (takes_long) {
    for (const Index member : pending) {
      if (Unpacker earlier(milestones.recall(stage, groups[member])); !earlier.at_end())
        place_descent(space, tuning, member, HostDescent(earlier));
    }
    descend(Move::stay);
  }
  while (!pending.empty()) {
    descend(Move::advance);
    if (!takes_long) continue;
    for (Index member = milestones.is_due() ? std::ssize(groups) : 0; member-- > 0;) {
      milestones.keep(stage, groups[member], fetch_descent(space, tuning, member).packed());
    }
    milestones.check();
  }
}

}  // namespace tamarack::internal
