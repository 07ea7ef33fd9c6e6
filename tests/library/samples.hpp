// Data and comparisons, through the public headers alone.
#pragma once

#include <cmath>
#include <filesystem>
#include <random>

#include <gmock/gmock.h>
#include <tamarack/tamarack.hpp>
#include <unistd.h>

namespace tamarack::test {

using Values = std::vector<double>;

struct Sample {
  std::vector<std::int32_t> group;
  Values x;
  std::vector<float> z;
  std::vector<std::string> day;
  Values w;
  Values y;

  explicit Sample(int rows, unsigned seed = 1, double offset = 0) {
    std::mt19937_64 engine(seed);
    const auto uniform = [&] { return std::ldexp(static_cast<double>(engine() >> 11U), -53); };
    for (int row = 0; row < rows; ++row) {
      // Groups come in no order, and some only late.
      group.push_back(static_cast<std::int32_t>(10 - engine() % (row < rows / 2 ? 2 : 4)));
      x.push_back(row % 41 == 7 ? std::nan("") : 3 * uniform());
      z.push_back(static_cast<float>(uniform()));
      day.emplace_back(std::array{"mon", "tue", "wed"}.at(engine() % 3));
      w.push_back(0.5 + uniform());
      y.push_back(offset + group.back() + std::sin(2 * x.back()) * z.back() + (day.back() == "tue" ? 1 : 0) +
                  0.3 * uniform());
    }
  }

  [[nodiscard]] Table table(std::int64_t first, std::int64_t end) const {
    Table rows;
    rows.add("g", group.data() + first, end - first)
        .add("x", x.data() + first, end - first)
        .add("z", z.data() + first, end - first);
    rows.add("w", w.data() + first, end - first).add("y", y.data() + first, end - first);
    return rows.add("day", {day.begin() + first, day.begin() + end});
  }

  [[nodiscard]] Table table() const { return table(0, std::ssize(y)); }
};

inline constexpr const char* streamable =
    "y ~ s(x, min=0, max=3) + te(s(x, k=3, min=0, max=3), l(z, min=0, max=1)) + c(day, levels='wed|mon|tue') + f(z, "
    "m=1, period=1)";

inline FitOptions by_group(std::optional<double> ap = {}) {
  return {.group = {"g"}, .weights = "w", .ap = ap, .covariance = true};
}

inline Values values_of(const Column& column) { return {column.data(), column.data() + column.size()}; }

inline Values predicted(const Model& model, const Table& table) {
  return values_of(model.predict(ExecutionSpace(), table).prediction);
}

inline auto is_near(const Values& expected, double tolerance) {
  return testing::Pointwise(testing::NanSensitiveDoubleNear(tolerance), expected);
}

template <class Exception = Error>
auto fails_with(const std::string& text) {
  return testing::ThrowsMessage<Exception>(testing::HasSubstr(text));
}

/// A path whose file is removed at the end.
class ScratchFile {
 public:
  ScratchFile() = default;
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile(ScratchFile&&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ScratchFile& operator=(ScratchFile&&) = delete;
  ~ScratchFile() { unlink(path.c_str()); }

  const std::string path =
      std::filesystem::temp_directory_path() / ("tamarack-test-" + std::to_string(getpid()) + ".h5");
};

}  // namespace tamarack::test
