#include "checkpoint/checkpoint.hpp"

#include <charconv>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <tamarack/config.h>
#include <tamarack/error.hpp>
#include <unistd.h>

#include "core/text.hpp"
#include "model/option_schema.hpp"
#include "model/results.hpp"

namespace tamarack::internal {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view log_extension = ".fits";
constexpr std::string_view state_extension = ".state";
constexpr std::string_view draft_extension = ".draft";
constexpr std::string_view part_extension = ".part";

/// Before each record. One that a crash cut short, or that never reached the disk, fails its checksum.
struct Header {
  Index bytes;
  std::uint64_t checksum;
};

/// A name is OPTIONS-DATA-FIRST-END-TAG and an extension.
struct Name {
  explicit Name(const fs::path& file) : parts(split(file.stem().string(), '-')) {}

  [[nodiscard]] Index number(int part) const {
    return static_cast<Index>(std::min(1e18, std::fabs(parse_number(parts[part]).value_or(0))));
  }
  [[nodiscard]] int tag() const {
    int value = -1;
    std::from_chars(parts[4].data(), parts[4].data() + parts[4].size(), value, 16);
    return value;
  }
  [[nodiscard]] Span groups() const { return {number(2), number(3)}; }

  std::vector<std::string> parts;
};

void write_record(const Descriptor& file, const Bytes& record) {
  const Header header{std::ssize(record), checksum(record)};
  file.write({reinterpret_cast<const char*>(&header), sizeof header});
  file.write({record.data(), record.size()});
}

/// Empty unless a whole record starts there.
Bytes record_at(const Descriptor& file, Index file_size, Index offset) {
  Header header{};
  const Index left = file_size - offset - Index{sizeof header};
  if (left < 0) return {};
  file.read_at(offset, &header, sizeof header);
  if (header.bytes < 0 || header.bytes > left) return {};
  Bytes record(header.bytes);
  file.read_at(offset + Index{sizeof header}, record.data(), header.bytes);
  if (checksum(record) != header.checksum) record.clear();
  return record;
}

/// Nothing is kept beside a device or a pipe.
double interval_of(const FitJob& job) {
  if (!(job.checkpoint_seconds >= 0)) throw UsageError("--checkpoint-every must not be negative");
  std::error_code absent;
  return job.output == standard_stream || fs::is_other(fs::status(job.output, absent)) ? infinity
                                                                                       : job.checkpoint_seconds;
}

}  // namespace

Checkpoint::Checkpoint(const FitJob& job)
    : Checkpoint(job.output + std::string(checkpoint_suffix), interval_of(job), job.resume) {}

Checkpoint Checkpoint::part(std::uint64_t name) const {
  Checkpoint own(path_of({}, name, part_extension), interval_, resumes_);
  own.trouble_ = trouble_;
  return own;
}

fs::path Checkpoint::path_of(Span groups, std::uint64_t tag, std::string_view extension) const {
  return folder_ /
         fmt::format("{}-{}-{}-{}-{:x}{}", options_mark_, data_mark_, groups.begin, groups.end, tag, extension);
}

fs::path Checkpoint::state_path(Index group, int kind) const {
  return path_of({std::max<Index>(group, 0), group + 1}, kind, state_extension);
}

std::vector<fs::path> Checkpoint::files() const {
  std::vector<fs::path> found;
  std::error_code absent;
  if (folder_.empty()) return found;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_, absent)) {
    constexpr std::array extensions{log_extension, state_extension, draft_extension, part_extension};
    if (std::ranges::count(extensions, entry.path().extension().string()) > 0 && Name(entry.path()).parts.size() == 5)
      found.push_back(entry.path());
  }
  return found;
}

std::vector<std::string> Checkpoint::all_files() const {
  std::vector<std::string> found;
  for (const fs::path& file : files()) {
    if (file.extension() != part_extension) found.push_back(file);
    for (const fs::path& inner : Checkpoint(file, interval_, false).files()) found.push_back(inner);
  }
  return found;
}

