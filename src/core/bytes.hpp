// Values as bytes, for another rank or a scratch file. Both ends are one build, and the reader trusts what it reads.
#pragma once

#include <cstring>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "core/index.hpp"

namespace tamarack::internal {

using Bytes = std::vector<char>;

/// Every item starts on a multiple of 8 bytes, so that arrays can be read in place.
class Packer {
 public:
  template <class T>
  void put_array(const T* values, Index count) {
    static_assert(std::is_trivially_copyable_v<T>);
    const std::size_t start = bytes_.size();
    bytes_.resize(start + round_up(count * sizeof(T), 8));
    if (count > 0) std::memcpy(bytes_.data() + start, values, count * sizeof(T));
  }

  template <class T>
  void put(const T& value) {
    if constexpr (std::is_trivially_copyable_v<T>) {
      put_array(&value, 1);
    } else if constexpr (std::is_trivially_copyable_v<typename T::value_type>) {
      put(std::ssize(value));
      put_array(value.data(), std::ssize(value));
    } else {
      put(std::ssize(value));
      for (const auto& item : value) put(item);
    }
  }

  void reserve(Index bytes) { bytes_.reserve(bytes_.size() + bytes); }
  [[nodiscard]] Bytes finish() && { return std::move(bytes_); }

 private:
  Bytes bytes_;
};

/// Numbers, plain structs, strings, and vectors of these.
template <class... Values>
Bytes pack(const Values&... values) {
  Packer packer;
  (packer.put(values), ...);
  return std::move(packer).finish();
}

class Unpacker {
 public:
  explicit Unpacker(Bytes bytes) : bytes_(std::make_shared<const Bytes>(std::move(bytes))) {}

  [[nodiscard]] bool at_end() const { return done_ >= bytes_->size(); }

  /// Keeps alive what `view_array` returns.
  [[nodiscard]] std::shared_ptr<const void> owner() const { return bytes_; }

  template <class T>
  const T* view_array(Index count) {
    const char* first = bytes_->data() + done_;
    done_ += round_up(count * sizeof(T), 8);
    return reinterpret_cast<const T*>(first);
  }

  template <class T>
  T get() {
    if constexpr (std::is_trivially_copyable_v<T>) {
      return *view_array<T>(1);
    } else if constexpr (std::is_trivially_copyable_v<typename T::value_type>) {
      const auto count = get<Index>();
      const auto* first = view_array<typename T::value_type>(count);
      return T(first, first + count);
    } else {
      T items(get<Index>());
      for (auto& item : items) item = get<typename T::value_type>();
      return items;
    }
  }

 private:
  std::shared_ptr<const Bytes> bytes_;
  std::size_t done_ = 0;
};

/// Stirs a word into a hash, far faster than `checksum` would.
constexpr std::uint64_t mix_bits(std::uint64_t hash, std::uint64_t word) {
  for (int round = 0; round < 2; ++round, word = 0) hash = (hash ^ word ^ (hash ^ word) >> 32U) * 0x9e3779b97f4a7c15U;
  return hash;
}

/// FNV-1a. It notices damage and change, not attack.
inline std::uint64_t checksum(std::string_view bytes) {
  std::uint64_t hash = 0xcbf29ce484222325U;
  for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3U;
  return hash;
}

inline std::uint64_t checksum(const Bytes& bytes) { return checksum(std::string_view(bytes.data(), bytes.size())); }

}  // namespace tamarack::internal
