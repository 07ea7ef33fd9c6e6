#include "api/cpp/access.hpp"
#include "fit/accumulator.hpp"
#include "fit/trainer.hpp"

#if TAMARACK_HAS_HDF5
#include "store/accumulator_file.hpp"
#endif

namespace tamarack {

using internal::Access;

Ranks Ranks::from_fortran(int handle) {
  Ranks ranks;
  ranks.handle_ = handle;
  return ranks;
}

#if TAMARACK_HAS_MPI
Ranks::Ranks(MPI_Comm communicator) {
  internal::require_mpi();
  handle_ = MPI_Comm_c2f(communicator);
}
#endif

internal::Communicator Access::communicator_of(const Ranks& ranks) {
  return ranks.handle_ ? Communicator::duplicate(*ranks.handle_) : Communicator();
}

Model fit(const ExecutionSpace& space, const Table& table, const Formula& formula, const FitOptions& options,
          const Ranks& ranks) {
  const internal::Dataset dataset = Access::dataset_of(space, table);
  const internal::Communicator all = Access::communicator_of(ranks);
  internal::FitMonitor nobody;
  return Access::publish(gather_model(
      internal::fit(space, dataset, internal::Formula::parse(formula.text(), options), options, all, nobody), all));
}

struct Accumulator::State : internal::Accumulator {
  explicit State(internal::Accumulator sums) : internal::Accumulator(std::move(sums)) {}
};

Accumulator::Accumulator(const Formula& formula, const FitOptions& options) {
  internal::require_kokkos();
  state_ = std::make_unique<State>(internal::Accumulator(internal::Formula::parse(formula.text(), options), options));
}

Accumulator::Accumulator(std::unique_ptr<State> state) : state_(std::move(state)) {}
Accumulator::Accumulator(Accumulator&& other) noexcept = default;
Accumulator& Accumulator::operator=(Accumulator&& other) noexcept = default;
Accumulator::~Accumulator() = default;

Accumulator Accumulator::load([[maybe_unused]] const ExecutionSpace& space, [[maybe_unused]] const std::string& path) {
  internal::require_kokkos();
#if TAMARACK_HAS_HDF5
  return Accumulator(std::make_unique<State>(internal::load_accumulator(space, path)));
#else
  internal::reject_files();
#endif
}

void Accumulator::save([[maybe_unused]] const ExecutionSpace& space, [[maybe_unused]] const std::string& path) const {
#if TAMARACK_HAS_HDF5
  internal::save_accumulator(space, *state_, path);
#else
  internal::reject_files();
#endif
}

void Accumulator::add(const ExecutionSpace& space, const Table& table) {
  state_->add(space, Access::dataset_of(space, table));
}

void Accumulator::merge(const ExecutionSpace& space, const Accumulator& other) { state_->merge(space, *other.state_); }

Model Accumulator::solve(const ExecutionSpace& space, const Ranks& ranks) const {
  const internal::Communicator all = Access::communicator_of(ranks);
  if (all.size() == 1) return Access::publish(state_->solve(space));
  const internal::Accumulator whole = state_->merged(space, all);
  internal::Model model;
  all.collective_try([&] { model = whole.solve(space); });
  return Access::publish(std::move(model));
}

}  // namespace tamarack
