// What the outputs for people and for programs share.
#pragma once

#include <string>

#include <nlohmann/json.hpp>

#include "core/descriptor.hpp"

namespace tamarack::internal {

inline constexpr std::size_t label_width = 32;

/// Cut or padded to `label_width` characters.
std::string label_cell(std::string_view text);

/// The line that ends a list of which only some were shown.
std::string and_more(Index count, Index shown, std::string_view noun);

/// It writes a number that is not finite as null.
using Json = nlohmann::ordered_json;

// For HIP, Clang 15 crashes if a map's node is the first to ask this of its pair. Here it learns the answer safely.
static_assert(!std::is_copy_assignable_v<std::pair<const std::string, nlohmann::json>>);

/// An object that ends in a list of "groups", one per line, which is written as it comes.
class JsonGroups {
 public:
  JsonGroups(const Descriptor& file, const Json& head);
  void add(const Json& group);
  void finish();

 private:
  const Descriptor& file_;
  std::string text_;
  bool is_empty_ = true;
};

}  // namespace tamarack::internal
