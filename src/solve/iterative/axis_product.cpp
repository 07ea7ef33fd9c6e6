#include "solve/iterative/axis_product.hpp"

namespace tamarack::internal {
namespace {

/// An item is some lines of the result, or part of a long one.
struct AxisTask : WithoutScratch {
  const AxisMatrix::Row* layout;
  const double* values;
  Index rows;
  Index columns;
  Index lines;
  Index inner;
  const double* tensor;
  double* result;
  double weight;
  bool adds;

  [[nodiscard]] constexpr Index lines_per_item() const { return divide_up(entries_per_item, inner); }
  [[nodiscard]] constexpr Index parts() const { return divide_up(inner, entries_per_item); }
  [[nodiscard]] constexpr Index items() const { return divide_up(lines, lines_per_item()) * parts(); }

  KOKKOS_FUNCTION void operator()(const Worker& worker, Scratch /*scratch*/, Index item) const {
    const Index first_line = item / parts() * lines_per_item();
    const Span part = Span{0, inner}.part(item % parts(), parts());
    const auto count = static_cast<int>(lesser(lines_per_item(), lines - first_line));
    worker.grid(count, static_cast<int>(part.size()), [=, task = *this](int offset, int i) {
      const Index line = first_line + offset;
      const AxisMatrix::Row row = task.layout[line % task.rows];
      const double* source = task.tensor + (line / task.rows * task.columns + row.first) * task.inner + part.begin + i;
      double total = 0;
      for (Index k = 0; k < row.values.size(); ++k) total += task.values[row.values.begin + k] * source[k * task.inner];
      double& target = task.result[line * task.inner + part.begin + i];
      target = task.adds ? target + task.weight * total : total;
    });
  }
};

}  // namespace

AxisMatrix::AxisMatrix(const ExecutionSpace& space, const SparseRows& matrix)
    : rows(std::ssize(matrix.rows)), columns(matrix.columns) {
  std::vector<Row> places;
  std::vector<double> all;
  for (const SparseRow& row : matrix.rows) {
    places.push_back({row.first, {std::ssize(all), std::ssize(all) + std::ssize(row.values)}});
    all.insert(all.end(), row.values.begin(), row.values.end());
  }
  layout = upload(space, "axis_rows", places);
  values = upload(space, "axis_values", all);
}

// NOLINTNEXTLINE(readability-non-const-parameter): the task writes it
void AxisMatrix::multiply(Workers& workers, Index outer, Index inner, const double* tensor, double* result,
                          std::optional<double> weight) const {
  const AxisTask task{{},     layout.data(),      values.data(),     rows, columns, outer * rows, inner, tensor,
                      result, weight.value_or(1), weight.has_value()};
  workers.run("along_axis", task.items(), task);
}

SparseRows transpose(const SparseRows& matrix) {
  return cross_product(matrix, diagonal_rows(std::vector<double>(matrix.rows.size(), 1)));
}

SparseRows diagonal_rows(const std::vector<double>& diagonal) {
  SparseRows matrix{static_cast<int>(diagonal.size()), {}};
  for (int i = 0; i < matrix.columns; ++i) matrix.rows.push_back({i, {diagonal[i]}});
  return matrix;
}

}  // namespace tamarack::internal
