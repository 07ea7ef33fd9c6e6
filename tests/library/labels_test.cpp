// Blanks, spellings and missing codes in tables in memory, and damage to an accumulator's file.
#include <cmath>
#include <fstream>

#include "library/samples.hpp"

namespace tamarack::test {
namespace {

Table keyed(const std::vector<std::string>& keys, const std::vector<double>& y) {
  const auto kept = std::make_shared<std::vector<double>>(y);
  return Table().add("g", keys).add("y", kept->data(), std::ssize(y), kept);
}

FitOptions by_g() {
  FitOptions options;
  options.group = {"g"};
  return options;
}

TEST(InMemory, AnEmptyTextIsALevelAndANullIsMissing) {
  const std::vector<std::int32_t> codes{0, 1, -1, 0};
  const std::vector<double> y{1, 5, 100, 3};
  const Table table = Table().add("g", codes.data(), 4, {"", "a"}).add("y", y.data(), 4);
  const Model model = fit(ExecutionSpace(), table, Formula("y ~ c(g, ap=-30)"), FitOptions());
  EXPECT_EQ(model.summary(0).dropped, 1);
  EXPECT_THAT(predicted(model, keyed({"a", ""}, {0, 0})), is_near(std::vector{5.0, 2.0}, 1e-6));
  EXPECT_EQ(fit(ExecutionSpace(), table, Formula("y ~ 1"), by_g()).groups(), 1);
}

TEST(InMemory, ACodeIsRefusedUntilItIsListed) {
  const std::vector<float> x{1, 2, -99.9F, 3};
  const std::vector<double> y{2, 4, 0, 6};
  const Table table = Table().add("x", x.data(), 4).add("y", y.data(), 4);
  const Formula line("y ~ l(x, min=0, max=4, ap=-30)");
  FitOptions options;
  EXPECT_THAT([&] { return fit(ExecutionSpace(), table, line, options); }, fails_with("--missing=-99.9"));
  EXPECT_THAT([&] { Accumulator(line, options).add(ExecutionSpace(), table); }, fails_with("--missing=-99.9"));
  options.missing = {"-99.9"};
  const Model model = fit(ExecutionSpace(), table, line, options);
  const std::array values{2.5, -99.9};
  EXPECT_NEAR(model.predict_row(0, values.data(), 1), 5, 1e-9);
  EXPECT_TRUE(std::isnan(model.predict_row(0, &values[1], 1)));
  EXPECT_TRUE(std::isnan(predicted(model, table)[2]));
}

TEST(InMemory, AnAccumulatorKeepsSpellingsApartAcrossSteps) {
  Accumulator accumulator(Formula("y ~ 1"), by_g());
  accumulator.add(ExecutionSpace(), keyed({"250.10", "9"}, {1, 2}));
  EXPECT_EQ(accumulator.solve(ExecutionSpace()).summary(0).name, "9");
  accumulator.add(ExecutionSpace(), keyed({"250.1"}, {3}));
  EXPECT_THAT(predicted(accumulator.solve(ExecutionSpace()), keyed({"250.1", "250.10", "9"}, {0, 0, 0})),
              is_near(std::vector{3.0, 1.0, 2.0}, 1e-9));
}

#if TAMARACK_HAS_HDF5
TEST(InMemory, AFlippedBitInAnAccumulatorsFileIsRefused) {
  const ScratchFile scratch;
  const std::string& path = scratch.path;
  const double mean = 1234.5678;
  Accumulator accumulator(Formula("y ~ 1"), by_g());
  accumulator.add(ExecutionSpace(), keyed({"a"}, {mean}));
  accumulator.save(ExecutionSpace(), path);
  std::fstream file(path, std::ios::in | std::ios::out | std::ios::binary);
  const std::string bytes(std::istreambuf_iterator<char>(file), {});
  const std::size_t place = bytes.find(std::string_view(reinterpret_cast<const char*>(&mean), sizeof mean));
  ASSERT_NE(place, std::string::npos);
  file.seekp(static_cast<std::streamoff>(place)).put(static_cast<char>(bytes[place] ^ 1)).flush();
  EXPECT_THAT([&] { return Accumulator::load(ExecutionSpace(), path); }, fails_with("damaged: 'totals'"));
}
#endif

}  // namespace
}  // namespace tamarack::test
