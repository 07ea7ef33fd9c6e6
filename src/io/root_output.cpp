#include "io/root_output.hpp"

#include <fcntl.h>

namespace tamarack::internal {

RootOutput::RootOutput(const std::string& path, const std::vector<std::string>& inputs, Communicator ranks)
    : ranks_(std::move(ranks)) {
  ranks_.collective_try([&] {
    if (ranks_.is_root()) file_.emplace(path, inputs);
  });
}

void RootOutput::write(const std::function<void(const OutputFile&)>& step) const {
  ranks_.collective_try([&] {
    if (file_) step(*file_);
  });
}

void RootOutput::write_text(std::string_view text) const {
  write([&](const OutputFile& file) { file.write_stream([&](const Descriptor& stream) { stream.write(text); }); });
}

void RootOutput::write_stream(const std::function<void(const Descriptor*)>& write) const {
  std::unique_ptr<Draft> draft;
  this->write([&](const OutputFile& file) { draft = std::make_unique<Draft>(file, false); });
  write(draft ? &draft->file() : nullptr);
  this->write([&](const OutputFile& /*file*/) { draft->publish(); });
}

void RootOutput::write_shared(
    const std::function<std::vector<Index>(const std::string& path, const std::string& name)>& lay_out,
    const std::function<void(const Descriptor&, const std::vector<Index>&)>& fill) const {
  std::unique_ptr<Draft> draft;
  Bytes message;
  write([&](const OutputFile& file) {
    draft = std::make_unique<Draft>(file, true);
    message = pack(std::filesystem::absolute(draft->path()).string(), file.name(), lay_out(draft->path(), file.name()));
    // An NFS client writes back the whole of a page that it has cached, over what other nodes wrote there.
    if (ranks_.size() > 1) draft->file().drop_cache();
  });
  ranks_.broadcast(message);
  ranks_.collective_try([&] {
    Unpacker told(std::move(message));
    const auto path = told.get<std::string>();
    const std::string name = told.get<std::string>() + (draft ? "" : " from rank " + std::to_string(ranks_.rank()));
    Descriptor file(open(path.c_str(), O_WRONLY | O_CLOEXEC), name, "write");
    fill(file, told.get<std::vector<Index>>());
    if (!draft) file.sync();
    file.close();
  });
  write([&](const OutputFile& /*file*/) { draft->publish(); });
}

}  // namespace tamarack::internal
