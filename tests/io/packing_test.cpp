#include "io/packing.hpp"

#include "io/scratch_folder.hpp"

namespace tamarack::internal {
namespace {

using testing::ElementsAre;

TEST(Packing, SharesTheValuesWhenOnlyOneFillOccurs) {
  const Column stored(std::vector{1.5F, 1e20F});
  const Column column = unpack(stored, {{1e20L, default_float_fill, missing}});
  EXPECT_EQ(column.view().data, stored.view().data);
  EXPECT_THAT(cells(column), ElementsAre("1.5", "?"));
}

TEST(Packing, HonoursSeveralFills) {
  EXPECT_THAT(cells(unpack(Column(std::vector{-9, 3, -99}), {{-9, -99}})), ElementsAre("?", "3", "?"));
}

TEST(Packing, ComparesFillsBeforeScaling) {
  EXPECT_THAT(cells(unpack(Column(std::vector{4, 12}), {{12}, 0.5, 10})), ElementsAre("12", "?"));
}

TEST(Packing, IgnoresAFillThatTheTypeCannotHold) {
  EXPECT_THAT(cells(unpack(Column(std::vector{1, 2}), {{1.5L, 1e20L}})), ElementsAre("1", "2"));
}

TEST(Packing, TellsALongIntegerFromTheFillBesideIt) {
  constexpr std::int64_t fill = std::int64_t{1} << 60;
  const Column column = unpack(Column(std::vector{fill, fill + 1}), {{static_cast<long double>(fill)}});
  EXPECT_THAT(cells(column), ElementsAre("?", "1152921504606846977"));
}

}  // namespace
}  // namespace tamarack::internal
