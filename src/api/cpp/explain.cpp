#include <tamarack/explain.hpp>

#include "api/cpp/access.hpp"
#include "core/text.hpp"
#include "explain/coefficients.hpp"
#include "explain/curves.hpp"

namespace tamarack {
namespace {

ResultTable result_table(const ExecutionSpace& space, const internal::Readout& readout) {
  internal::require_kokkos();
  const internal::Model& model = readout.outline();
  internal::require_memory("a table of " + internal::counted(model.groups() * readout.width(), "row"),
                           static_cast<double>(model.groups()) * readout.bytes_each(), internal::usable_memory());
  const internal::Table table = readout.table(space, model);
  internal::GroupCounts counts;
  readout.count(model, counts);
  ResultTable result{table.rows(), {}, readout.notes(counts)};
  for (const auto& entry : table.columns()) {
    const internal::Column& column = entry.second;
    ResultColumn& own = result.columns.emplace_back(ResultColumn{entry.first, column.is_text()});
    if (own.is_text) {
      const auto* codes = static_cast<const std::int32_t*>(column.view().data);
      own.codes.assign(codes, codes + column.size());
      own.dictionary = column.texts();
    } else {
      const auto* numbers = static_cast<const double*>(column.view().data);
      own.numbers.assign(numbers, numbers + column.size());
    }
  }
  return result;
}

}  // namespace

std::string ResultColumn::text(std::int64_t row) const {
  const std::int64_t rows = is_text ? std::ssize(codes) : std::ssize(numbers);
  if (row < 0 || row >= rows) {
    throw UsageError("there is no row number " + std::to_string(row) + ": the result has " +
                     internal::counted(rows, "row") + ", counted from 0");
  }
  if (is_text) return codes[row] < 0 ? "" : dictionary[codes[row]];
  return std::isnan(numbers[row]) ? "" : internal::format_number(numbers[row]);
}

const ResultColumn& ResultTable::operator[](const std::string& name) const {
  std::vector<std::string> known;
  for (const ResultColumn& column : columns) {
    if (column.name == name) return column;
    known.push_back(column.name);
  }
  throw UsageError("the result has no column " + in_quotes(name) + suggest(name, known));
}

ResultTable coefficients(const ExecutionSpace& space, const Model& model) {
  return result_table(space, internal::Coefficients(internal::Access::model_of(model)));
}

ResultTable curves(const ExecutionSpace& space, const Model& model, std::int64_t points) {
  return result_table(space, internal::Curves(internal::Access::model_of(model), points));
}

}  // namespace tamarack
