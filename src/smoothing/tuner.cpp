#include "smoothing/tuner.hpp"

namespace tamarack::internal {
namespace {

struct CriterionTask : WithoutScratch {
  Criterion criterion;
  Gcv gcv;
  Tuner::Search search;
  Descents descents;
  Matrix<double> sensitivities;
  Matrix<double> noise;
  Array<Index> members;

  KOKKOS_FUNCTION void operator()(const Worker& worker, Scratch /*scratch*/, Index item) const {
    const Index member = members(item);
    const Sensitivity fit(descents.parameters(), row_of(sensitivities, member));
    const CriterionValue result(descents.parameters(), row_of(descents.values, member));
    const auto variance = [&](int j) {
      const Noise own(row_of(noise, member));
      return own.variance() *
             (search == Tuner::Search::inflated ? own.gamma() : own.tuning_gamma(descents.tuned(j).term));
    };
    worker.once([&] {
      if (criterion == Criterion::gcv) return gcv.evaluate(fit, result);
      search == Tuner::Search::plain ? Reml::evaluate(fit, result) : Reml::evaluate(fit, variance, result);
    });
  }
};

}  // namespace

Tuning::Tuning(const SolveContext& context) : ap(context.ap) {
  const bool reweights = context.basis.formula().family.reweights();
  if (reweights) {
    ap = allocate<HostMatrix<double>>("latest_ap", context.ap.extent(0), context.ap.extent(1));
    std::copy_n(context.ap.data(), ap.size(), ap.data());
  }
  const bool is_stated = context.options.criterion == Criterion::reml && context.options.gamma;
  if (!reweights && !is_stated && !measures_noise(context)) return;
  noise =
      allocate<HostMatrix<double>>("noise", context.ap.extent(0), Noise::length(context.design.layout.term_count()));
  std::fill_n(noise.data(), noise.size(), missing);
}

Tuner::Tuner(const SolveContext& context, PenalisedSolver& solver, Tuning& tuning)
    : context_(context),
      solver_(solver),
      tuning_(tuning),
      workers_(context.space),
      descents_(context.space, context.tuned, std::ssize(context.basis.penalty_blocks()), solver.largest_batch()),
      sensitivities_(allocate<Matrix<double>>("sensitivities", solver.largest_batch(),
                                              Sensitivity::length(descents_.parameters()))),
      noise_(allocate<Matrix<double>>("batch_noise", solver.largest_batch(), tuning.noise.extent(1))) {}

void Tuner::for_batches(const std::vector<Index>& groups, const std::function<void(const std::vector<Index>&)>& visit) {
  const Index most = solver_.largest_batch();
  for (Index first = 0; first < std::ssize(groups); first += most) {
    const std::vector<Index> batch(groups.begin() + first, groups.begin() + std::min(first + most, std::ssize(groups)));
    load(batch);
    visit(batch);
  }
}

void Tuner::load(const std::vector<Index>& batch) {
  std::vector<double> ap;
  for (const Index group : batch) {
    const auto own = ap.insert(ap.end(), row_of(tuning_.ap, group), row_of(tuning_.ap, group + 1));
    for (std::size_t j = 0; j < tuning_.pooled.size(); ++j) own[context_.tuned[j].margin] = tuning_.pooled[j];
  }
  copy_to_device(context_.space, ap.data(), std::ssize(ap), descents_.ap.data());
  send_noise(batch);
  solver_.load(batch);
}

void Tuner::keep_ap(const std::vector<Index>& batch) {
  const auto margins = static_cast<Index>(tuning_.ap.extent(1));
  const std::vector<double> ap = download(context_.space, descents_.ap.data(), std::ssize(batch) * margins);
  for (Index member = 0; member < std::ssize(batch); ++member)
    std::copy_n(ap.begin() + member * margins, margins, row_of(tuning_.ap, batch[member]));
}

void Tuner::send_noise(const std::vector<Index>& batch) {
  if (noise_.size() == 0) return;
  std::vector<double> numbers;
  for (const Index group : batch)
    numbers.insert(numbers.end(), row_of(tuning_.noise, group), row_of(tuning_.noise, group + 1));
  copy_to_device(context_.space, numbers.data(), std::ssize(numbers), noise_.data());
}

Solutions Tuner::solve_and_measure(const std::vector<Index>& batch) {
  Solutions solutions = solver_.solve(descents_.ap);
  if (noise_.size() == 0) return solutions;
  estimate_noise(context_, workers_, batch, list_of({0, std::ssize(batch)}), solutions, tuning_.noise);
  send_noise(batch);
  return solutions;
}

bool Tuner::evaluate(Search search, const Array<Index>& members) {
  if (!solver_.differentiate(descents_.ap, members, sensitivities_)) return false;
  workers_.run(
      "criterion", static_cast<Index>(members.size()),
      CriterionTask{
          {}, context_.options.criterion, Gcv(context_.options), search, descents_, sensitivities_, noise_, members});
  return true;
}

std::vector<Tuner::Search> Tuner::later_searches(double gamma) const {
  if (context_.options.gamma) return gamma == 1 ? std::vector<Search>() : std::vector{Search::inflated};
  return gamma >= Noise::notable_gamma ? std::vector{Search::inflated, Search::by_term} : std::vector<Search>();
}

Course Tuner::course_of(Search search, Course::Start start, bool affords_two) const {
  using Start = Course::Start;
  if (start == Start::twice && search == Search::by_term) start = Start::from_last_answer;
  if (start == Start::twice && !affords_two) start = search == Search::plain ? Start::once : Start::from_last_answer;
  const bool lacks_determinant = context_.options.criterion == Criterion::reml && solver_.kind() != Solver::direct;
  return {start, lacks_determinant || search == Search::by_term};
}

ResumeStore::Stage Tuner::stage_of(Search search) const {
  using Stage = ResumeStore::Stage;
  const Stage first = solver_.kind() == Solver::direct ? Stage::exact_tuning : Stage::estimated_tuning;
  return static_cast<Stage>(static_cast<int>(first) + ResumeStore::stages * static_cast<int>(search));
}

bool Tuner::descend(Search search, Course::Start start, const std::vector<Index>& batch,
                    const std::vector<Index>& members) {
  const bool is_dense = solver_.kind() == Solver::direct;
  // Few rows make an iterative solve cheap, and several minima likely.
  const bool affords_two = is_dense || context_.statistics.totals(batch[0]).rows <= 20'000;
  const bool takes_long = !is_dense || context_.basis.size() >= 256;
  return minimise(
      workers_, descents_,
      {[&](const Array<Index>& pending) { return evaluate(search, pending); }, members, batch,
       course_of(search, start, affords_two), takes_long ? &context_.resume_store : nullptr, stage_of(search)});
}

Solutions Tuner::unconverged(const std::vector<Index>& batch) const {
  return {upload(context_.space, "outcomes", std::vector(batch.size(), Solution{Status::not_converged}))};
}

Solutions Tuner::fit(const std::vector<Index>& batch) {
  if (!tuning_.pooled.empty()) return solver_.solve(descents_.ap);
  if (context_.tuned.empty()) return solve_and_measure(batch);
  find_brackets();
  if (!descend(Search::plain, Course::Start::twice, batch, list_of({0, std::ssize(batch)}))) return unconverged(batch);
  Solutions solutions = solve_and_measure(batch);
  std::vector<Index> members;
  std::vector<Search> searches;
  for (Index member = 0; noise_.size() > 0 && member < std::ssize(batch); ++member) {
    const Noise own(row_of(tuning_.noise, batch[member]));
    if (!(own.variance() > 0) || later_searches(own.gamma()).empty()) continue;
    members.push_back(member);
    searches = later_searches(own.gamma());
  }
  for (const Search search : searches) {
    if (!descend(search, Course::Start::twice, batch, members)) return unconverged(batch);
  }
  return members.empty() ? solutions : solver_.solve(descents_.ap);
}

}  // namespace tamarack::internal