void Checkpoint::open(const std::string& formula, const FitOptions& options, const Bytes& more, const GroupKeys& keys,
                      std::uint64_t checksum, Span groups) {
  std::vector<std::string> settings{TAMARACK_VERSION, formula};
  for (const Option& option : option_schema()) {
    if (!option.describes_machine) settings.push_back(text_of(option.value_in(options)));
  }
  for_each_result([&](const ResultField& field) { settings.emplace_back(field.name); });
  options_mark_ = fmt::format("{:016x}", internal::checksum(pack(settings, more)));
  checksum += internal::checksum(pack(keys.codes));
  for (const Labels& labels : keys.labels) checksum += internal::checksum(pack(labels.numbers, labels.texts));
  data_mark_ = fmt::format("{:016x}", checksum);
  groups_ = groups;
  if (!resumes_) return;

  const std::vector<fs::path> all = files();
  bool same_options = false;
  bool same_data = false;
  for (const fs::path& file : all) {
    const Name name(file);
    if (name.parts[0] != options_mark_) continue;
    same_options = true;
    if (name.parts[1] != data_mark_) continue;
    same_data = true;
    if (file.extension() == log_extension) earlier_logs_.push_back(file);
    if (file.extension() == state_extension) earlier_states_.emplace(name.groups().end - 1, name.tag());
  }
  states_ = earlier_states_;
  if (!all.empty() && !same_data) {
    throw Error(fmt::format("the checkpoint {} is from {}; leave out --resume to start again", describe_path(folder_),
                            same_options ? "other data" : "another formula, other options or another version"));
  }
}

Descriptor Checkpoint::create(const fs::path& path) {
  if (folder_.extension() == part_extension) mkdir(folder_.parent_path().c_str(), S_IRWXU);
  mkdir(folder_.c_str(), S_IRWXU);
  Descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR),
                  "the checkpoint " + describe_path(folder_), "write");
  in_use_ = true;
  return file;
}

void Checkpoint::try_writing(const std::function<void()>& write) {
  try {
    if (!has_failed_ && interval_ < infinity) write();
  } catch (const Error& error) {
    has_failed_ = true;
    *trouble_ = error.what();
  }
}

void Checkpoint::report_trouble(const Communicator& ranks, Outcome& outcome) const {
  const Bytes first =
      ranks.merge_all({trouble_->begin(), trouble_->end()},
                      [](const Bytes& earlier, const Bytes& later) { return earlier.empty() ? later : earlier; });
  if (!first.empty()) outcome.notes.emplace_back(first.begin(), first.end());
}

void Checkpoint::append(const Bytes& record) {
  try_writing([&] {
    // The ranks of a team have the same groups, and may start at one time.
    if (!log_)
      log_.emplace(create(path_of(
          groups_, mix_bits(std::chrono::system_clock::now().time_since_epoch().count(), getpid()), log_extension)));
    write_record(*log_, record);
  });
}

void Checkpoint::visit_records(Span groups, const std::function<void(Bytes, const Place&)>& visit) const {
  for (const fs::path& path : earlier_logs_) {
    if (const Span own = Name(path).groups(); own.begin >= groups.end || own.end <= groups.begin) continue;
    const Descriptor file = Descriptor::to_read(path);
    const auto size = static_cast<Index>(fs::file_size(path));
    for (Index offset = 0;;) {
      Bytes record = record_at(file, size, offset);
      if (record.empty()) break;
      const Place place{path, std::exchange(offset, offset + Index{sizeof(Header)} + std::ssize(record))};
      visit(std::move(record), place);
    }
  }
}

Bytes Checkpoint::read_record(const Place& place) {
  const Descriptor file = Descriptor::to_read(place.file);
  return record_at(file, static_cast<Index>(fs::file_size(place.file)), place.offset);
}

void Checkpoint::keep_state(Index group, int kind, const Bytes& state) {
  const fs::path path = state_path(group, kind);
  const fs::path draft = fs::path(path).replace_extension(draft_extension);
  try_writing([&] {
    unlink(draft.c_str());
    Descriptor file = create(draft);
    write_record(file, state);
    file.close();
    if (rename(draft.c_str(), path.c_str()) != 0) throw_system_error("write", file.name());
    states_.emplace(group, kind);
  });
  unlink(draft.c_str());
}

void Checkpoint::drop_states(Index group) {
  for (auto state = states_.lower_bound({group, 0}); state != states_.end() && state->first == group;) {
    unlink(state_path(group, state->second).c_str());
    earlier_states_.erase(*state);
    state = states_.erase(state);
  }
}

Bytes Checkpoint::recall_state(Index group, int kind) const {
  return has_state(group, kind) ? read_record({state_path(group, kind), 0}) : Bytes();
}

void Checkpoint::remove_parts() const {
  for (const fs::path& file : files()) {
    if (file.extension() == part_extension && file.filename().string().starts_with(options_mark_ + "-" + data_mark_))
      Checkpoint(file, interval_, false).remove();
  }
}

// NOLINTNEXTLINE(misc-no-recursion): parts have none of their own
void Checkpoint::remove() const {
  for (const fs::path& file : files()) {
    if (unlink(file.c_str()) != 0 && file.extension() == part_extension) Checkpoint(file, interval_, false).remove();
  }
  rmdir(folder_.c_str());
}

}  // namespace tamarack::internal
