// A group counts where its score is finite, which depends on λ. Two points are therefore compared on the groups that
// count at both: otherwise dropping a group with a large y would look like a better fit.
#include "model/pool.hpp"

#include <cmath>
#include <span>

#include "tune/host_descent.hpp"

namespace tamarack::internal {
namespace {

/// A row-weighted mean of some numbers, over the groups of all ranks.
class PooledMean {
 public:
  explicit PooledMean(Index length) : sums_(length + 1) {}

  void add(Index rows, std::span<const double> numbers) {
    for (std::size_t i = 0; i < numbers.size(); ++i) sums_[i] += static_cast<double>(rows) * numbers[i];
    sums_.back() += static_cast<double>(rows);
  }

  /// On the root; NaN if there was no group.
  [[nodiscard]] std::vector<double> finish(const Communicator& ranks) {
    ranks.sum_on_root(sums_.data(), std::ssize(sums_));
    std::vector<double> means(sums_.begin(), sums_.end() - 1);
    for (double& mean : means) mean /= sums_.back();
    return means;
  }

 private:
  std::vector<double> sums_;
};

std::vector<Bracket> mean_brackets(Index knobs, Route& route, const std::vector<Index>& groups, const HostFits& fits,
                                   const Communicator& ranks) {
  PooledMean mean(4 * knobs);
  ranks.together([&] {
    std::vector<double> numbers;
    route.visit_brackets(groups, [&](Index group, const Bracket* by_knob) {
      numbers.clear();
      for (const Bracket* own = by_knob; own != by_knob + knobs; ++own) {
        numbers.insert(numbers.end(), {own->lower, own->rough, own->smooth, own->upper});
      }
      mean.add(fits.rows(group), numbers);
    });
  });
  const std::vector<double> means = mean.finish(ranks);
  std::vector<Bracket> brackets(knobs);
  for (const double* next = means.data(); Bracket & own : brackets) {
    for (double* field : {&own.lower, &own.rough, &own.smooth, &own.upper}) *field = *next++;
  }
  return brackets;
}

/// The root alone decides on each step, so that no rounding can part the ranks.
class PooledSearch {
 public:
  PooledSearch(const Training& training, Route& route, const std::vector<Index>& groups, const HostFits& fits,
               const Communicator& ranks)
      : training_(training),
        route_(route),
        groups_(groups),
        fits_(fits),
        ranks_(ranks),
        stage_(training.plan.solver == Solver::direct ? Milestones::Stage::exact_tuning
                                                      : Milestones::Stage::estimated_tuning),
        at_base_(fits.rows.size(), missing) {}

  void run() {
    HostDescent descent = begin();
    while (true) {
      std::vector<double> point(descent.size());
      for (int j = 0; j < descent.size(); ++j) point[j] = descent.view().ap(j);
      move_to(point);
      if (agree(descent.is_finished())) return;

      std::vector<double> numbers = score();
      const Score found(descent.size(), numbers.data());
      const bool accepted = agree(descent.view().accepts(found.value()));
      if (accepted) {
        at_base_ = at_trial_;
        base_ = point;
        base_value_ = found.value();
      }
      if (!ranks_.is_root()) continue;
      descent.view().advance(found);
      if (training_.milestones.is_due())
        training_.milestones.keep(stage_, Milestones::pool, pack(descent.packed(), base_, base_value_));
    }
  }

 private:
  HostDescent begin() {
    Bytes kept = ranks_.is_root() ? training_.milestones.recall(stage_, Milestones::pool) : Bytes();
    ranks_.broadcast(kept);
    if (kept.empty()) {
      HostDescent descent(mean_brackets(std::ssize(training_.knobs), route_, groups_, fits_, ranks_));
      descent.view().start(true);
      return descent;
    }
    Unpacker earlier(std::move(kept));
    Unpacker packed(earlier.get<Bytes>());
    HostDescent descent(packed);
    auto base = earlier.get<std::vector<double>>();
    if (!base.empty() && !descent.is_finished()) {
      // Each group's score there is found again, since other ranks had it.
      move_to(base);
      static_cast<void>(score());
      at_base_ = at_trial_;
    }
    base_ = base;
    base_value_ = earlier.get<double>();
    return descent;
  }

  [[nodiscard]] bool agree(bool on_root) const {
    ranks_.broadcast(&on_root, sizeof on_root);
    return on_root;
  }

  void move_to(std::vector<double>& point) const {
    ranks_.broadcast(point.data(), std::ssize(point) * sizeof(double));
    for (const Index group : groups_) {
      for (std::size_t j = 0; j < point.size(); ++j) fits_.ap(group, training_.knobs[j].margin) = point[j];
    }
  }

  /// The numbers of the pooled Score, on the root.
  [[nodiscard]] std::vector<double> score() {
    const auto knobs = static_cast<int>(training_.knobs.size());
    PooledMean mean(Score::length(knobs));
    PooledMean change(1);
    at_trial_.assign(at_base_.size(), missing);
    ranks_.together([&] {
      route_.visit_scores(groups_, [&](Index group, const Score& own) {
        training_.milestones.check();
        if (!std::isfinite(own.value())) return;
        at_trial_[group] = own.value();
        mean.add(fits_.rows(group), std::span(own.numbers(), Score::length(knobs)));
        if (const double rise = own.value() - at_base_[group]; std::isfinite(rise))
          change.add(fits_.rows(group), std::span(&rise, 1));
      });
    });
    std::vector<double> numbers = mean.finish(ranks_);
    const double rise = change.finish(ranks_)[0];
    if (!base_.empty()) Score(knobs, numbers.data()).value() = base_value_ + rise;
    return numbers;
  }

  const Training& training_;
  Route& route_;
  const std::vector<Index>& groups_;
  const HostFits& fits_;
  const Communicator& ranks_;
  Milestones::Stage stage_;
  std::vector<double> base_;  ///< the last point that was accepted
  double base_value_ = 0;
  std::vector<double> at_base_;  ///< each group's score
  std::vector<double> at_trial_;
};

}  // namespace

void tune_pooled(const Training& training, Route& route, const std::vector<Index>& groups, const HostFits& fits,
                 const Communicator& ranks) {
  PooledSearch(training, route, groups, fits, ranks).run();
}

}  // namespace tamarack::internal
