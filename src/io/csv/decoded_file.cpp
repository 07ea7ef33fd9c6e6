#include "io/csv/decoded_file.hpp"

#include <cerrno>

#include <fcntl.h>
#include <iconv.h>
#include <sys/stat.h>

#include "core/text.hpp"
#include "io/csv/parser.hpp"

namespace tamarack::internal {
namespace {

constexpr std::size_t decoded_at_once = std::size_t{1} << 16U;

Index stored_size(const Descriptor& file) {
  struct stat status{};
  if (fstat(file.number(), &status) != 0) throw_system_error("read", file.name());
  return S_ISREG(status.st_mode) ? status.st_size : 0;
}

}  // namespace

DecodedFile::DecodedFile(const std::string& path, std::string encoding)
    : file_(Descriptor::to_read(path)),
      size_(stored_size(file_)),
      encoding_(std::move(encoding)),
      unzipper_(gzdopen(fcntl(file_.number(), F_DUPFD_CLOEXEC, 0), "rb"), gzclose) {
  if (!unzipper_) throw_system_error("read", file_.name());
  gzbuffer(unzipper_.get(), decoded_at_once);
  if (encoding_.empty()) return;
  iconv_t decoder = iconv_open("UTF-8", encoding_.c_str());
  if (reinterpret_cast<std::intptr_t>(decoder) == -1)
    throw UsageError("--encoding " + in_quotes(encoding_) + " is unknown; `iconv -l` lists the names");
  decoder_.reset(decoder, iconv_close);
}

bool DecodedFile::is_plain() const { return !decoder_ && gzdirect(unzipper_.get()) != 0; }

std::size_t DecodedFile::unzip(char* buffer, std::size_t capacity) {
  const std::size_t count = gzfread(buffer, 1, capacity, unzipper_.get());
  int status = Z_OK;
  gzerror(unzipper_.get(), &status);
  if (status == Z_ERRNO) throw_system_error("read", file_.name());
  if (status != Z_OK)
    throw Error(file_.name() + " is gzip that is " + (status == Z_BUF_ERROR ? "cut short" : "damaged"));
  if (count < capacity && stored_size(file_) < size_) throw Error(file_.name() + " was cut short while it was read");
  return count;
}

bool DecodedFile::decode_more() {
  const std::size_t kept = encoded_.size();
  encoded_.resize(kept + decoded_at_once);
  const std::size_t added = unzip(&encoded_[kept], decoded_at_once);
  std::size_t left = kept + added;
  std::size_t room = 4 * left + 16;
  decoded_.resize(room);
  char* in = encoded_.data();
  char* out = decoded_.data();
  const bool is_wrong =
      iconv(decoder_.get(), &in, &left, &out, &room) == static_cast<std::size_t>(-1) && errno == EILSEQ;
  // Some decoders hold a letter back, in case an accent follows.
  if (added == 0) iconv(decoder_.get(), nullptr, nullptr, &out, &room);
  decoded_.resize(decoded_.size() - room);
  given_ = 0;
  line_ += std::ranges::count(decoded_, '\n');
  if (is_wrong || (added == 0 && left > 0)) {
    reject_line(file_.name(), line_,
                fmt::format("byte 0x{:02X} is not {}", static_cast<unsigned char>(*in), printable(encoding_)));
  }
  encoded_ = std::string(in, left);
  return added > 0 || !decoded_.empty();
}

std::size_t DecodedFile::read(char* buffer, std::size_t capacity) {
  if (!decoder_) return unzip(buffer, capacity);
  std::size_t filled = 0;
  while (filled < capacity && (given_ < decoded_.size() || decode_more())) {
    const std::size_t count = decoded_.copy(buffer + filled, capacity - filled, given_);
    given_ += count;
    filled += count;
  }
  return filled;
}

}  // namespace tamarack::internal
