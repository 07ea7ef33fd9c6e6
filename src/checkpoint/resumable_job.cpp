#include "checkpoint/resumable_job.hpp"

#include <bit>

#include "checkpoint/checkpointing_monitor.hpp"
#include "core/text.hpp"

namespace tamarack::internal {
namespace {

constexpr Index whole_job = -1;

/// A column as numbers that do not depend on how a file spells them.
std::vector<Column> as_any_format_has(const Column& stored, const std::string& name,
                                      const TimeEncoding& time_encoding) {
  if (name == time_encoding.time || time_encoding.own.contains(name)) {
    if (const std::optional<Times> times = time_encoding.times_if_any(stored, name))
      return {times->instants, times->wall};
  }
  const Column column = stored.as_labels();
  if (!column.is_text()) return {column};
  std::vector<double> numbers = stand_ins_of(column);
  for (std::size_t code = 0; code < numbers.size(); ++code) {
    const double value = parse_value(column.texts()[code]).value_or(missing);
    if (std::fabs(value) < exact_integers) numbers[code] = value;
  }
  return {map_values(column, [&](double code) { return numbers[static_cast<std::size_t>(code)]; })};
}

/// Of every row's values, its group and its place in the table. It does not depend on how the rows are divided.
std::uint64_t checksum_of(const Shard& shard) {
  std::uint64_t total = 0;
  shard.ranks().collective_try([&] {
    for (Index number = 0; number < shard.blocks(); ++number) {
      const Block block = shard.load(number);
      std::vector<std::uint64_t> hashes(block.table.rows());
      for (const std::string& name : shard.columns()) {
        for (const Column& column : as_any_format_has(block.table[name], name, shard.time_encoding())) {
          for_host_parts("checksum", column.size(), [&](int /*part*/, Span rows) {
            for (Index row = rows.begin; row < rows.end; ++row) {
              const double value = column.value(row) + 0.0;
              hashes[row] = mix_bits(hashes[row], std::isnan(value) ? 1 : std::bit_cast<std::uint64_t>(value));
            }
          });
        }
      }
      block.grouping.for_rows([&](Index group, Index row) {
        total += mix_bits(mix_bits(hashes[row], shard.groups().begin + block.groups.begin + group),
                          block.table.origin().of(row));
      });
    }
  });
  return shard.ranks().sum_checksums(total);
}

}  // namespace

ResumableJob::ResumableJob(Checkpoint checkpoint, const std::string& formula, const FitOptions& options,
                           const Bytes& more, const std::vector<const Shard*>& shards)
    : ranks_(shards[0]->ranks()), checkpoint_(std::move(checkpoint)), timer_(checkpoint_.interval()) {
  if (checkpoint_.interval() == infinity && !checkpoint_.resumes()) return;
  std::uint64_t checksum = 0;
  for (const Shard* shard : shards) checksum = mix_bits(checksum, checksum_of(*shard));
  ranks_.collective_try(
      [&] { checkpoint_.open(formula, options, more, shards[0]->keys(), checksum, shards[0]->groups()); });
  if (checkpoint_.interval() < infinity) listening_.emplace();
}

Bytes ResumableJob::recall() const {
  Bytes state;
  ranks_.collective_try([&] {
    if (ranks_.is_root()) state = checkpoint_.recall_state(whole_job, 0);
  });
  ranks_.broadcast(state);
  return state;
}

Model ResumableJob::fit(Trainer& trainer, const Formula& formula, std::uint64_t name) const {
  CheckpointingMonitor monitor(checkpoint_.part(name), false);
  return trainer.fit(formula, monitor);
}

bool ResumableJob::write(const std::function<Bytes()>& progress) {
  bool is_kept = false;
  timer_.write([&] {
    Bytes state;
    ranks_.collective_try([&] { state = progress(); });
    // The state says that these steps are done, so it is kept only if every rank wrote its records.
    if (ranks_.sum(checkpoint_.has_failed() ? 1 : 0) > 0 || !ranks_.is_root()) return;
    checkpoint_.keep_state(whole_job, 0, state);
    is_kept = !checkpoint_.has_failed();
  });
  return is_kept;
}

bool ResumableJob::is_stopping() const { return ranks_.sum(listening_ && StopRequest::is_raised() ? 1 : 0) > 0; }

void ResumableJob::stop(const std::function<Bytes()>& progress) {
  write(progress);
  throw StopRequest::error();
}

void ResumableJob::finish_step(const std::function<Bytes()>& progress) {
  if (is_stopping()) stop(progress);
  if (ranks_.sum(timer_.is_due() ? 1 : 0) == 0) return;
  const bool is_kept = write(progress);
  ranks_.collective_try([&] {
    if (is_kept) checkpoint_.remove_parts();
  });
}

void ResumableJob::finish_steps(const std::function<Bytes()>& progress) {
  // Writing the output may yet fail.
  if (ranks_.sum(checkpoint_.is_in_use() ? 1 : 0) > 0) write(progress);
  listening_.reset();
}

void ResumableJob::close(Index restored, const std::string& step_name, Outcome& outcome) const {
  if (ranks_.is_root()) checkpoint_.remove();
  if (checkpoint_.resumes()) outcome.notes.push_back(counted(restored, step_name) + " restored from the checkpoint");
  checkpoint_.report_trouble(ranks_, outcome);
}

}  // namespace tamarack::internal
