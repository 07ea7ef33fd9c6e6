#include "smoothing/minimise.hpp"

namespace tamarack::internal {
namespace {

/// Starts or advances each listed member's Descent, or neither, and sets its `ap` to the next point.
struct DescentTask : WithoutScratch {
  enum class Move : std::uint8_t { start, advance, stay };

  Descents descents;
  Array<Index> members;
  Move move;
  Course course;

  KOKKOS_FUNCTION void operator()(const Worker& worker, Scratch /*scratch*/, Index item) const {
    const Index member = members(item);
    const int size = descents.parameters();
    worker.once([&] {
      const Descent descent(size, row_of(descents.brackets, member), row_of(descents.numbers, member),
                            descents.states(member));
      for (int j = 0; move == Move::start && course.goes_on() && j < size; ++j)
        descent.set_ap(j, descents.ap(member, descents.tuned(j).margin));
      if (move == Move::start) descent.start(course);
      if (move == Move::advance) descent.advance(CriterionValue(size, row_of(descents.values, member)));
      for (int j = 0; j < size; ++j) descents.ap(member, descents.tuned(j).margin) = descent.ap(j);
    });
  }
};

Bytes pack_descent(const ExecutionSpace& space, const Descents& descents, Index member) {
  const HostDescent own = descents.fetch(space, member);
  return pack(own.brackets, own.numbers, own.state);
}

void unpack_descent(const ExecutionSpace& space, const Descents& descents, Index member, Unpacker packed) {
  const HostDescent own{packed.get<std::vector<Bracket>>(), packed.get<std::vector<double>>(),
                        packed.get<DescentState>()};
  copy_to_device(space, own.brackets.data(), std::ssize(own.brackets), row_of(descents.brackets, member));
  copy_to_device(space, own.numbers.data(), std::ssize(own.numbers), row_of(descents.numbers, member));
  copy_to_device(space, &own.state, 1, descents.states.data() + member);
}

}  // namespace

Descents::Descents(const ExecutionSpace& space, const std::vector<PenaltyBlock>& blocks, Index margins, Index members)
    : tuned(upload(space, "tuned_blocks", blocks)),
      ap(allocate<Matrix<double>>("ap", members, margins)),
      brackets(allocate<Matrix<Bracket>>("brackets", members, blocks.size())),
      values(allocate<Matrix<double>>("criterion_values", members, CriterionValue::length(parameters()))),
      numbers(allocate<Matrix<double>>("descents", members, Descent::length(parameters()))),
      states(allocate<Array<DescentState>>("descent_states", members)) {}

HostDescent Descents::fetch(const ExecutionSpace& space, Index member) const {
  return {download(space, row_of(brackets, member), parameters()),
          download(space, row_of(numbers, member), Descent::length(parameters())),
          download(space, states.data() + member, 1)[0]};
}

bool minimise(Workers& workers, const Descents& descents, const Objective& objective) {
  using Move = DescentTask::Move;
  const ExecutionSpace& space = workers.space();
  const Communicator& ranks = objective.ranks;
  ResumeStore* store = objective.store;
  std::vector<Index> pending = objective.members;
  Array<Index> members = upload(space, "tuned_members", pending);
  const auto move = [&](Move kind) {
    workers.run("descend", std::ssize(pending), DescentTask{{}, descents, members, kind, objective.course});
  };
  // Every rank takes the root's descents: from an earlier run, or else as they stand.
  const auto follow_root = [&](bool recalls) {
    for (const Index member : pending) {
      Bytes state = recalls && ranks.is_root() ? store->recall(objective.stage, objective.names[member]) : Bytes();
      if (state.empty() && ranks.size() > 1) state = pack_descent(space, descents, member);
      ranks.broadcast(state);
      if (!state.empty()) unpack_descent(space, descents, member, Unpacker(std::move(state)));
    }
    move(Move::stay);
  };

  move(Move::start);
  if (store != nullptr) follow_root(true);
  while (true) {
    const auto states = on_host(space, descents.states);
    std::erase_if(pending, [&](Index member) { return states(member).finished; });
    if (pending.empty()) return true;
    members = upload(space, "tuned_members", pending);
    if (!objective.evaluate(members)) return false;
    move(Move::advance);
    if (ranks.size() > 1) follow_root(false);
    if (store == nullptr) continue;
    ranks.collective_try([&] {
      for (const Index member : ranks.is_root() && store->is_due() ? objective.members : std::vector<Index>())
        store->keep(objective.stage, objective.names[member], pack_descent(space, descents, member));
      store->check();
    });
  }
}

}  // namespace tamarack::internal
