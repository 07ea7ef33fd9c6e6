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

namespace tamarack {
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

/// A new file that is removed unless it takes a target's place.
class TemporaryFile {
 public:
  TemporaryFile(const fs::path& folder, const std::string& name, mode_t permissions)
      : path_(folder / fmt::format(".tamarack-{}-{:x}.part", getpid(),
                                   std::chrono::system_clock::now().time_since_epoch().count())),
        file_(open(path_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, permissions), name, "write") {
    unfinished = path_.c_str();
  }
  ~TemporaryFile() {
    unlink(path_.c_str());
    unfinished = nullptr;
  }
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  TemporaryFile(TemporaryFile&&) = delete;
  TemporaryFile& operator=(TemporaryFile&&) = delete;

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] const Descriptor& file() const { return file_; }

  void become(const fs::path& target) {
    if (fsync(file_.number()) != 0) throw_system_error("write", file_.name());
    file_.close();
    if (rename(path_.c_str(), target.c_str()) != 0) throw_system_error("write", file_.name());
  }

 private:
  std::string path_;
  Descriptor file_;
};

constexpr mode_t owner_only = 0600;
constexpr mode_t as_umask_allows = 0666;

void replace(const fs::path& target, const std::string& name, const std::function<void(const TemporaryFile&)>& write) {
  struct stat older{};
  const bool replaces = stat(target.c_str(), &older) == 0;
  TemporaryFile temporary(target.parent_path(), name, replaces ? owner_only : as_umask_allows);
  write(temporary);
  if (replaces) {
    // Not every user may give a file away, nor every file system keep a mode; the result is still wanted.
    [[maybe_unused]] const int owned = fchown(temporary.file().number(), older.st_uid, older.st_gid);
    fchmod(temporary.file().number(), older.st_mode & ACCESSPERMS);
  }
  temporary.become(target);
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
  const TemporaryFile trial(target_.parent_path(), name_, owner_only);
}

void OutputFile::write_stream(const std::function<void(const Descriptor&)>& write) const {
  if (kind_ == Kind::file) {
    return replace(target_, name_, [&](const TemporaryFile& temporary) { write(temporary.file()); });
  }
  const int number = kind_ == Kind::device ? open(target_.c_str(), O_WRONLY | O_CLOEXEC) : dup(STDOUT_FILENO);
  Descriptor stream(number, name_, "write");
  write(stream);
  stream.close();
}

void OutputFile::write_path(const std::function<void(const std::string&)>& write) const {
  if (kind_ == Kind::file) {
    return replace(target_, name_, [&](const TemporaryFile& temporary) { write(temporary.path()); });
  }
  const TemporaryFile staged(fs::temp_directory_path(), "a temporary copy of " + name_, owner_only);
  write(staged.path());
  write_stream([&](const Descriptor& stream) {
    std::vector<char> buffer(std::size_t{1} << 18U);
    while (const std::size_t count = staged.file().read(buffer.data(), buffer.size())) {
      stream.write({buffer.data(), count});
    }
  });
}

void remove_unfinished_output() noexcept {
  if (const char* path = unfinished) unlink(path);
}

}  // namespace tamarack
