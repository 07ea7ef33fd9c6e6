#include "smoothing/tuner.hpp"

namespace tamarack::internal {
namespace {

struct CriterionTask : WithoutScratch {
  Gcv criterion;
  Matrix<double> sensitivities;
  Matrix<double> values;
  Array<Index> members;
  int size;

  KOKKOS_FUNCTION void operator()(const Worker& worker, Scratch /*scratch*/, Index item) const {
    const Index member = members(item);
    worker.once([&] { criterion.evaluate({size, row_of(sensitivities, member)}, {size, row_of(values, member)}); });
  }
};

}  // namespace

Tuner::Tuner(const SolveContext& context, PenalisedSolver& solver, Gcv criterion)
    : context_(context),
      solver_(solver),
      criterion_(criterion),
      workers_(context.space),
      descents_(context.space, context.tuned, std::ssize(context.basis.penalty_blocks()), solver.largest_batch()),
      sensitivities_(allocate<Matrix<double>>("sensitivities", solver.largest_batch(),
                                              Sensitivity::length(descents_.parameters()))) {}

void Tuner::for_batches(const std::vector<Index>& groups, const std::vector<double>& margins,
                        const std::function<void(const std::vector<Index>&)>& visit) {
  const Index most = solver_.largest_batch();
  std::vector<double> repeated;
  for (Index member = 0; member < most; ++member) repeated.insert(repeated.end(), margins.begin(), margins.end());
  for (Index first = 0; first < std::ssize(groups); first += most) {
    const std::vector<Index> batch(groups.begin() + first, groups.begin() + std::min(first + most, std::ssize(groups)));
    copy_to_device(context_.space, repeated.data(), std::ssize(repeated), descents_.ap.data());
    solver_.load(batch);
    visit(batch);
  }
}

bool Tuner::evaluate(const Array<Index>& members) {
  if (!solver_.differentiate(descents_.ap, members, sensitivities_)) return false;
  workers_.run("criterion", static_cast<Index>(members.size()),
               CriterionTask{{}, criterion_, sensitivities_, descents_.values, members, descents_.parameters()});
  return true;
}

bool Tuner::tune(const std::vector<Index>& batch) {
  const bool is_dense = solver_.kind() == Solver::direct;
  // Few rows make an iterative solve cheap, and several minima likely.
  const bool starts_twice = is_dense || context_.statistics.totals(batch[0]).rows <= 20'000;
  const bool takes_long = !is_dense || context_.basis.size() >= 256;
  solver_.find_brackets(descents_.brackets);
  return minimise(workers_, descents_,
                  {[&](const Array<Index>& members) { return evaluate(members); }, batch, starts_twice,
                   takes_long ? &context_.resume_store : nullptr, stage()});
}

}  // namespace tamarack::internal
