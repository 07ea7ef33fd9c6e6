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

/// Device memory that is kept between kernels, so that it is allocated and its pages fault only once.
template <class T>
class Buffer {
 public:
  /// What it held is lost.
  T* reserve(Index count) {
    if (count > static_cast<Index>(memory_.size())) {
      memory_ = {};
      memory_ = allocate<Array<T>>("buffer", count);
    }
    return memory_.data();
  }

 private:
  Array<T> memory_;
};

}  // namespace tamarack::internal
