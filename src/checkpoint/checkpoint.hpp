// A folder beside a job's output, in which its work is kept until that is written. The names of the files tell the
// options, the data and the groups that they are for. So any number of ranks can go on from them, and a job that was
// started by mistake destroys nothing. A write that fails does not stop the job, and is kept for `report_trouble`.
#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <set>

#include <tamarack/jobs.hpp>

#include "cluster/communicator.hpp"
#include "core/bytes.hpp"
#include "core/descriptor.hpp"
#include "data/grouping.hpp"

namespace tamarack::internal {

class Checkpoint {
 public:
  /// One that keeps nothing.
  Checkpoint() = default;
  explicit Checkpoint(const FitJob& job);

  /// One of its own for a part of the job, which may be one fit of many. This one must have been opened.
  [[nodiscard]] Checkpoint part(std::uint64_t name) const;

  /// Infinite if nothing is kept.
  [[nodiscard]] double interval() const { return interval_; }
  [[nodiscard]] bool resumes() const { return resumes_; }
  [[nodiscard]] bool is_in_use() const { return in_use_; }
  [[nodiscard]] bool has_failed() const { return has_failed_; }

  /// Adds a note if a write failed on any rank, here or in a part. Every rank takes part.
  void report_trouble(const Communicator& ranks, Outcome& outcome) const;

  /// Says what the job is, and which groups this rank writes of. `more` is what else the job was told, and `checksum`
  /// is of its data. If the job resumes, this throws unless the folder is empty or has files for it.
  void open(const std::string& formula, const FitOptions& options, const Bytes& more, const GroupKeys& keys,
            std::uint64_t checksum, Span groups);

  /// Adds to this rank's own file.
  void append(const Bytes& record);

  /// Where a record of an earlier run lies.
  struct Place {
    std::filesystem::path file;
    Index offset;
  };

  /// The whole records that earlier runs appended, on ranks that had any of these groups.
  void visit_records(Span groups, const std::function<void(Bytes, const Place&)>& visit) const;
  [[nodiscard]] static Bytes read_record(const Place& place);

  // A state is replaced whole. It is for one group, or with -1 for all.
  void keep_state(Index group, int kind, const Bytes& state);
  void drop_states(Index group);
  /// Of an earlier run.
  [[nodiscard]] bool has_state(Index group, int kind) const { return earlier_states_.contains({group, kind}); }
  [[nodiscard]] Bytes recall_state(Index group, int kind) const;

  /// Runs `write`, which writes the job's output. If the disk is full, this moves its files to memory and tries again,
  /// and puts them back if that fails too. Every rank takes part, and `write` must throw on all or none.
  void make_room_for(const std::function<void()>& write, const Communicator& ranks);

  /// Those of this job's parts.
  void remove_parts() const;

  /// Every run's files, and the folder unless it holds others.
  void remove() const;

 private:
  using StateKey = std::pair<Index, int>;

  Checkpoint(std::filesystem::path folder, double interval, bool resumes)
      : folder_(std::move(folder)), interval_(interval), resumes_(resumes) {}

  [[nodiscard]] std::vector<std::filesystem::path> files() const;
  /// With those in its parts.
  [[nodiscard]] std::vector<std::string> all_files() const;
  [[nodiscard]] std::filesystem::path path_of(Span groups, std::uint64_t tag, std::string_view extension) const;
  [[nodiscard]] std::filesystem::path state_path(Index group, int kind) const;
  [[nodiscard]] Descriptor create(const std::filesystem::path& path);
  void try_writing(const std::function<void()>& write);

  std::filesystem::path folder_;
  double interval_ = infinity;
  bool resumes_ = false;
  std::string options_mark_;
  std::string data_mark_;
  Span groups_;
  std::vector<std::filesystem::path> earlier_logs_;
  std::set<StateKey> earlier_states_;
  std::set<StateKey> states_;  ///< this run's too
  std::optional<Descriptor> log_;
  bool in_use_ = false;
  bool has_failed_ = false;
  std::shared_ptr<std::string> trouble_ = std::make_shared<std::string>();  ///< shared with the parts
};

/// Tells when the next write is due.
class WriteTimer {
 public:
  explicit WriteTimer(double seconds) : seconds_(seconds) {}

  [[nodiscard]] bool is_due() const { return elapsed() >= seconds_ + delay_; }
  void restart() { *this = WriteTimer(seconds_); }

  /// Restarts after a write, and waits long enough for writing to take a tenth of the time at most.
  void write(const std::function<void()>& step) {
    const double owed = std::max(0.0, delay_ - elapsed());
    restart();
    step();
    delay_ = owed + 10 * elapsed();
  }

 private:
  [[nodiscard]] double elapsed() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

  double seconds_;
  double delay_ = 0;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace tamarack::internal
