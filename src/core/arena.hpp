#pragma once

#include "core/kokkos.hpp"

namespace tamarack::internal {

/// Hands out cache-line aligned pieces of one worker's memory. With no memory it only measures what is asked for.
class Arena {
 public:
  Arena() = default;
  KOKKOS_FUNCTION explicit Arena(void* memory) : memory_(static_cast<char*>(memory)) {}

  template <class T>
  KOKKOS_FUNCTION T* take(Index count) {
    void* piece = memory_ == nullptr ? nullptr : memory_ + bytes_;
    bytes_ += round_up(count * static_cast<Index>(sizeof(T)), 64);
    return static_cast<T*>(piece);
  }

  [[nodiscard]] Index bytes() const { return bytes_; }

 private:
  char* memory_ = nullptr;
  Index bytes_ = 0;
};

/// The private memory of all workers. It is kept between kernels, so that its pages fault once.
class Workspace {
 public:
  char* reserve(Index bytes) {
    if (bytes > static_cast<Index>(memory_.size())) {
      memory_ = {};
      memory_ = allocate<Array<char>>("workspace", bytes);
    }
    return memory_.data();
  }

 private:
  Array<char> memory_;
};

}  // namespace tamarack::internal
