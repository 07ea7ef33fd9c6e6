#pragma once

#include "data/missing_values.hpp"
#include "design/layout.hpp"
#include "model/model.hpp"

namespace tamarack::internal {

/// Predicts single rows on the calling thread. On a CPU that makes no call to Kokkos, and no allocation.
class RowPredictor {
 public:
  /// The model holds all its groups, and must outlive this.
  explicit RowPredictor(const Model& model);

  /// The formula's columns, each once.
  [[nodiscard]] const std::vector<std::string>& columns() const { return columns_; }

  /// What stands for a level among the values: its number, or the place of its text.
  [[nodiscard]] double level(const std::string& column, const std::string& text) const;

  /// There is a value for each of the columns. It does not adapt.
  [[nodiscard]] double predict(Index group, const double* values) const;

  /// The same on the link's scale. If that is not NaN, any `contributions` get each term's.
  double linear(Index group, const double* values, double* contributions = nullptr) const;

 private:
  struct Use {
    int column;
    std::vector<std::pair<double, double>> levels;  ///< each value that stands for one, with its index; sorted
    MissingValues listed{};                         ///< none, unless the values are a column's own
  };

  struct RowLayout {
    explicit RowLayout(const Basis& basis);

    Layout layout;
    Index bytes = 0;  ///< of a tile
  };

  /// Those of the first term that takes the column as a category; none if no term does.
  [[nodiscard]] const Labels& levels_of(const std::string& column) const;

  /// The value as the input's effects read it; NaN if it is missing, or no level.
  [[nodiscard]] double input_value(std::size_t input, const double* values) const;
  [[nodiscard]] double evaluate(const RowLayout& own, Index group, const double* values, void* memory,
                                double* contributions) const;

  const Model& model_;
  std::vector<std::string> columns_;
  std::vector<Use> uses_;  ///< by input
  RowLayout narrow_;
  RowLayout wide_;  ///< for a row past the edge of a trend
};

}  // namespace tamarack::internal
