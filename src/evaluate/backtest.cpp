#include "evaluate/backtest.hpp"

#include "checkpoint/progress_line.hpp"
#include "core/text.hpp"
#include "model/status_counts.hpp"

namespace tamarack::internal {
namespace {

std::optional<Duration> span_if_any(const std::string& text) {
  return text.empty() ? std::nullopt : std::optional(Duration::parse(text));
}

ForecastOptions bounds_wanted(const BacktestOptions& steps) {
  return {.interval = steps.interval, .quantiles = steps.quantiles};
}

FitOptions with_covariance_for(const BacktestOptions& steps, FitOptions options) {
  options.covariance = options.covariance || bounds_wanted(steps).needs_covariance(options);
  return options;
}

/// Checks all that can be checked before any data is read.
ShardRequest shard_to_backtest(const Formula& formula, const FitOptions& options, const BacktestOptions& steps,
                               const ResultColumns& columns) {
  if (options.from.empty()) throw UsageError("a backtest needs its first origin, --from");
  if (steps.one_step && !steps.gap.empty())
    throw UsageError("--gap hides targets that --one-step would read, so they do not go together");
  check_options(formula, options);
  static_cast<void>(Duration::parse(steps.every));
  static_cast<void>(span_if_any(steps.window));
  static_cast<void>(span_if_any(steps.gap));
  ShardRequest request = shard_to_fit(formula, options);
  request.data.row_bytes += 24 + 16 * static_cast<double>(columns.count);
  return request;
}

}  // namespace

Backtest::Backtest(const ExecutionSpace& space, const Dataset& dataset, Formula formula, FitOptions options,
                   BacktestOptions steps, const Communicator& ranks)
    : space_(space),
      formula_(std::move(formula)),
      options_(with_covariance_for(steps, std::move(options))),
      steps_(std::move(steps)),
      columns_(formula_, options_, bounds_wanted(steps_)),
      shard_(dataset, shard_to_backtest(formula_, options_, steps_, columns_), ranks),
      origins_(shard_, options_.from, options_.until, Duration::parse(steps_.every), span_if_any(steps_.window),
               span_if_any(steps_.gap)),
      scores_(shard_, formula_, columns_),
      leads_(origins_, formula_, columns_),
      store_(shard_, origins_, columns_.names) {}

void Backtest::run(Checkpoint checkpoint, bool shows_progress) {
  job_ = std::make_unique<ResumableJob>(
      std::move(checkpoint), formula_.text, options_,
      pack(steps_.every, steps_.window, steps_.one_step, steps_.gap, columns_.names, columns_.levels),
      std::vector<const Shard*>{&shard_});
  Unpacker earlier(job_->recall());
  const Counts kept = earlier.at_end() ? counts_ : earlier.get<Counts>();
  const auto see = [&](const Block& block, const HostMatrix<double>& results) { score(block, results); };
  if (kept.origins > 0 && store_.restore(job_->checkpoint(), origins_.forecasts(kept.origins), see)) {
    counts_ = kept;
    unpredicted_.add_packed(earlier);
  }
  restored_ = counts_.origins;
  ProgressLine line(shows_progress);
  HeldError error;
  error.attempt([&] {
    while (counts_.origins < origins_.size()) {
      run_next_origin();
      line.show(static_cast<double>(counts_.origins - restored_) / static_cast<double>(origins_.size() - restored_));
    }
  });
  line.end();
  error.share({});
  trainer_.reset();
  job_->finish_steps([&] { return progress(); });
  scores_.finish();
  leads_.finish(shard_.ranks());
}

void Backtest::run_next_origin() {
  const Index origin = counts_.origins;
  try {
    const Unpredicted own = prepare(origin) ? predict(origin) : pass_over(origin);
    unpredicted_.add(own.summed_over(shard_.ranks()));
  } catch (const UsageError&) {
    throw;
  } catch (const Error& error) {
    if (job_->is_stopping()) job_->stop([&] { return progress(); });
    throw Error("at the origin " + origins_.name(origin) + ": " + error.what());
  }
  ++counts_.origins;
  job_->finish_step([&] { return progress(); });
}

Bytes Backtest::progress() {
  store_.write(job_->checkpoint());
  Packer packer;
  packer.put(counts_);
  unpredicted_.pack_into(packer);
  return std::move(packer).finish();
}

bool Backtest::prepare(Index origin) {
  try {
    if (trainer_) {
      trainer_->move_to(origins_.training(origin), origins_.added(origin));
    } else {
      FitOptions options = options_;
      options.from = options.until = "";
      trainer_ =
          std::make_unique<Trainer>(space_, shard_, formula_, options, origins_.training(origin), origins_.grows());
    }
    return true;
  } catch (const NoUsableRow&) {
    if (++counts_.unfitted_origins == origins_.size()) throw;
    trainer_.reset();
    return false;
  }
}

Unpredicted Backtest::predict(Index origin) {
  const Communicator& ranks = shard_.ranks();
  const Model model = job_->fit(*trainer_, formula_, origin);
  ranks.collective_try([&] { trainer_->blocks().select(origins_.forecast(origin)); });
  const Unpredicted unpredicted = ranks.collective_make([&] {
    ForecastOptions wanted = bounds_wanted(steps_);
    if (!steps_.one_step) wanted.hidden = origins_.hidden(origin);
    Forecaster forecaster(space_, model, trainer_->blocks(), wanted);
    forecaster.for_blocks(
        [&](Index number, const Block& block, const HostMatrix<double>& results) { keep(number, block, results); });
    return forecaster.own_unpredicted();
  });
  counts_.failed_fits += StatusCounts(model, ranks).failed();
  return unpredicted;
}

Unpredicted Backtest::pass_over(Index origin) {
  return shard_.ranks().collective_make([&] {
    Unpredicted unpredicted;
    for (Index number = 0; number < shard_.blocks(); ++number) {
      const Block block = shard_.load(number, origins_.forecast(origin));
      keep(number, block, no_forecasts(columns_.count, block.table.rows()));
      for (const Span& rows : block.grouping.groups) unpredicted.add(Unpredicted::unfitted_group, rows.size());
    }
    return unpredicted;
  });
}

void Backtest::score(const Block& block, const HostMatrix<double>& results) {
  scores_.add(block, results);
  leads_.add(block, results);
}

void Backtest::keep(Index number, const Block& block, const HostMatrix<double>& results) {
  score(block, results);
  store_.add(number, block, results);
}

std::vector<std::string> Backtest::names() const {
  std::vector<std::string> all = columns_.names;
  all.insert(all.begin(), "actual");
  return all;
}

RowResults Backtest::take_results() {
  return {shard_, names(), [&](Index number) {
            const Table table = shard_.load(number).table;
            Table results = store_.take(number, table.rows());
            results.add("actual", map_values(table[formula_.target].as_numbers(formula_.target), std::identity()));
            results.set_origin(table.origin());
            return results;
          }};
}

Outcome Backtest::close() const {
  Unpredicted own = shard_.ranks().is_root() ? unpredicted_ : Unpredicted();
  own.add(Unpredicted::repeated, trainer_ ? trainer_->blocks().repeated_rows() : 0);
  Outcome outcome{total_unpredicted(own, shard_, span()).describe(), counts_.failed_fits > 0};
  if (counts_.unfitted_origins > 0)
    outcome.notes.push_back(counted(counts_.unfitted_origins, "origin") + " had no usable row to fit");
  if (outcome.some_groups_failed)
    outcome.notes.push_back(counted(counts_.failed_fits, "fit") + " of a group at an origin failed");
  job_->close(restored_, "origin", outcome);
  return outcome;
}

}  // namespace tamarack::internal
