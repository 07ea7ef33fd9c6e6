#include "shard/spool.hpp"

#include <cstdlib>
#include <filesystem>

#include <unistd.h>

#include "data/reshape.hpp"

namespace tamarack::internal {
namespace {

Descriptor open_scratch_file() {
  std::error_code absent;
  const std::filesystem::path folder = std::filesystem::temp_directory_path(absent);
  std::string path = absent ? "" : folder / "tamarack-XXXXXX";
  Descriptor file(mkstemp(path.data()),
                  "the rows that exceed --memory to " + (absent ? "" : describe_path(folder) + ", ") +
                      "the folder that TMPDIR sets",
                  "write");
  unlink(path.c_str());
  return file;
}

}  // namespace

Index Spool::add(const Table& table) {
  if (const double bytes = bytes_of(table); bytes <= room_) {
    room_ -= bytes;
    entries_.push_back({table, {}});
  } else {
    if (!file_) file_.emplace(open_scratch_file());
    const Bytes packed = pack_table(table);
    file_->write_at(file_size_, packed.data(), std::ssize(packed));
    entries_.push_back({{}, {file_size_, file_size_ + std::ssize(packed)}});
    file_size_ += std::ssize(packed);
  }
  return std::ssize(entries_) - 1;
}

Table Spool::read(Index number) const {
  const Entry& entry = entries_[number];
  if (!file_ || entry.stored.size() == 0) return entry.table;
  Bytes packed(entry.stored.size());
  file_->read_at(entry.stored.begin, packed.data(), entry.stored.size());
  return unpack_table(std::move(packed));
}

Table Spool::take(Index number) {
  Table table = read(number);
  entries_[number] = {};
  return table;
}

}  // namespace tamarack::internal
