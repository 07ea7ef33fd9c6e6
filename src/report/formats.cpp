#include "report/formats.hpp"

#include <fmt/format.h>

#include "core/text.hpp"

namespace tamarack::internal {
namespace {

std::string dump(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); }

}  // namespace

/// Padded by counting characters here, since fmt rejects text that is not UTF-8.
std::string label_cell(std::string_view text) {
  const std::string shown = shortened(text, label_width);
  const auto characters = std::ranges::count_if(shown, [](unsigned char byte) { return (byte & 0xc0U) != 0x80U; });
  return shown + std::string(label_width - characters, ' ');
}

std::string and_more(Index count, Index shown, std::string_view noun) {
  return count <= shown ? "" : fmt::format("... and {}; --json lists all\n", counted(count - shown, noun));
}

JsonGroups::JsonGroups(const Descriptor& file, const Json& head) : file_(file), text_(dump(head)) {
  text_.pop_back();
  text_ += R"(,"groups":[)";
}

void JsonGroups::add(const Json& group) {
  constexpr std::size_t block_bytes = std::size_t{1} << 16U;
  text_ += std::exchange(is_empty_, false) ? "\n" : ",\n";
  text_ += dump(group);
  if (text_.size() < block_bytes) return;
  file_.write(text_);
  text_.clear();
}

void JsonGroups::finish() { file_.write(text_ + "\n]}\n"); }

}  // namespace tamarack::internal
