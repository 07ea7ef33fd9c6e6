#include "core/descriptor.hpp"

#include <algorithm>
#include <cerrno>
#include <system_error>

#include <fcntl.h>
#include <fmt/format.h>
#include <tamarack/error.hpp>
#include <unistd.h>

#include "core/text.hpp"

namespace tamarack::internal {

Descriptor::Descriptor(int number, std::string name, std::string_view action)
    : number_(number), name_(std::move(name)) {
  if (number_ < 0) throw_system_error(action, name_);
}

Descriptor::~Descriptor() {
  if (number_ >= 0) ::close(number_);
}

Descriptor Descriptor::to_read(const std::string& path) {
  if (path == standard_stream) return {dup(STDIN_FILENO), "standard input", "read"};
  return {open(path.c_str(), O_RDONLY | O_CLOEXEC), describe_path(path), "read"};
}

std::size_t Descriptor::read(char* buffer, std::size_t capacity) const {
  std::size_t filled = 0;
  while (filled < capacity) {
    const ssize_t count = ::read(number_, buffer + filled, capacity - filled);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) throw_system_error("read", name_);
    if (count > 0) filled += count;
  }
  return filled;
}

void Descriptor::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = ::write(number_, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) throw_system_error("write", name_);
    if (count > 0) bytes.remove_prefix(count);
  }
}

void Descriptor::read_at(Index offset, void* data, Index bytes) const {
  for (Index done = 0; done < bytes;) {
    const Index count = pread(number_, static_cast<char*>(data) + done, bytes - done, offset + done);
    if (count == 0) throw Error(name_ + " was cut short while it was read");
    if (count < 0 && errno != EINTR) throw_system_error("read", name_);
    done += std::max<Index>(count, 0);
  }
}

void Descriptor::write_at(Index offset, const void* data, Index bytes) const {
  for (Index done = 0; done < bytes;) {
    const Index count = pwrite(number_, static_cast<const char*>(data) + done, bytes - done, offset + done);
    if (count < 0 && errno != EINTR) throw_system_error("write", name_);
    done += std::max<Index>(count, 0);
  }
}

void Descriptor::write_through(Index offset, const void* data, Index bytes) const {
  constexpr Index part = Index{1} << 21;
  for (Index done = 0; done < bytes; done += part) {
    write_at(offset + done, static_cast<const char*>(data) + done, std::min(part, bytes - done));
#ifdef SYNC_FILE_RANGE_WRITE
    if (bytes >= part) sync_file_range(number_, offset + done, std::min(part, bytes - done), SYNC_FILE_RANGE_WRITE);
#endif
  }
}

void Descriptor::sync() const {
  if (fsync(number_) != 0) throw_system_error("write", name_);
}

void Descriptor::drop_cache() const {
  sync();
  posix_fadvise(number_, 0, 0, POSIX_FADV_DONTNEED);
}

void Descriptor::close() {
  if (::close(std::exchange(number_, -1)) != 0) throw_system_error("write", name_);
}

std::string describe_path(const std::string& path) { return "'" + printable(path) + "'"; }

bool is_lack_of_room(const std::exception& error) {
  const std::string_view message = error.what();
  return message.ends_with(std::generic_category().message(ENOSPC)) ||
         message.ends_with(std::generic_category().message(EDQUOT));
}

void throw_system_error(std::string_view action, const std::string& name) {
  const std::string reason = std::generic_category().message(errno);
  throw Error(fmt::format("cannot {} {}: {}", action, name, reason));
}

}  // namespace tamarack::internal
