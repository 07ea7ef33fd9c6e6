// A group counts where its criterion is finite, which depends on λ. Two points are therefore compared on the groups
// that count at both: otherwise dropping a group with a large y would look like a better fit.
#include <cmath>
#include <span>

#include "smoothing/tuner.hpp"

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

}  // namespace

/// All ranks' groups as the objective of one descent. Only the root's numbers are whole.
class Tuner::Pool {
 public:
  Pool(Tuner& tuner, const std::vector<Index>& groups, const Communicator& ranks)
      : tuner_(tuner),
        context_(tuner.context_),
        groups_(groups),
        ranks_(ranks),
        descent_(context_.space, context_.tuned, static_cast<Index>(context_.ap.extent(1)), 1) {}

  void find_brackets() {
    const int size = descent_.parameters();
    PooledMean mean(Index{4} * size);
    ranks_.collective_try([&] {
      tuner_.for_batches(groups_, [&](const std::vector<Index>& batch) {
        tuner_.solver_.find_brackets(tuner_.descents_.brackets);
        const auto found = on_host(context_.space, tuner_.descents_.brackets);
        for (Index member = 0; member < std::ssize(batch); ++member) {
          std::vector<double> numbers;
          for (const Bracket& own : std::span(row_of(found, member), size))
            numbers.insert(numbers.end(), {own.lower, own.rough, own.smooth, own.upper});
          mean.add(context_.statistics.totals(batch[member]).rows, numbers);
        }
      });
    });
    const std::vector<double> means = mean.finish(ranks_);
    std::vector<Bracket> brackets(size);
    for (const double* next = means.data(); Bracket & own : brackets) {
      for (double* field : {&own.lower, &own.rough, &own.smooth, &own.upper}) *field = *next++;
    }
    copy_to_device(context_.space, brackets.data(), size, descent_.brackets.data());
  }

  /// Leaves its answer as the pooled `ap`.
  void descend(Search search, Course::Start start) {
    base_ = trial_ = {};
    const std::vector<double>& last = tuner_.tuning_.pooled;
    for (std::size_t j = 0; j < last.size(); ++j)
      copy_to_device(context_.space, &last[j], 1, descent_.ap.data() + context_.tuned[j].margin);
    const auto evaluate_pool = [&](const Array<Index>& /*members*/) {
      evaluate(search);
      return true;
    };
    static_cast<void>(minimise(tuner_.workers_, descent_,
                               {evaluate_pool,
                                {0},
                                {ResumeStore::pool},
                                tuner_.course_of(search, start, true),
                                &context_.resume_store,
                                tuner_.stage_of(search),
                                ranks_}));
    tuner_.tuning_.pooled = point(false);
  }

 private:
  struct Measured {
    std::vector<double> ap;
    std::vector<double> by_group;  ///< the criterion; NaN where a group does not count
    std::vector<double> mean{};    ///< the numbers of the pooled CriterionValue
    double rise = missing;         ///< from `base_`
  };

  void evaluate(Search search) {
    HostDescent now = descent_.fetch(context_.space, 0);
    const Descent view = now.view();
    if (const auto accepted = point(true); view.has_accepted() && accepted != base_.ap) {
      // After a restart, each group's value there must be found again.
      base_ = accepted == trial_.ap ? trial_ : measure(search, accepted);
    }
    trial_ = measure(search, point(false));
    if (view.has_accepted())
      CriterionValue(descent_.parameters(), trial_.mean.data()).value() = view.accepted_value() + trial_.rise;
    copy_to_device(context_.space, trial_.mean.data(), std::ssize(trial_.mean), descent_.values.data());
  }

  /// The descent's next point or answer, or the one that it accepted last.
  [[nodiscard]] std::vector<double> point(bool accepted) const {
    HostDescent now = descent_.fetch(context_.space, 0);
    std::vector<double> ap(descent_.parameters());
    for (int j = 0; j < descent_.parameters(); ++j) ap[j] = accepted ? now.view().accepted_ap(j) : now.view().ap(j);
    return ap;
  }

  [[nodiscard]] Measured measure(Search search, const std::vector<double>& ap) const {
    tuner_.tuning_.pooled = ap;
    const Index length = CriterionValue::length(descent_.parameters());
    Measured found{ap, std::vector(context_.statistics.dropped.size(), missing)};
    PooledMean mean(length);
    PooledMean change(1);
    const auto add_batch = [&](const std::vector<Index>& batch) {
      const bool converged =
          tuner_.evaluate(search, upload(context_.space, "pooled_members", list_of({0, std::ssize(batch)})));
      context_.resume_store.check();
      const auto values = on_host(context_.space, tuner_.descents_.values);
      for (Index member = 0; converged && member < std::ssize(batch); ++member) {
        const Index group = batch[member];
        const Index rows = context_.statistics.totals(group).rows;
        const double value = CriterionValue(descent_.parameters(), row_of(values, member)).value();
        if (!std::isfinite(value)) continue;
        found.by_group[group] = value;
        mean.add(rows, std::span(row_of(values, member), length));
        const double rise = base_.by_group.empty() ? missing : value - base_.by_group[group];
        if (std::isfinite(rise)) change.add(rows, std::span(&rise, 1));
      }
    };
    ranks_.collective_try([&] { tuner_.for_batches(groups_, add_batch); });
    found.mean = mean.finish(ranks_);
    found.rise = change.finish(ranks_)[0];
    return found;
  }

  Tuner& tuner_;
  const SolveContext& context_;
  const std::vector<Index>& groups_;
  const Communicator& ranks_;
  Descents descent_;
  Measured base_;  ///< at the point that was accepted last
  Measured trial_;
};

double Tuner::measure_pool(const std::vector<Index>& groups, const Communicator& ranks) {
  PooledMean mean(1);
  ranks.collective_try([&] {
    for_batches(groups, [&](const std::vector<Index>& batch) {
      static_cast<void>(solve_and_measure(batch));
      context_.resume_store.check();
      for (const Index group : batch) {
        const Noise own(row_of(tuning_.noise, group));
        if (own.variance() > 0) mean.add(context_.statistics.totals(group).rows, std::span(&own.gamma(), 1));
      }
    });
  });
  double gamma = mean.finish(ranks)[0];
  ranks.broadcast(&gamma, sizeof gamma);
  return gamma;
}

void Tuner::descend_pool(Search search, Course::Start start, const std::vector<Index>& groups,
                         const Communicator& ranks) {
  Pool all(*this, groups, ranks);
  all.find_brackets();
  all.descend(search, start);
}

void Tuner::pool(const std::vector<Index>& groups, const Communicator& ranks) {
  Pool all(*this, groups, ranks);
  all.find_brackets();
  all.descend(Search::plain, Course::Start::twice);
  if (tuning_.noise.extent(1) == 0) return;
  const double gamma = measure_pool(groups, ranks);
  for (const Search search : is_missing(gamma) ? std::vector<Search>() : later_searches(gamma))
    all.descend(search, Course::Start::twice);
}

}  // namespace tamarack::internal
