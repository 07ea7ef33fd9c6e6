#include "evaluate/lead_scores.hpp"

#include <fmt/format.h>

#include "core/text.hpp"

namespace tamarack::internal {
namespace {

std::string describe_lead(double lead, bool in_seconds) {
  if (!in_seconds || lead == 0) return format_number(lead);
  const double days = std::floor(lead / day_seconds);
  const double hours = std::floor((lead - days * day_seconds) / 3600);
  const double rest = lead - days * day_seconds - hours * 3600;
  const auto part = [](double amount, Duration::Unit unit) { return amount > 0 ? Duration{amount, unit}.text() : ""; };
  return part(days, Duration::Unit::days) + part(3600 * hours, Duration::Unit::seconds) +
         part(rest, Duration::Unit::seconds);
}

}  // namespace

void LeadScores::add(const Block& block, const HostMatrix<double>& results) {
  const Column actual = block.table[formula_.target].as_numbers(formula_.target);
  const Column times = origins_.clock_of(block.table);
  const double per_bin = origins_.step_length() / bins_per_step;
  block.grouping.for_rows([&](Index /*group*/, Index row) {
    if (std::isnan(actual.value(row))) return;
    const double lead = origins_.lead_of(times.value(row));
    Bin& bin =
        bins_[static_cast<std::size_t>(clamped(lead / per_bin + 1e-3, 0.0, static_cast<double>(bins_.size() - 1)))];
    bin.errors.add(actual.value(row), results, row, columns_, formula_.family);
    ++bin.rows;
    bin.leads += lead;
  });
}

std::vector<LeadErrors> LeadScores::few() const {
  const Index count = std::ranges::count_if(bins_, [](const Bin& bin) { return bin.rows > 0; });
  // Days of a week, or even parts of a day.
  for (const Index lines : {7, 12}) {
    if (count > 12 && count % lines == 0) return joined(count / lines);
  }
  return joined(std::max<Index>(1, divide_up(count, 12)));
}

std::vector<LeadErrors> LeadScores::joined(Index each) const {
  std::vector<LeadErrors> lines;
  ErrorSums sums;
  Index count = 0;
  for (const Bin& bin : bins_) {
    if (bin.rows == 0) continue;
    // The sum's rounding depends on the ranks.
    const double lead = parse_number(fmt::format("{:.9g}", bin.leads / bin.rows)).value_or(missing);
    if (count++ % each == 0) {
      lines.push_back({{}, lead});
      sums = {};
    }
    sums.add(bin.errors);
    const double first = lines.back().lead;
    const bool in_seconds = origins_.has_dates();
    lines.back() = {
        sums.means(describe_lead(first, in_seconds) + (lead == first ? "" : " to " + describe_lead(lead, in_seconds)),
                   columns_),
        first};
  }
  return lines;
}

}  // namespace tamarack::internal
