#include <fmt/format.h>

#include "core/text.hpp"
#include "report/formats.hpp"
#include "report/summary.hpp"

namespace tamarack::internal {
namespace {

std::string scores_text(const ScoreSheet& sheet) {
  constexpr Index most_groups = 10;
  const Scores& scores = sheet.scores;
  const ResultColumns& columns = scores.columns();
  const std::array shown{true,
                         true,
                         true,
                         true,
                         true,
                         scores.family().reweights(),
                         columns.has_interval,
                         columns.has_interval,
                         !columns.levels.empty()};
  const auto row = [&](const std::string& name, const std::array<std::string, 9>& cells) {
    constexpr std::array widths{10, 11, 11, 9, 11, 11, 9, 11, 11};
    std::string text = label_cell(name);
    for (std::size_t i = 0; i < cells.size(); ++i)
      text += shown.at(i) ? fmt::format(" {:>{}}", cells.at(i), widths.at(i)) : "";
    return text + "\n";
  };
  const auto line = [&](const Errors& own) {
    return row(own.name, {std::to_string(own.rows), brief(own.rmse), brief(own.mae), brief(own.mape), brief(own.bias),
                          brief(own.deviance), brief(own.coverage), brief(own.width), brief(own.pinball)});
  };
  std::string text = row("", {"rows", "rmse", "mae", "mape %", "bias", "deviance", "coverage", "width", "pinball"}) +
                     line(scores.total());
  if (sheet.horizon) text += "\nhorizon: each row adapts to " + describe_horizon(*sheet.horizon) + "\n";
  const std::vector<Index> order = scores.groups() > 1 ? scores.ranking() : std::vector<Index>();
  if (!order.empty()) text += "\ngroups, from the largest RMSE down\n";
  for (Index i = 0; i < std::min(most_groups, std::ssize(order)); ++i) text += line(scores.of(order[i]));
  text += and_more(std::ssize(order), most_groups, "more group");
  const std::vector<LeadErrors> leads = sheet.leads != nullptr ? sheet.leads->few() : std::vector<LeadErrors>();
  if (leads.size() < 2) return text;
  text += "\nlead times, from the origin on\n";
  for (const LeadErrors& own : leads) text += line(own);
  return text;
}

void write_scores_json(const ScoreSheet& sheet, const Descriptor& file) {
  const Scores& scores = sheet.scores;
  const auto describe = [&](const Errors& own) {
    Json entry{{"name", own.name}, {"rows", own.rows}, {"rmse", own.rmse},         {"mae", own.mae},
               {"mape", own.mape}, {"bias", own.bias}, {"deviance", own.deviance}, {"unpredicted", own.unpredicted}};
    if (scores.columns().has_interval) entry.update({{"coverage", own.coverage}, {"width", own.width}});
    if (!scores.columns().levels.empty()) entry["pinball"] = own.pinball;
    return entry;
  };
  Json head = describe(scores.total());
  head.erase("name");
  if (sheet.horizon) head["horizon"] = sheet.horizon->empty() ? Json() : Json(*sheet.horizon);
  for (const LeadErrors& own : sheet.leads != nullptr ? sheet.leads->all() : std::vector<LeadErrors>()) {
    Json entry = describe(own);
    entry["lead"] = own.lead;
    head["leads"].push_back(entry);
  }
  JsonGroups list(file, head);
  for (Index group = 0; group < scores.groups(); ++group) list.add(describe(scores.of(group)));
  list.finish();
}

}  // namespace

void write_scores(const ScoreSheet& sheet, const RootOutput& output, bool as_json) {
  output.write([&](const OutputFile& file) {
    file.write_stream([&](const Descriptor& stream) {
      as_json ? write_scores_json(sheet, stream) : stream.write(scores_text(sheet));
    });
  });
}

}  // namespace tamarack::internal
