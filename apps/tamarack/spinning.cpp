// GCC's OpenMP threads spin for milliseconds while they wait. Beside any other work, that keeps the thread that they
// wait for off its core, and a fit takes many times as long. Microseconds are enough to bridge the gaps between
// kernels.
//
// libgomp has no call for this. It reads GOMP_SPINCOUNT while it is loaded, before any code of ours could set that. So
// the program has its own `getenv`, which the loader gives to libraries too. The library has none, and leaves this to
// its host.
#if defined(_OPENMP) && defined(__linux__)

#include <array>
#include <cstdlib>
#include <cstring>

#include <unistd.h>

namespace {

char* stated_value(const char* name) {
  const std::size_t length = std::strlen(name);
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    if (std::strncmp(*entry, name, length) == 0 && (*entry)[length] == '=') return *entry + length + 1;
  }
  return nullptr;
}

}  // namespace

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's is a reserved one
extern "C" [[gnu::visibility("default")]] char* getenv(const char* name) noexcept {
  static std::array<char, 4> spins{"500"};
  char* value = stated_value(name);
  const bool is_ours =
      value == nullptr && std::strcmp(name, "GOMP_SPINCOUNT") == 0 && stated_value("OMP_WAIT_POLICY") == nullptr;
  return is_ours ? spins.data() : value;
}

#endif
