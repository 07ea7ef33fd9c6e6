#include <gtest/gtest.h>
#include <tamarack/tamarack.h>

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  if (tamarack_start() != TAMARACK_OK) return 1;
  const int status = RUN_ALL_TESTS();
  return tamarack_stop() == TAMARACK_OK ? status : 1;
}
