#include <gtest/gtest.h>

#include "core/kokkos.hpp"

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  tamarack::internal::start_kokkos({});
  const int status = RUN_ALL_TESTS();
  Kokkos::finalize();
  return status;
}
