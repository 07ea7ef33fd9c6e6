// The CPU's widest vectors, for kernels that keep their sums in registers.
#pragma once

#include <cstring>

namespace tamarack::internal {

#if defined(__AVX512F__)
using Register = double __attribute__((vector_size(64)));
#elif defined(__AVX__)
using Register = double __attribute__((vector_size(32)));
#else
using Register = double __attribute__((vector_size(16)));
#endif
inline constexpr int register_lanes = sizeof(Register) / sizeof(double);

/// AVX-512 has 32 registers, where the others have 16.
inline constexpr bool has_many_registers = register_lanes == 8;

inline Register load_register(const double* source) {
  Register value;
  std::memcpy(&value, source, sizeof value);
  return value;
}

inline void store_register(double* place, Register value) { std::memcpy(place, &value, sizeof value); }

}  // namespace tamarack::internal
