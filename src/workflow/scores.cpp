#include "workflow/scores.hpp"

#include <fmt/format.h>
#include <tamarack/error.hpp>

#include "core/text.hpp"
#include "design/rows.hpp"
#include "workflow/formats.hpp"

namespace tamarack::internal {
namespace {

void describe(const ErrorSums& sums, Json& entry) {
  entry["rows"] = static_cast<Index>(sums.rows);
  entry["rmse"] = sums.rmse();
  entry["mae"] = sums.mae();
  entry["mape"] = sums.mape();
  entry["bias"] = sums.bias();
  entry["unpredicted"] = static_cast<Index>(sums.unpredicted);
}

}  // namespace

void ErrorSums::add(double actual, double predicted) {
  if (std::isnan(actual)) return;
  const double error = predicted - actual;
  ++(std::isnan(error) ? unpredicted : rows);
  if (std::isnan(error)) return;
  errors += error;
  sizes += std::fabs(error);
  squares += error * error;
  if (actual == 0) return;
  ++nonzero_rows;
  shares += std::fabs(error / actual);
}

void ErrorSums::add(const ErrorSums& other) {
  for (const auto sum : {&ErrorSums::rows, &ErrorSums::unpredicted, &ErrorSums::nonzero_rows, &ErrorSums::errors,
                         &ErrorSums::sizes, &ErrorSums::squares, &ErrorSums::shares}) {
    this->*sum += other.*sum;
  }
}

void Scores::add(const Block& block, const double* predictions) {
  const Column actual = block.table[target_].as_numbers(target_);
  for_host_items("score", block.groups.size(), [&](Index group) {
    const Span positions = block.grouping.groups[group];
    ErrorSums sums;
    for (Index position = positions.begin; position < positions.end; ++position) {
      const Index row = block.grouping.row(position);
      const double value = actual.value(row);
      if (std::isinf(value)) reject_value(target_, actual, row);
      sums.add(value, predictions[row]);
    }
    groups_[shard_.groups().begin + block.groups.begin + group].add(sums);
  });
}

void Scores::finish() {
  shard_.ranks().sum_on_root(reinterpret_cast<double*>(groups_.data()),
                             std::ssize(groups_) * Index{sizeof(ErrorSums) / sizeof(double)});
  shard_.ranks().together([&] {
    if (!shard_.ranks().is_root() || total().rows > 0) return;
    throw Error(total().unpredicted > 0
                    ? "no row with a target has a prediction: an input, a level or a group's fit is missing"
                    : "there is nothing to score: no row of a known group, in that span of time, has a target");
  });
}

ErrorSums Scores::total() const {
  ErrorSums all;
  for (const ErrorSums& own : groups_) all.add(own);
  return all;
}

std::vector<Index> Scores::ranking() const {
  std::vector<Index> order = list_of({0, std::ssize(groups_)});
  std::erase_if(order, [&](Index group) { return std::isnan(groups_[group].rmse()); });
  std::ranges::stable_sort(order, std::greater(), [&](Index group) { return groups_[group].rmse(); });
  return order;
}

void Scores::write(const RootOutput& output, bool as_json) const {
  output.write([&](const OutputFile& file) {
    file.write_stream([&](const Descriptor& stream) { as_json ? write_json(stream) : write_text(stream); });
  });
}

void Scores::write_text(const Descriptor& file) const {
  constexpr Index most_groups = 10;
  constexpr std::string_view form = "{} {:>10} {:>11} {:>11} {:>9} {:>11}\n";
  const auto line = [&](const std::string& label, const ErrorSums& sums) {
    return fmt::format(form, label_cell(label), static_cast<Index>(sums.rows), brief(sums.rmse()), brief(sums.mae()),
                       brief(sums.mape()), brief(sums.bias()));
  };
  std::string text = fmt::format(form, label_cell(""), "rows", "rmse", "mae", "mape %", "bias") + line("all", total());
  const std::vector<Index> order = groups_.size() > 1 ? ranking() : std::vector<Index>();
  if (!order.empty()) text += "\ngroups, from the largest RMSE down\n";
  for (Index i = 0; i < std::min(most_groups, std::ssize(order)); ++i)
    text += line(shard_.keys().name(order[i]), groups_[order[i]]);
  file.write(text + and_more(std::ssize(order), most_groups, "more group"));
}

void Scores::write_json(const Descriptor& file) const {
  Json head;
  describe(total(), head);
  JsonGroups list(file, head);
  for (Index group = 0; group < std::ssize(groups_); ++group) {
    Json entry{{"name", shard_.keys().name(group)}};
    describe(groups_[group], entry);
    list.add(entry);
  }
  list.finish();
}

}  // namespace tamarack::internal
