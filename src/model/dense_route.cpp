#include "model/long_grams.hpp"
#include "model/routes.hpp"
#include "solve/covariance.hpp"
#include "solve/direct.hpp"
#include "solve/refine.hpp"
#include "tune/batch_descent.hpp"

namespace tamarack::internal {
namespace {

/// From a solved system to the numbers that a model keeps, in y's own units.
struct RecordTask {
  Systems systems;
  GroupFits<MemorySpace> fits;
  double gamma;

  KOKKOS_FUNCTION double* scratch(Arena& arena) const { return arena.take<double>(systems.side()); }

  KOKKOS_FUNCTION void operator()(const Worker& worker, double* spare, Index member) const {
    const System system = systems[member];
    const Progress progress = system.progress;
    const Index group = systems.groups(member);
    const GroupTotals totals = systems.totals(group);
    double* coefficients = row_of(fits.coefficients, group);
    systems.to_coefficients(worker, member, system.solution, coefficients, spare);
    worker.lanes(system.size,
                 [=](int i) { coefficients[i] = coefficients[i] * totals.scale + (i == 0 ? totals.centre : 0); });

    const bool finite = worker.sum(system.size, [=](int i) { return 0 * coefficients[i]; }) == 0;
    const Status status = progress.status == Status::ok && !finite ? Status::overflow : progress.status;
    worker.once([&] {
      fits.status(group) = status;
      fits.solver(group) = Solver::direct;
      fits.iterations(group) = progress.passes;
      fits.residual(group) = missing;
    });
    if (status != Status::ok) return worker.lanes(system.size, [=](int i) { coefficients[i] = missing; });

    worker.lanes(static_cast<int>(fits.column_means.extent(1)),
                 [kept = row_of(fits.column_means, group), means = system.means](int i) { kept[i] = means[i]; });
    worker.each(systems.layout.term_count(), [&](int t) {
      const TermLayout& term = systems.layout.terms(t);
      double mean = 0;
      double edf = 0;
      for (int i = term.column; i < term.column + term.shape.columns; ++i) {
        mean += system.means[i] * coefficients[i];
        edf += system.freedom[i];
      }
      fits.term_means(group, t) = mean;
      fits.term_edf(group, t) = greater(0.0, edf);
    });
    worker.once([&] {
      fits.mean_weight(group) = system.gram[0] / static_cast<double>(totals.rows);
      fits.record_quality(group, totals.scale * math::sqrt(progress.rss), progress.edf, gamma);
    });
  }
};

class DenseRoute : public Route {
 public:
  DenseRoute(const Training& training, HostFits& fits)
      : training_(training),
        space_(training.space),
        plan_(training.plan.dense.value_or(DensePlan{})),
        fits_(fits),
        workers_(space_, training.plan.worker_memory),

        spectra_(training.basis, fits.ranges, fits.state),
        tuning_(space_, training.knobs, plan_.batch_groups, training.options.gamma) {
    const Index side = gram_side(training.basis.size());
    const Index most = plan_.batch_groups;
    systems_ = {training.design.layout,
                training.design.ranges,
                training.design.totals,
                {},
                training.options.jitter,
                {},
                {},
                allocate<Matrix<double>>("grams", most + plan_.spare_segments, side * side),
                allocate<Matrix<double>>("matrices", most, side * side),
                allocate<Matrix<double>>("vectors", most, Systems::vector_count * side),
                allocate<Array<Progress>>("progress", most)};
    if (plan_.keeps_grams && training.kept.has.empty()) {
      training.kept = {allocate<Matrix<double>>("kept_grams", fits.rows.size(), side * side),
                       std::vector<bool>(fits.rows.size())};
    }
  }

  void visit_brackets(const std::vector<Index>& groups, const BracketVisitor& visit) override {
    for_batches(groups, [&](const std::vector<Index>& batch) {
      find_brackets(workers_, systems_, tuning_);
      const auto brackets = on_host(space_, tuning_.brackets);
      for (Index member = 0; member < std::ssize(batch); ++member) visit(batch[member], row_of(brackets, member));
    });
  }

  void visit_scores(const std::vector<Index>& groups, const ScoreVisitor& visit) override {
    systems_.ap = on_device(space_, fits_.ap);
    for_batches(groups, [&](const std::vector<Index>& batch) {
      find_scores(workers_, systems_, tuning_, upload(space_, "scored_members", list_of({0, std::ssize(batch)})));
      const auto scores = on_host(space_, tuning_.scores);
      for (Index member = 0; member < std::ssize(batch); ++member) {
        visit(batch[member], Score(tuning_.size(), row_of(scores, member)));
      }
    });
  }

  void solve(const std::vector<Index>& groups, bool tune, const Done& done) override {
    const FitOptions& options = training_.options;
    GroupFits<MemorySpace> results;
    const auto send = [&](auto, auto, auto& device, auto& host) { device = on_device(space_, host); };
    for_each_field(training_.basis, options, send, results, fits_);
    systems_.ap = results.ap;
    for_batches(groups, [&](const std::vector<Index>& batch) {
      if (tune) tune_systems(workers_, systems_, tuning_, batch, training_.milestones);
      solve_from_grams(workers_, systems_);
      training_.passes != nullptr ? refine_systems(workers_, *training_.passes, systems_, batch)
                                  : settle_without_rows(workers_, systems_);
      workers_.run("record", std::ssize(batch), RecordTask{systems_, results, options.gamma});
      if (options.covariance) find_covariances(workers_, systems_, results.sigma, results.covariance);
      const auto fetch = [&](auto, Index columns, const auto& host, const auto& device) {
        const Index first = batch.front() * std::abs(columns);
        const Index count = (batch.back() + 1) * std::abs(columns) - first;
        copy_values<Kokkos::HostSpace, MemorySpace>(space_, device.data() + first, count, host.data() + first);
      };
      if (!device_is_host) for_each_field(training_.basis, options, fetch, fits_, results);
      space_.fence();
      done(batch);
    });
  }

 private:
  /// Calls `body` for each batch, with its rotated Gram matrices in `systems_`.
  void for_batches(const std::vector<Index>& groups, const std::function<void(const std::vector<Index>&)>& body) {
    for (Index first = 0; first < std::ssize(groups); first += plan_.batch_groups) {
      const std::vector<Index> batch(groups.begin() + first,
                                     groups.begin() + std::min(first + plan_.batch_groups, std::ssize(groups)));
      systems_.groups = upload(space_, "batch_groups", batch);
      systems_.spectra = spectra_.build(space_, batch);
      find_grams(batch);
      rotate_grams(workers_, systems_);
      body(batch);
    }
  }

  void find_grams(const std::vector<Index>& batch) {
    KeptGrams& kept = training_.kept;
    if (kept.has.empty()) return sum_grams(training_, fits_, workers_, batch, systems_.grams);
    std::vector<Index> lacking = batch;
    std::erase_if(lacking, [&](Index group) { return kept.has[group]; });
    if (!lacking.empty()) {
      sum_grams(training_, fits_, workers_, lacking, systems_.grams);
      kept.store(workers_, lacking, systems_.grams);
    }
    if (lacking.size() < batch.size()) kept.fetch(workers_, batch, systems_.grams);
  }

  const Training& training_;
  ExecutionSpace space_;
  DensePlan plan_;
  HostFits& fits_;
  Workers workers_;

  SpectraBuilder spectra_;
  Tuning tuning_;
  Systems systems_;
};

}  // namespace

std::unique_ptr<Route> dense_route(const Training& training, HostFits& fits) {
  return std::make_unique<DenseRoute>(training, fits);
}

}  // namespace tamarack::internal
