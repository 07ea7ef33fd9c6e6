#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tamarack::internal {

/// Page faults on fresh memory can cost more than the work done in it, and huge pages take 512 times fewer.
void prefer_huge_pages(void* data, std::size_t bytes);

/// Room for `count` values, in pages that cost few faults.
template <class T>
void reserve_huge(std::vector<T>& values, std::size_t count) {
  if (count <= values.capacity()) return;
  values.reserve(count);
  prefer_huge_pages(values.data(), count * sizeof(T));
}

/// The machine's memory in bytes, or the limit of this process or of its control group where that is less.
double usable_memory();

/// A size such as "4G", "200MB" or "1.5GiB". Only the last form counts in powers of 1024.
std::optional<double> parse_bytes(std::string_view text);

/// Such as "1.5 GB".
std::string describe_bytes(double bytes);

/// Throws an Error that names `what` if it needs more than `memory` bytes.
void require_memory(const std::string& what, double bytes, double memory);

/// The bytes of the GPU in use; infinite in a build for CPUs.
double device_memory();

/// A number, not negative, that the processes of one node share if they use one GPU: its PCI address.
int device_address();

}  // namespace tamarack::internal
