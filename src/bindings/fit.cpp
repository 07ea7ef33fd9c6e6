#include "model/fit.hpp"

#include "bindings/access.hpp"
#include "model/accumulator.hpp"

#if TAMARACK_HAS_HDF5
#include "workflow/accumulator_file.hpp"
#endif

namespace tamarack {
namespace {

using internal::Access;

/// Each rank's table is one chunk of the whole.
internal::Source source_of(const internal::Table& table, const internal::Communicator& ranks) {
  internal::Source source = internal::Source::of(table);
  const internal::Index first = ranks.sum_before({table.rows()})[0];
  source.chunks = {{first, first + table.rows()}};
  source.rows = ranks.sum(table.rows());
  return source;
}

}  // namespace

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
  internal::require_kokkos();
  const internal::Communicator all = Access::communicator_of(ranks);
  const auto parsed = internal::Formula::parse(formula.text());
  const std::vector<internal::ColumnRequest> requests = columns_to_fit(parsed, options);
  internal::Table own;
  all.together([&] {
    check_options(parsed, options);
    own = Access::table_of(space, table, with_keys(requests, options));
  });
  const internal::Shard shard(source_of(own, all), shard_to_fit(parsed, options, requests), all);
  return Access::publish(gather_model(internal::Trainer(space, shard, parsed, options).fit(parsed), all));
}

struct Accumulator::State : internal::Accumulator {
  explicit State(internal::Accumulator sums) : internal::Accumulator(std::move(sums)) {}
};

Accumulator::Accumulator(const Formula& formula, const FitOptions& options) {
  internal::require_kokkos();
  state_ = std::make_unique<State>(internal::Accumulator(internal::Formula::parse(formula.text()), options));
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
  FitOptions options = state_->options();
  options.time.clear();
  state_->add(
      space,
      Access::table_of(space, table, internal::with_keys(columns_to_fit(state_->basis().formula(), options), options)));
}

void Accumulator::merge(const ExecutionSpace& space, const Accumulator& other) { state_->merge(space, *other.state_); }

Model Accumulator::solve(const ExecutionSpace& space, const Ranks& ranks) const {
  const internal::Communicator all = Access::communicator_of(ranks);
  if (all.size() == 1) return Access::publish(state_->solve(space));
  const internal::Accumulator whole = state_->merged(space, all);
  internal::Model model;
  all.together([&] { model = whole.solve(space); });
  return Access::publish(std::move(model));
}

}  // namespace tamarack
