#include "explain/readout.hpp"

#include "core/text.hpp"
#include "data/reshape.hpp"

namespace tamarack::internal {
namespace {

/// Each held group's key, `times` over.
Column key_column(const Model& part, std::size_t key, Index times) {
  const Labels& labels = part.keys.labels[key];
  const std::int32_t* codes = part.keys.codes[key].data() + part.held.begin;
  if (!labels.is_text()) {
    const auto numbers = allocate<HostMatrix<double>>("keys", part.held.size(), times);
    for (Index group = 0; group < part.held.size(); ++group)
      std::fill_n(row_of(numbers, group), times, labels.numbers[codes[group]]);
    return flattened(numbers);
  }
  if (part.held.size() == 0) return {{}, {*std::ranges::max_element(labels.texts, {}, &std::string::size)}};
  TextColumnBuilder texts;
  texts.reserve(part.held.size() * times);
  for (Index group = 0; group < part.held.size(); ++group) {
    for (Index i = 0; i < times; ++i) texts.add(labels.texts[codes[group]]);
  }
  return std::move(texts).finish();
}

/// A grid's axis is often called x, which is also a column of the curves.
Table with_keys(const Model& part, Index times, const Table& own) {
  Table table;
  for (std::size_t key = 0; key < part.keys.columns.size(); ++key) {
    std::string name = part.keys.columns[key];
    while (own.has(name) || table.has(name)) name.insert(0, "group:");
    table.add(name, key_column(part, key, times));
  }
  for (const auto& entry : own.columns()) table.add(entry.first, entry.second);
  return table;
}

}  // namespace

Estimates Estimates::unknown(Index groups, Index width, bool with_p) {
  const auto filled = [&](Index columns) {
    const auto matrix = allocate<HostMatrix<double>>("estimates", groups, columns);
    std::fill_n(matrix.data(), matrix.size(), missing);
    return matrix;
  };
  return {filled(width), filled(width), filled(with_p ? width : 0)};
}

Table Readout::table(const ExecutionSpace& space, const Model& part) const {
  return with_keys(part, width(), own_columns(part, estimate(space, part)));
}

Table Readout::blank_table() const { return with_keys(outline_, width(), own_columns(outline_, {})); }

double Readout::bytes_each() const {
  const auto columns = static_cast<double>(outline_.keys.columns.size() + 10);
  return bytes_per_group(outline_.basis, outline_.options) + 8 * columns * static_cast<double>(width());
}

void Readout::count(const Model& part, GroupCounts& counts) const {
  const Span all{0, part.held.size()};
  counts.unfitted += all.size() - std::ranges::count(values_of(part.fits.status, all), Status::ok);
}

std::vector<std::string> Readout::notes(const GroupCounts& counts) const {
  std::vector<std::string> lines;
  if (counts.unfitted > 0) lines.push_back(counted(counts.unfitted, "group") + " with no estimates: empty or failed");
  if (!outline_.options.covariance)
    lines.emplace_back("there are no standard errors, since the model was fitted without --covariance");
  return lines;
}

Column flattened(const HostMatrix<double>& matrix) {
  return {matrix.data(), static_cast<Index>(matrix.size()), std::make_shared<HostMatrix<double>>(matrix)};
}

Column texts_in_each(Index groups, const std::vector<std::int32_t>& codes, std::vector<std::string> texts) {
  std::vector<std::int32_t> all;
  all.reserve(groups * codes.size());
  for (Index group = 0; group < groups; ++group) all.insert(all.end(), codes.begin(), codes.end());
  return {std::move(all), std::move(texts)};
}

}  // namespace tamarack::internal
