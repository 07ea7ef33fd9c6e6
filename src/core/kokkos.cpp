#include "core/kokkos.hpp"

#include <algorithm>

namespace tamarack::internal {

void start_kokkos(std::vector<std::string> options) {
  options.insert(options.begin(), {"tamarack", "--kokkos-disable-warnings"});
  std::vector<char*> arguments(options.size() + 1);
  std::ranges::transform(options, arguments.begin(), [](std::string& word) { return word.data(); });
  auto count = static_cast<int>(options.size());
  Kokkos::initialize(count, arguments.data());
}

}  // namespace tamarack::internal
