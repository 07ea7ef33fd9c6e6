#include <filesystem>

#include <tamarack/error.hpp>

#include "checkpoint/checkpoint.hpp"
#include "checkpoint/stop_request.hpp"
#include "core/memory.hpp"

namespace tamarack::internal {
namespace {

using HeldFiles = std::vector<std::pair<std::filesystem::path, Bytes>>;

/// This rank's share of the files.
HeldFiles hold_files(const std::vector<std::string>& paths, const Communicator& ranks) {
  HeldFiles held;
  double room = usable_memory() / ranks.ranks_on_node() / 2;
  for (Index number = ranks.rank(); number < std::ssize(paths); number += ranks.size()) {
    const std::string& path = paths[number];
    const std::uintmax_t bytes = std::filesystem::file_size(path);
    room -= static_cast<double>(bytes);
    if (room < 0) throw Error("it is too large for the memory");
    Descriptor::to_read(path).read_at(0, held.emplace_back(path, bytes).second.data(), static_cast<Index>(bytes));
  }
  return held;
}

}  // namespace

void Checkpoint::make_room_for(const std::function<void()>& write, const Communicator& ranks) {
  Bytes listing;
  std::string failure;
  try {
    return write();
  } catch (const Error& error) {
    if (!is_lack_of_room(error)) throw;
    failure = error.what();
  }
  log_.reset();  // an open file keeps its room
  ranks.collective_try([&] {
    if (ranks.is_root()) listing = pack(all_files());
  });
  ranks.broadcast(listing);
  const auto paths = Unpacker(std::move(listing)).get<std::vector<std::string>>();
  if (paths.empty()) throw Error(failure);

  // SIGTERM must wait, while the work is on no disk.
  const StopRequest listening;
  HeldFiles held;
  ranks.collective_try([&] {
    try {
      held = hold_files(paths, ranks);
    } catch (const std::exception& error) {
      throw Error(failure + "; the checkpoint " + describe_path(folder_) + " cannot give way (" + error.what() +
                  "), so move it to another disk, leave a link in its place, and add --resume");
    }
  });
  ranks.collective_try([&] {
    if (ranks.is_root()) remove();
  });
  HeldError error;
  bool is_written = false;
  error.attempt([&] {
    write();
    is_written = true;
  });
  if (is_written) return;
  // Until the root has come here, its draft of the output takes room.
  static_cast<void>(ranks.sum(0));
  ranks.collective_try([&] {
    for (const auto& entry : held) {
      Descriptor file = Checkpoint(entry.first.parent_path(), interval_, false).create(entry.first);
      file.write({entry.second.data(), entry.second.size()});
      file.close();
    }
  });
  error.share({});
}

}  // namespace tamarack::internal
