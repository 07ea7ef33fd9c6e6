#include "solve/dense/shapes.hpp"
#include "solve/dense/shared_factors.hpp"
#include "solve/dense/steps.hpp"
#include "solve/dense/wide_category.hpp"
#include "solve/solver.hpp"

namespace tamarack::internal {
namespace {

/// From the eigenbasis back to Φ's columns.
struct SolutionTask {
  DenseBatch systems;
  Array<PenaltyBlock> tuned;
  Solutions solutions;
  Array<Index> members;

  KOKKOS_FUNCTION double* scratch(Arena& arena) const { return arena.take<double>(systems.side()); }

  KOKKOS_FUNCTION void operator()(const Worker& worker, double* spare, Index item) const {
    const Index member = members(item);
    const DenseSystem system = systems[member];
    const SolveState state = system.progress;
    systems.mark_penalised(worker, member, tuned, spare);
    const Balance reml = system.reml_balance(worker, state.rss, spare);
    worker.once([&] {
      solutions.outcomes(member) = {
          state.status, state.passes, missing, state.rss, state.edf, system.gram[0], system.target_squares(), reml};
    });
    systems.to_coefficients(worker, member, system.solution, row_of(solutions.coefficients, member), spare);
    worker.lanes(system.size,
                 [to = row_of(solutions.column_means, member), from = system.means](int i) { to[i] = from[i]; });
    worker.each(systems.layout.term_count(), [&](int t) {
      const TermLayout& term = systems.layout.terms(t);
      double edf = 0;
      for (int i = term.column; i < term.column + term.shape.columns; ++i) edf += system.freedom[i];
      solutions.term_edf(member, t) = greater(0.0, edf);
    });
  }
};

class DenseSolver : public PenalisedSolver {
 public:
  explicit DenseSolver(const SolveContext& context)
      : context_(context),
        space_(context.space),
        size_(context.basis.size()),
        plan_(context.plan.dense.value_or(DensePlan{})),
        workers_(space_, context.plan.worker_memory),
        spectra_(context.basis, context.statistics.ranges, context.state),
        tuned_(upload(space_, "tuned_blocks", context.tuned)),
        shapes_(space_, context.basis, context.design.state, plan_.batch_groups) {
    const Index side = gram_side(size_);
    const Index most = plan_.batch_groups;
    systems_ = {context.design.layout, context.design.ranges, context.design.totals, context.options.jitter};
    systems_.grams = allocate<Matrix<double>>("grams", most + plan_.spare_segments, side * side);
    systems_.matrices = allocate<Matrix<double>>("matrices", most, side * side);
    systems_.vectors = allocate<Matrix<double>>("vectors", most, DenseBatch::vector_count * side);
    systems_.progress = allocate<Array<SolveState>>("solve_states", most);
    solutions_ = {allocate<Array<Solution>>("outcomes", most), allocate<Matrix<double>>("solutions", most, size_),
                  allocate<Matrix<double>>("column_means", most, size_),
                  allocate<Matrix<double>>("term_edf", most, context.design.layout.term_count())};
    if (const auto wide = find_wide_category(context.basis, context.options))
      wide_.emplace(space_, context.basis, systems_, *wide, context.tuned);
    if (plan_.keeps_grams && context.kept.size() == 0) {
      context.kept = NormalEquations(size_);
      context.kept.grow(space_, std::ssize(context.statistics.dropped));
    }
  }

  [[nodiscard]] Solver kind() const override { return Solver::direct; }
  [[nodiscard]] Index largest_batch() const override { return plan_.batch_groups; }

  void load(const std::vector<Index>& groups) override {
    groups_ = groups;
    systems_.groups = upload(space_, "batch_groups", groups);
    systems_.spectra = spectra_.build(space_, groups);
    NormalEquations& kept = context_.kept;
    std::vector<Index> lacking = groups;
    std::erase_if(lacking, [&](Index group) { return kept.size() > 0 && kept.has(group); });
    sum_grams(lacking);
    if (kept.size() > 0) kept.add(workers_, equations_in(systems_.grams, lacking), lacking);
    if (lacking.size() < groups.size()) kept.copy_to(workers_, groups, equations_in(systems_.grams, groups));
    is_rotated_.assign(groups.size(), false);
  }

  void find_brackets(const Matrix<Bracket>& brackets) override {
    rotate(all_members());
    exact_brackets(workers_, systems_, tuned_, brackets);
  }

  bool differentiate(const Matrix<double>& ap, const Array<Index>& members,
                     const Matrix<double>& sensitivities) override {
    systems_.ap = ap;
    rotate(all_members());
    if (wide_) {
      wide_->differentiate(workers_, systems_, members, sensitivities);
      return true;
    }
    assemble_systems(workers_, systems_, members);
    exact_sensitivities(workers_, systems_, context_.options.criterion, tuned_, members, sensitivities);
    if (takes_tilts(context_.basis.formula().family, size_))
      tilt_sensitivities(workers_, systems_, context_.design.iterates, tuned_, members, sensitivities);
    return true;
  }

