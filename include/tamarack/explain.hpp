// Reading a model: the program's `coefficients` and `curves`, as tables in memory. docs/explaining.md has their
// columns.
#pragma once

#include <tamarack/tamarack.hpp>

namespace tamarack {

/// Numbers, where NaN is missing, or text, as codes into a dictionary.
struct ResultColumn {
  std::string name;
  bool is_text = false;
  std::vector<double> numbers{};
  std::vector<std::int32_t> codes{};  ///< -1 is missing
  std::vector<std::string> dictionary{};

  /// Empty where it is missing. A number is written in the shortest way that reads back exactly.
  [[nodiscard]] std::string text(std::int64_t row) const;
};

/// It owns its values, and may outlive the model and Kokkos. Each group has the same number of adjacent rows.
struct ResultTable {
  std::int64_t rows = 0;
  std::vector<ResultColumn> columns;
  std::vector<std::string> notes;  ///< what the program would say of it

  const ResultColumn& operator[](const std::string& name) const;
};

/// Slopes, effects of levels and harmonics, in the inputs' own units.
ResultTable coefficients(const ExecutionSpace& space, const Model& model);

/// Each term's effect, at `points` even steps across each group's range.
ResultTable curves(const ExecutionSpace& space, const Model& model, std::int64_t points = 100);

}  // namespace tamarack
