#include <fmt/format.h>

#include "core/text.hpp"
#include "report/formats.hpp"
#include "report/summary.hpp"

namespace tamarack::internal {
namespace {

std::string scores_text(const Scores& scores) {
  constexpr Index most_groups = 10;
  constexpr std::string_view form = "{} {:>10} {:>11} {:>11} {:>9} {:>11}{}\n";
  const auto deviance = [&](const std::string& cell) {
    return scores.family().reweights() ? fmt::format(" {:>11}", cell) : "";
  };
  const auto line = [&](const Errors& own) {
    return fmt::format(form, label_cell(own.name), own.rows, brief(own.rmse), brief(own.mae), brief(own.mape),
                       brief(own.bias), deviance(brief(own.deviance)));
  };
  std::string text = fmt::format(form, label_cell(""), "rows", "rmse", "mae", "mape %", "bias", deviance("deviance")) +
                     line(scores.total());
  const std::vector<Index> order = scores.groups() > 1 ? scores.ranking() : std::vector<Index>();
  if (!order.empty()) text += "\ngroups, from the largest RMSE down\n";
  for (Index i = 0; i < std::min(most_groups, std::ssize(order)); ++i) text += line(scores.of(order[i]));
  return text + and_more(std::ssize(order), most_groups, "more group");
}

void write_scores_json(const Scores& scores, const Descriptor& file) {
  const auto describe = [](const Errors& own) -> Json {
    return {{"name", own.name}, {"rows", own.rows}, {"rmse", own.rmse},         {"mae", own.mae},
            {"mape", own.mape}, {"bias", own.bias}, {"deviance", own.deviance}, {"unpredicted", own.unpredicted}};
  };
  Json head = describe(scores.total());
  head.erase("name");
  JsonGroups list(file, head);
  for (Index group = 0; group < scores.groups(); ++group) list.add(describe(scores.of(group)));
  list.finish();
}

}  // namespace

void write_scores(const Scores& scores, const RootOutput& output, bool as_json) {
  output.write([&](const OutputFile& file) {
    file.write_stream([&](const Descriptor& stream) {
      as_json ? write_scores_json(scores, stream) : stream.write(scores_text(scores));
    });
  });
}

}  // namespace tamarack::internal
