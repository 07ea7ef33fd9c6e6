#include "model/fit.hpp"

#include <algorithm>
#include <cmath>

#include <tamarack/error.hpp>

#include "core/random.hpp"
#include "design/facts.hpp"
#include "design/learn.hpp"
#include "model/solve_groups.hpp"

namespace tamarack::internal {
namespace {

/// A rough count of what a solve costs, in rows. The levels of categories are not known yet.
double solve_cost(const Formula& formula, const FitOptions& options) {
  double columns = 1;
  double nonzeros = 2;
  for (const Term& term : formula.terms) {
    double own_columns = 1;
    double own_nonzeros = 1;
    for (int margin = term.first_margin; margin < term.first_margin + term.margins; ++margin) {
      const Shape shape = std::visit([](const auto& effect) { return effect.shape(); }, formula.margins[margin].effect);
      own_columns *= static_cast<double>(std::max<Index>(1, shape.columns));
      own_nonzeros *= static_cast<double>(std::max<Index>(1, shape.nonzeros()));
    }
    columns += own_columns;
    nonzeros += own_nonzeros;
  }
  const bool tuned = !options.ap && std::ranges::count(formula.stated_ap, std::optional<double>()) > 0;
  const double dense =
      (tuned ? 30 : 1) * (std::pow(columns, 3) + 100 * columns * columns) / (nonzeros * nonzeros + 1000);
  // On the matrix-free path, each iteration costs a few rows per coefficient.
  return columns > 1500 ? std::min(dense, columns) : dense;
}

}  // namespace

ShardRequest shard_to_fit(const Formula& formula, const FitOptions& options,
                          const std::vector<ColumnRequest>& requests) {
  return {options.group, names_of(requests), {solve_cost(formula, options), !formula.reads_history()}};
}

Trainer::Trainer(const ExecutionSpace& space, const Shard& shard, const Formula& formula, const FitOptions& options,
                 RowSelector selector, bool repeats)
    : space_(space),
      shard_(shard),
      blocks_(space, shard, formula, {options.time, formula.target, options.weights, std::move(selector)}),
      repeats_(repeats),
      memory_(memory_budget(options.solving.memory, shard.ranks())),
      blank_{options, {}, shard.keys(), shard.groups(), {}, !shard.team().is_root(), shard.rows_without_key()} {
  check_options(formula, options);
  if (shard.source().rows == 0) throw Error("the table has no rows");
  FactFinder facts(formula, memory_ / 2);
  shard.ranks().together([&] {
    Workers workers(space);
    std::vector<Table> tails;
    survey_ =
        survey_groups(workers, blocks_, std::ssize(formula.inputs), [&](const LoadedBlock& block, const auto& usable) {
          facts.see(block.rows, usable);
          if (block.timeline) tails.push_back(block.timeline->tail(block.table, formula, usable));
        });
    blank_.history = concatenate(tails);
  });
  sum_up_survey();
  if (usable_rows_ == 0) {
    throw Error("no row is usable: each lacks its target, its weight, an input or a group key, or has weight 0");
  }
  facts_ = facts.finish(shard.ranks());
  shard.ranks().together([&] { blocks_.index_levels(facts_); });
}

void Trainer::sum_up_survey() {
  constexpr std::uint64_t mask = (std::uint64_t{1} << 40U) - 1;  // the sum over ranks cannot overflow
  for (Index group = 0; !blank_.is_copy && group < shard_.groups().size(); ++group) {
    usable_rows_ += survey_.totals(group).rows;
    checksum_ += RandomStream(shard_.groups().begin + group, survey_.dropped[group]).bits(survey_.checksums[group]);
  }
  const std::vector<Index> sums = shard_.ranks().sum({usable_rows_, static_cast<Index>(checksum_ & mask)});
  usable_rows_ = sums[0];
  checksum_ = static_cast<std::uint64_t>(sums[1]) & mask;
}

Plan Trainer::plan_for(const Basis& basis, Index knobs) const {
  const FitOptions& options = blank_.options;
  const JobSize job{shard_.groups().size(),
                    static_cast<double>(usable_rows_) / static_cast<double>(blank_.groups()),
                    Workers(space_).count(),
                    memory_,
                    shard_.bytes() + static_cast<double>(shard_.groups().size()) * bytes_per_group(basis, options),
                    knobs,
                    options.covariance,
                    repeats_ || (options.pool && knobs > 0)};
  return make_plan(basis, job, options.solving);
}

Model Trainer::fit(const Formula& formula, FitMonitor& monitor) {
  Model model = blank_;
  std::vector<Knob> knobs;
  Plan plan;
  shard_.ranks().together([&] {
    model.basis = Basis(formula, facts_);
    knobs = find_knobs(model.basis, model.options.ap);
    plan = plan_for(model.basis, std::ssize(knobs));
    model.fits = start_fits(model.basis, model.options, survey_);
  });
  if (!state_) {
    shard_.ranks().together([&] { learn_state(model.basis, blocks_, survey_, memory_ / 2, model.fits.state); });
    state_ = model.fits.state;
  }
  model.fits.state = *state_;
  solve_groups({space_, blocks_, survey_, plan, knobs, kept_, checksum_}, model, monitor);
  const auto share = [&](auto, auto, const auto& field) {
    shard_.team().broadcast(field.data(), field.size() * sizeof(*field.data()));
  };
  for_each_field(model.basis, model.options, share, model.fits);
  return model;
}

Model Trainer::fit(const Formula& formula) {
  FitMonitor nobody;
  return fit(formula, nobody);
}

Model gather_model(Model model, const Communicator& ranks) {
  if (ranks.size() == 1) return model;
  HostFits all;
  ranks.together([&] { all = allocate_fits<Kokkos::HostSpace>(model.basis, model.options, model.groups()); });
  const auto gather = [&](auto, auto, const auto& own, const auto& joined) {
    std::ranges::copy(ranks.gather_all(std::vector(own.data(), own.data() + (model.is_copy ? 0 : own.size()))),
                      joined.data());
  };
  for_each_field(model.basis, model.options, gather, model.fits, all);
  model.history = merge_tables(model.history, [](const Table& table) { return table; }, ranks);
  model.fits = all;
  model.held = {0, model.groups()};
  model.is_copy = false;
  return model;
}

Model fit(const ExecutionSpace& space, const Table& table, const Formula& formula, const FitOptions& options) {
  const Shard shard(Source::of(table), shard_to_fit(formula, options, columns_to_fit(formula, options)), {});
  return Trainer(space, shard, formula, options).fit(formula);
}

}  // namespace tamarack::internal