  Solutions solve(const Matrix<double>& ap) override {
    systems_.ap = ap;
    const auto solve_members = [this](const std::vector<Index>& members) { solve_alone(members); };
    // Tuning has rotated the Gram matrices, and has given each group its own penalties.
    if (std::ranges::count(is_rotated_, true) > 0) {
      solve_members(all_members());
    } else {
      shared_factors_.solve(context_, workers_, systems_, solutions_, solve_members);
    }
    return solutions_;
  }

  void write_covariances(const Array<double>& spreads, const Matrix<double>& covariances,
                         const Matrix<double>& unfixed) override {
    find_covariances(workers_, systems_, spreads, covariances, unfixed);
    shapes_.narrow_covariances(workers_, systems_, spreads, covariances);
  }

  Matrix<double> inverses() override {
    const Index members = std::ssize(groups_);
    auto found = allocate<Matrix<double>>("inverses", members, Index{size_} * size_);
    DenseBatch by_member = systems_;
    by_member.groups = upload(space_, "members", list_of({0, members}));
    find_covariances(workers_, by_member, upload(space_, "spreads", Vector(members, 1)), found,
                     allocate<Matrix<double>>("unfixed", members, size_));
    return found;
  }

 private:
  static constexpr auto stage = ResumeStore::Stage::gram;

  [[nodiscard]] std::vector<Index> all_members() const { return list_of({0, std::ssize(groups_)}); }

  /// Only on demand, since a member that takes another's factor does without.
  void rotate(std::vector<Index> members) {
    std::erase_if(members, [&](Index member) { return is_rotated_[member]; });
    if (members.empty()) return;
    for (const Index member : members) is_rotated_[member] = true;
    if (context_.passes != nullptr) context_.passes->finish_grams(groups_, members, systems_.grams);
    rotate_grams(workers_, systems_, upload(space_, "rotated_members", members));
  }

  /// Every other member must be at Stage::done.
  void solve_alone(const std::vector<Index>& members) {
    rotate(members);
    solve_from_grams(workers_, systems_);
    context_.passes != nullptr ? refine_systems(workers_, *context_.passes, systems_, groups_)
                               : settle_without_rows(workers_, systems_);
    shapes_.hold(workers_, systems_);
    workers_.run("solutions", std::ssize(members),
                 SolutionTask{systems_, tuned_, solutions_, upload(space_, "solved_members", members)});
  }

  [[nodiscard]] NormalEquations equations_in(const Matrix<double>& grams, const std::vector<Index>& groups) const {
    return {space_, size_, grams, totals_of(context_.statistics.totals, groups)};
  }

  [[nodiscard]] Index steps_for(Index group) const {
    return gram_steps(plan_, context_.statistics.totals(group).rows, size_,
                      static_cast<double>(workers_.count()) * context_.passes->ranks(),
                      context_.resume_store.interval());
  }

  void sum_grams(const std::vector<Index>& groups) {
    const Matrix<double>& grams = systems_.grams;
    const auto is_long = [&](Index group) { return steps_for(group) > 1 || context_.resume_store.has(stage, group); };
    // The rows of later groups serve as spare ones until their turn.
    for (auto first = groups.begin(); first != groups.end();) {
      const Index member = first - groups.begin();
      const Matrix<double> rest(row_of(grams, member), grams.extent(0) - member, grams.extent(1));
      if (const auto last = std::find_if(first, groups.end(), is_long); last != first) {
        const bool may_defer = last - first == std::ssize(groups_) && context_.kept.size() == 0;
        context_.passes->grams(workers_, {std::exchange(first, last), last}, plan_.spare_segments, rest, may_defer);
      } else {
        sum_in_steps(*first++, rest);
      }
    }
  }

  /// A later run can go on from any step, on other ranks too, which round the centre of y differently.
  void sum_in_steps(Index group, const Matrix<double>& grams) {
    const NormalEquations own = equations_in(grams, {group});
    ResumeStore& store = context_.resume_store;
    Index done = 0;
    if (Unpacker earlier(store.recall(stage, group)); !earlier.at_end()) {
      done = earlier.get<Index>();
      NormalEquations::unpack(space_, size_, earlier).copy_to(workers_, {0}, own);
    }
    for (const Index step = divide_up(Passes::slices, steps_for(group)); done < Passes::slices;) {
      const Span slices{done, std::min(Passes::slices, done + step)};
      context_.passes->gram_slices(workers_, group, plan_.spare_segments, slices, grams);
      done = slices.end;
      if (!store.is_due()) continue;
      Packer packer;
      packer.put(done);
      own.pack_into(space_, packer);
      store.keep(stage, group, std::move(packer).finish());
    }
  }

  const SolveContext& context_;
  ExecutionSpace space_;
  int size_;
  DensePlan plan_;
  Workers workers_;
  SpectraBuilder spectra_;
  Array<PenaltyBlock> tuned_;
  Shapes shapes_;
  std::optional<WideCategory> wide_;
  std::vector<Index> groups_;
  std::vector<bool> is_rotated_;  ///< by member
  SharedFactors shared_factors_;
  DenseBatch systems_;
  Solutions solutions_;
};

}  // namespace

std::unique_ptr<PenalisedSolver> dense_solver(const SolveContext& context) {
  return std::make_unique<DenseSolver>(context);
}

}  // namespace tamarack::internal
