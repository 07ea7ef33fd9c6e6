#include "core/memory.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <memory>

#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <tamarack/error.hpp>
#include <unistd.h>

#include "core/kokkos.hpp"
#include "core/text.hpp"

namespace tamarack::internal {
namespace {

/// A limit on any ancestor of a control group binds it too.
double tightest_limit(const std::filesystem::path& root, std::filesystem::path group, const char* file) {
  double tightest = infinity;
  while (true) {
    if (double limit = 0; std::ifstream(root / group / file) >> limit) tightest = std::min(tightest, limit);
    if (group.empty()) return tightest;
    group = group.parent_path();
  }
}

double control_group_limit() {
  double limit = infinity;
  std::ifstream memberships("/proc/self/cgroup");
  for (std::string line; std::getline(memberships, line);) {
    const std::string group = line.substr(line.find(":/") + 2);
    if (line.starts_with("0::/")) limit = std::min(limit, tightest_limit("/sys/fs/cgroup", group, "memory.max"));
    if (line.find(":memory:/") != std::string::npos) {
      limit = std::min(limit, tightest_limit("/sys/fs/cgroup/memory", group, "memory.limit_in_bytes"));
    }
  }
  return limit;
}

}  // namespace

void prefer_huge_pages([[maybe_unused]] void* data, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr std::size_t huge_page = std::size_t{2} << 20U;
  if (std::align(huge_page, huge_page, data, bytes) != nullptr) {
    madvise(data, bytes / huge_page * huge_page, MADV_HUGEPAGE);
  }
#endif
}

double usable_memory() {
  const double machine = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  rlimit process{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &process);
  return std::min({machine, static_cast<double>(process.rlim_cur), control_group_limit()});
}

std::optional<double> parse_bytes(std::string_view text) {
  std::string rest = lower_case(text);
  const bool binary = rest.ends_with("ib");
  rest.resize(rest.size() - (binary ? 2 : static_cast<int>(rest.ends_with('b'))));
  const std::size_t power = rest.empty() ? 0 : std::string_view("kmgt").find(rest.back()) + 1;  // npos + 1 is 0
  if (power > 0) rest.pop_back();
  const std::optional<double> count = parse_number(trim(rest));
  if (!count || !std::isfinite(*count)) return std::nullopt;
  return *count * std::pow(binary ? 1024 : 1000, power);
}

std::string describe_bytes(double bytes) {
  constexpr std::array units{"bytes", "kB", "MB", "GB", "TB", "PB"};
  std::size_t unit = 0;
  for (; bytes >= 999.5 && unit + 1 < units.size(); ++unit) bytes /= 1000;
  return fmt::format("{:.3g} {}", bytes, units.at(unit));
}

void require_memory(const std::string& what, double bytes, double memory) {
  if (bytes <= memory) return;
  throw Error(fmt::format("{} needs {} of memory, but only {} can be used", what, describe_bytes(bytes),
                          describe_bytes(memory)));
}

double device_memory() {
  [[maybe_unused]] std::size_t free = 0;
  [[maybe_unused]] std::size_t total = 0;
#if defined(KOKKOS_ENABLE_CUDA)
  if (cudaMemGetInfo(&free, &total) == cudaSuccess) return static_cast<double>(total);
#elif defined(KOKKOS_ENABLE_HIP)
  if (hipMemGetInfo(&free, &total) == hipSuccess) return static_cast<double>(total);
#endif
  return infinity;
}

int device_address() {
  // A call that fails leaves 0, so that ranks share a budget which they need not.
  std::array<int, 3> parts{};
#if defined(KOKKOS_ENABLE_CUDA)
  const int device = ExecutionSpace().cuda_device();
  cudaDeviceGetAttribute(&parts[0], cudaDevAttrPciDomainId, device);
  cudaDeviceGetAttribute(&parts[1], cudaDevAttrPciBusId, device);
  cudaDeviceGetAttribute(&parts[2], cudaDevAttrPciDeviceId, device);
#elif defined(KOKKOS_ENABLE_HIP)
  if (hipDeviceProp_t own{}; hipGetDeviceProperties(&own, ExecutionSpace().hip_device()) == hipSuccess)
    parts = {own.pciDomainID, own.pciBusID, own.pciDeviceID};
#endif
  return (parts[0] % 65536 * 256 + parts[1]) * 32 + parts[2];
}

}  // namespace tamarack::internal
