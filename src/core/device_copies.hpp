#pragma once

#include <any>
#include <mutex>

#include "core/kokkos.hpp"

namespace tamarack::internal {

/// The device's copies of host Views that outlive it and never change. Each is sent when it is first asked for.
class DeviceCopies {
 public:
  template <class View>
  auto of(const ExecutionSpace& space, const View& view) {
    if (device_is_host || view.size() == 0) return on_device(space, view);
    const std::scoped_lock lock(mutex_);
    using Copy = decltype(on_device(space, view));
    for (const auto& [original, copy] : copies_) {
      if (original == view.data()) return std::any_cast<Copy>(copy);
    }
    return std::any_cast<Copy>(copies_.emplace_back(view.data(), on_device(space, view)).second);
  }

 private:
  std::mutex mutex_;
  std::vector<std::pair<const void*, std::any>> copies_;
};

}  // namespace tamarack::internal
