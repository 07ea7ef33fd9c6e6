#ifdef TAMARACK_GUARDED_MEMORY

#include "support/guarded_space.hpp"

#include <cstring>
#include <map>
#include <mutex>
#include <string_view>

#include <sys/mman.h>

#include "core/kokkos.hpp"

namespace tamarack::internal {
namespace {

/// One range of addresses, so that one call opens or closes all allocations.
class Pages {
 public:
  static Pages& all() {
    static Pages pages;
    return pages;
  }

  void* take(std::size_t bytes) {
    const std::scoped_lock lock(mutex_);
    std::size_t begin = 0;
    for (const auto& [first, end] : taken_) {
      if (first - begin >= bytes) break;
      begin = end;
    }
    if (bytes > capacity - begin) throw std::bad_alloc();
    taken_[begin] = begin + round_up(bytes, Kokkos::Impl::MEMORY_ALIGNMENT);
    set_open(true);
    return std::memset(memory_ + begin, 0xff, bytes);  // NaN, or -1
  }

  void give_back(const void* memory) {
    const std::scoped_lock lock(mutex_);
    taken_.erase(static_cast<const char*>(memory) - memory_);
  }

  [[nodiscard]] bool holds(const void* address) const { return address >= memory_ && address < memory_ + capacity; }

  /// Counts the kernels and copies that are running.
  void add_users(int count) {
    const std::scoped_lock lock(mutex_);
    set_open((users_ += count) > 0);
  }

  std::atomic<std::size_t> traffic = 0;

 private:
  static constexpr std::size_t capacity = std::size_t{1} << 34U;

  Pages()
      : memory_(static_cast<char*>(
            mmap(nullptr, capacity, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0))) {
    namespace tools = Kokkos::Tools::Experimental;
    if (memory_ == MAP_FAILED) throw std::bad_alloc();
    madvise(memory_, capacity, MADV_HUGEPAGE);  // fewer pages open faster
    const auto begin = [](const char* label, std::uint32_t /*device*/, std::uint64_t* on_device) {
      *on_device = std::string_view(label).starts_with(host_label) ? 0 : 1;
      all().add_users(static_cast<int>(*on_device));
    };
    const auto end = [](std::uint64_t on_device) { all().add_users(-static_cast<int>(on_device)); };
    tools::set_begin_parallel_for_callback(begin);
    tools::set_end_parallel_for_callback(end);
  }

  void set_open(bool open) {
    if (std::exchange(open_, open) != open) mprotect(memory_, capacity, open ? PROT_READ | PROT_WRITE : PROT_NONE);
  }

  char* memory_;
  std::mutex mutex_;
  std::map<std::size_t, std::size_t> taken_;  ///< from each first byte to its end
  int users_ = 0;
  bool open_ = false;
};

}  // namespace

void* GuardedPages::impl_allocate(const char* /*label*/, std::size_t bytes, std::size_t /*used*/,
                                  Kokkos::Tools::SpaceHandle /*space*/) {
  return Pages::all().take(bytes);
}

void GuardedPages::impl_deallocate(const char* /*label*/, void* memory, std::size_t /*bytes*/, std::size_t /*used*/,
                                   Kokkos::Tools::SpaceHandle /*space*/) {
  Pages::all().give_back(memory);
}

void GuardedPages::close() { Pages::all().add_users(0); }

void GuardedPages::copy(void* to, bool to_device, const void* from, bool from_device, std::size_t bytes) {
  Pages& pages = Pages::all();
  if (bytes == 0) return;
  if (pages.holds(to) != to_device || pages.holds(from) != from_device)
    Kokkos::abort("a copy has the wrong memory space");
  if (to_device != from_device) pages.traffic += bytes;
  pages.add_users(1);
  std::memcpy(to, from, bytes);
  pages.add_users(-1);
}

std::size_t GuardedPages::traffic() { return Pages::all().traffic; }

}  // namespace tamarack::internal

#endif
