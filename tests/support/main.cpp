#include <array>
#include <string>

#include <Kokkos_Core.hpp>
#include <gtest/gtest.h>

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  std::string quiet = "--kokkos-disable-warnings";
  std::array<char*, 3> arguments{argv[0], quiet.data(), nullptr};
  int count = 2;
  const Kokkos::ScopeGuard kokkos(count, arguments.data());
  return RUN_ALL_TESTS();
}
