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

}  // namespace

void tune_pooled(const Training& training, Route& route, const std::vector<Index>& groups, const HostFits& fits,
                 const Communicator& ranks) {
  const auto knobs = static_cast<int>(training.knobs.size());

  HostDescent descent(mean_brackets(knobs, route, groups, fits, ranks));
  descent.view().start(true);
  std::vector<double> at_base(fits.rows.size(), missing);
  std::vector<double> at_trial;
  std::optional<double> base_value;
  bool accepted = false;
  while (true) {
    // The root alone decides, so that no rounding can part the ranks.
    std::vector<double> order{descent.is_finished() ? 1.0 : 0.0, accepted ? 1.0 : 0.0};
    for (int j = 0; j < knobs; ++j) order.push_back(descent.view().ap(j));
    ranks.broadcast(order.data(), std::ssize(order) * sizeof(double));
    if (order[1] != 0) at_base = at_trial;
    for (const Index group : groups) {
      for (int j = 0; j < knobs; ++j) fits.ap(group, training.knobs[j].margin) = order[2 + j];
    }
    if (order[0] != 0) return;

    PooledMean score(Score::length(knobs));
    PooledMean change(1);
    at_trial.assign(at_base.size(), missing);
    ranks.together([&] {
      route.visit_scores(groups, [&](Index group, const Score& own) {
        if (!std::isfinite(own.value())) return;
        at_trial[group] = own.value();
        score.add(fits.rows(group), std::span(own.numbers(), Score::length(knobs)));
        if (const double rise = own.value() - at_base[group]; std::isfinite(rise))
          change.add(fits.rows(group), std::span(&rise, 1));
      });
    });
    std::vector<double> numbers = score.finish(ranks);
    const double rise = change.finish(ranks)[0];
    if (!ranks.is_root()) continue;
    const Score found(knobs, numbers.data());
    if (base_value) found.value() = *base_value + rise;
    accepted = descent.view().accepts(found.value());
    if (accepted) base_value = found.value();
    descent.view().advance(found);
  }
}

}  // namespace tamarack::internal
