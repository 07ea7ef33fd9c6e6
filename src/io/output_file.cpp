#include "io/output_file.hpp"

#include <atomic>
#include <cerrno>
#include <chrono>
#include <optional>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <tamarack/error.hpp>
#include <unistd.h>

namespace tamarack::internal {
namespace {

namespace fs = std::filesystem;
using FileStatus = std::optional<struct stat>;

std::atomic<const char*> unfinished = nullptr;

FileStatus status_of(const std::string& path, int stream) {
  struct stat status{};
  const int result = path == standard_stream ? fstat(stream, &status) : stat(path.c_str(), &status);
  return result == 0 ? FileStatus(status) : std::nullopt;
}

bool same_file(const FileStatus& a, const FileStatus& b) {
  return a && b && a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/// Unlike `canonical`, this also follows a link to a file that does not exist yet.
fs::path follow_links(fs::path path, const std::string& name) {
  constexpr int most_links = 40;
  for (int link = 0; link < most_links; ++link) {
    std::error_code not_a_link;
    const fs::path next = fs::read_symlink(path, not_a_link);
    if (not_a_link) return path;
    path = path.parent_path() / next;
  }
  errno = ELOOP;
  throw_system_error("write", name);
}

std::string temporary_path(const fs::path& folder) {
  return folder /
         fmt::format(".tamarack-{}-{:x}.part", getpid(), std::chrono::system_clock::now().time_since_epoch().count());
}

}  // namespace

OutputFile::OutputFile(const std::string& path, const std::vector<std::string>& inputs)
    : target_(path), name_(path == standard_stream ? "standard output" : describe_path(path)) {
  if (path.empty()) throw UsageError("the output's name is empty");
  const FileStatus status = status_of(path, STDOUT_FILENO);
  if (!status && errno != ENOENT) throw_system_error("write", name_);
  for (const std::string& input : inputs) {
    if (status && S_ISREG(status->st_mode) && same_file(status, status_of(input, STDIN_FILENO))) {
      throw UsageError("the output " + name_ + " would overwrite the input " + describe_path(input));
    }
  }
  if (same_file(status, status_of(std::string(standard_stream), STDOUT_FILENO))) {
    kind_ = Kind::standard_output;
    return;
  }
  if (status && S_ISDIR(status->st_mode)) throw Error("cannot write " + name_ + ": it is a directory");
  if (status && access(path.c_str(), W_OK) != 0) throw_system_error("write", name_);
  if (status && !S_ISREG(status->st_mode)) {
    kind_ = Kind::device;
    return;
  }
  target_ = follow_links(target_, name_);
  try {
    const Draft trial(*this, false);
  } catch (const Error& error) {
    // The job's own checkpoint may hold the room, and gives it up in the end.
    if (!is_lack_of_room(error) || !fs::exists(path + std::string(checkpoint_suffix))) throw;
  }
}

void OutputFile::write_stream(const std::function<void(const Descriptor&)>& write) const {
  Draft draft(*this, false);
  write(draft.file());
  draft.publish();
}

Draft::Draft(OutputFile output, bool seekable)
    : output_(std::move(output)),
      path_(choose_path(seekable)),
      file_(path_.empty() ? open_stream() : open_temporary()) {
  if (!path_.empty()) unfinished = path_.c_str();
}

Draft::~Draft() {
  if (path_.empty()) return;
  // HDF5 keeps a file open that it failed to close, and so its room on the disk.
  [[maybe_unused]] const int emptied = file_.number() < 0 ? 0 : ftruncate(file_.number(), 0);
  unlink(path_.c_str());
  unfinished = nullptr;
}

std::string Draft::choose_path(bool seekable) const {
  if (output_.kind_ == OutputFile::Kind::file) return temporary_path(output_.target_.parent_path());
  return seekable ? temporary_path(fs::temp_directory_path()) : "";
}

Descriptor Draft::open_stream() const {
  const bool is_device = output_.kind_ == OutputFile::Kind::device;
  return {is_device ? open(output_.target_.c_str(), O_WRONLY | O_CLOEXEC) : dup(STDOUT_FILENO), output_.name_, "write"};
}

Descriptor Draft::open_temporary() const {
  constexpr mode_t owner_only = 0600;
  constexpr mode_t as_umask_allows = 0666;
  const bool is_file = output_.kind_ == OutputFile::Kind::file;
  const mode_t permissions = is_file && access(output_.target_.c_str(), F_OK) != 0 ? as_umask_allows : owner_only;
  const std::string name = (is_file ? "" : "a temporary copy of ") + output_.name_;
  return {open(path_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, permissions), name, "write"};
}

void Draft::publish() {
  if (path_.empty()) return file_.close();
  if (output_.kind_ != OutputFile::Kind::file) {
    Descriptor stream = open_stream();
    std::vector<char> buffer(std::size_t{1} << 18U);
    while (const std::size_t count = file_.read(buffer.data(), buffer.size())) stream.write({buffer.data(), count});
    return stream.close();
  }
  if (struct stat older{}; stat(output_.target_.c_str(), &older) == 0) {
    // Not every user may give a file away, nor every file system keep a mode; the result is still wanted.
    [[maybe_unused]] const int owned = fchown(file_.number(), older.st_uid, older.st_gid);
    fchmod(file_.number(), older.st_mode & ACCESSPERMS);
  }
  file_.sync();
  file_.close();
  if (rename(path_.c_str(), output_.target_.c_str()) != 0) throw_system_error("write", output_.name_);
}

void remove_unfinished_output() noexcept {
  if (const char* path = unfinished) unlink(path);
}

}  // namespace tamarack::internal
