#include "passes/missing_codes.hpp"

#include <array>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <tamarack/error.hpp>

#include "core/text.hpp"

namespace tamarack::internal {
namespace {

constexpr std::array<double, 23> codes_of_either_sign{
    99.99,  999,     999.9,    999.99, 9999, 9999.9, 9999.99, 99999, 99999.9, 999999,     9999999,     32767,
    9.99e8, 9.99e33, 9.999e20, 1e20,   1e30, 1e34,   1e35,    1e36,  1e37,    9.96921e36, 3.4028235e38};
/// Their opposites are ordinary values.
constexpr std::array<double, 5> negative_codes{-99, -99.9, -32768, -2147483647, -2147483648};

/// NaN if the value is none.
double code_of(double value) {
  if (!(std::fabs(value) >= 99)) return missing;
  for (const double code : codes_of_either_sign) {
    if (matches_code(std::fabs(value), code)) return std::copysign(code, value);
  }
  for (const double code : negative_codes) {
    if (matches_code(value, code)) return code;
  }
  return missing;
}

/// A column's customary codes, and the ends of its other values.
struct CodesAndOthers {
  Labels codes;
  double least = infinity;
  double greatest = -infinity;

  void see(double value) {
    // A code within the others' range cannot stand out.
    if (value >= least && value <= greatest) return;
    if (const double code = code_of(value); std::isnan(code)) {
      least = std::fmin(least, value);
      greatest = std::fmax(greatest, value);
    } else if (std::ranges::count(codes.numbers, code) == 0) {
      codes.numbers.push_back(code);
    }
  }

  [[nodiscard]] bool stands_out(double code) const {
    const bool is_far = least <= greatest && std::max(least - code, code - greatest) > greatest - least;
    return is_far || (code < 0 && least >= 0);
  }
};

/// Element by element, over all ranks.
std::vector<double> least_of_all(const std::vector<double>& own, const Communicator& ranks) {
  const auto merge = [](Bytes earlier, Bytes later) {
    auto least = Unpacker(std::move(earlier)).get<std::vector<double>>();
    std::ranges::transform(least, Unpacker(std::move(later)).get<std::vector<double>>(), least.begin(),
                           [](double a, double b) { return std::fmin(a, b); });
    return pack(least);
  };
  return Unpacker(ranks.merge_all(pack(own), merge)).get<std::vector<double>>();
}

}  // namespace

bool is_customary_code(double value) { return !std::isnan(code_of(value)); }

void reject_missing_codes(const Shard& shard, const std::string& column, std::span<const double> known) {
  if (!shard.listed().refuses_codes()) return;
  const Communicator& ranks = shard.ranks();
  CodesAndOthers found;
  for (const double value : known) {
    if (!std::isfinite(value)) continue;
    found.least = std::min(found.least, value);
    found.greatest = std::max(found.greatest, value);
  }
  ranks.collective_try([&] {
    for (Index number = 0; number < shard.blocks(); ++number) {
      const Block block = shard.load(number);
      const Column values = block.table[column].as_numbers(column);
      block.grouping.for_rows([&](Index /*group*/, Index row) { found.see(values.value(row)); });
    }
  });
  found = {sorted_distinct({ranks.gather_all(found.codes.numbers), {}}), ranks.least(found.least),
           ranks.greatest(found.greatest)};
  std::vector<double> codes = found.codes.numbers;
  std::erase_if(codes, [&](double code) { return !found.stands_out(code); });
  if (codes.empty()) return;
  const std::string others = found.least > found.greatest ? "and no other value"
                                                          : fmt::format("while its other values lie from {} to {}",
                                                                        brief(found.least), brief(found.greatest));
  throw Error(fmt::format(
      "column {} has {}, {}; add --missing={} if that means missing, or --missing none if it is a true value",
      in_quotes(column), fmt::join(codes, " and "), others, fmt::join(codes, ",")));
}

MissingCodeWatch::MissingCodeWatch(const Shard& shard, const Formula& formula) : shard_(shard) {
  if (!shard.listed().refuses_codes()) return;
  watched_.push_back({formula.target, -1});
  const TimeEncoding& times = shard.time_encoding();
  for (Index place = 0; place < std::ssize(formula.inputs); ++place) {
    const Input& input = formula.inputs[place];
    const std::string& column = input.variable.column;
    const std::optional<Step> change = input.variable.first_change();
    if (column == times.time || times.own.contains(column) ||
        (change ? change->is_calendar_part() : input.has_levels()))
      continue;
    const Watched own{column, change || input.window > 0 ? -1 : place};
    const auto is_same = [&](const Watched& other) { return other.column == column && other.input == own.input; };
    if (std::none_of(watched_.begin() + 1, watched_.end(), is_same)) watched_.push_back(own);
  }
}

void MissingCodeWatch::see(const Table& table) {
  for (std::size_t place = 1; place < watched_.size(); ++place) {
    Watched& own = watched_[place];
    if (own.input >= 0) continue;
    const Column column = table[own.column].as_numbers(own.column);
    const ColumnView view = column.view();
    std::vector<std::pair<double, double>> ends(host_parts(), {infinity, -infinity});
    for_host_parts("extremes", column.size(), [&](int part, Span rows) {
      double least = infinity;
      double greatest = -infinity;
      view.visit([&](const auto* values) {
        for (Index row = rows.begin; row < rows.end; ++row) {
          least = std::min(least, view.decode(values[row]));  // which passes over NaN
          greatest = std::max(greatest, view.decode(values[row]));
        }
      });
      ends[part] = {least, greatest};
    });
    for (const auto& part : ends) {
      own.least = std::min(own.least, part.first);
      own.greatest = std::max(own.greatest, part.second);
    }
  }
}

void MissingCodeWatch::finish(const GroupStatistics& statistics) const {
  if (watched_.empty()) return;
  std::vector<double> ends{infinity, infinity};
  for (std::size_t group = 0; group < statistics.target_ranges.extent(0); ++group) {
    ends[0] = lesser(ends[0], statistics.target_ranges(group, 0));
    ends[1] = lesser(ends[1], -statistics.target_ranges(group, 1));
  }
  for (std::size_t place = 1; place < watched_.size(); ++place) {
    Watched own = watched_[place];
    for (Index group = 0; own.input >= 0 && group < shard_.groups().size(); ++group) {
      own.least = std::min(own.least, statistics.ranges(group, 2 * own.input));
      own.greatest = std::max(own.greatest, statistics.ranges(group, 2 * own.input + 1));
    }
    ends.insert(ends.end(), {own.least, -own.greatest});
  }
  ends = least_of_all(ends, shard_.ranks());
  for (std::size_t place = 0; place < watched_.size(); ++place) {
    if (is_customary_code(ends[2 * place]) || is_customary_code(-ends[2 * place + 1]))
      reject_missing_codes(shard_, watched_[place].column);
  }
}

}  // namespace tamarack::internal
