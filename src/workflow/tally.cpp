#include "workflow/tally.hpp"

#include <fmt/format.h>

#include "core/text.hpp"

namespace tamarack {
namespace {

std::string first_names(const Model& model, Status status) {
  constexpr int most_named = 3;
  std::string names;
  int named = 0;
  for (Index group = 0; group < model.groups(); ++group) {
    if (model.fits.status(group) != status) continue;
    if (named == most_named) return names + ", ...";
    names += (named++ == 0 ? "" : ", ") + in_quotes(model.keys.name(group));
    if (status == Status::not_converged)
      names += fmt::format(" with residual {:.2g} after {}", model.fits.residual(group),
                           counted(model.fits.iterations(group), "iteration"));
  }
  return names;
}

}  // namespace

Tally::Tally(const Model& model) {
  // Unsigned, so that a damaged file's counts cannot overflow.
  const auto add = [](Index total, Index count) {
    return static_cast<Index>(static_cast<std::uint64_t>(total) + static_cast<std::uint64_t>(count));
  };
  for (Index group = 0; group < model.groups(); ++group) {
    ++groups.at(static_cast<std::size_t>(model.fits.status(group)));
    rows = add(rows, model.fits.rows(group));
    dropped = add(dropped, model.fits.dropped(group));
  }
}

Index Tally::failed() const {
  Index count = 0;
  for (std::size_t status = 0; status < groups.size(); ++status) {
    count += has_failed(static_cast<Status>(status)) ? groups.at(status) : 0;
  }
  return count;
}

std::vector<std::string> describe_omissions(const Model& model) {
  const Tally tally(model);
  std::vector<std::string> lines;
  if (tally.dropped > 0) {
    lines.push_back(counted(tally.dropped, "row") + " dropped: a missing target, input or weight, or a weight of 0");
  }
  if (model.rows_without_key > 0)
    lines.push_back(counted(model.rows_without_key, "row") + " dropped: a missing group key");
  for (std::size_t code = 0; code < status_reasons.size(); ++code) {
    const auto status = static_cast<Status>(code);
    if (status == Status::ok || tally.with(status) == 0) continue;
    lines.push_back(fmt::format("{} {} ({}): {}", counted(tally.with(status), "group"), status_name(status),
                                first_names(model, status), status_reasons.at(code)));
  }
  return lines;
}

std::vector<std::string> describe_omissions(const Unpredicted& unpredicted) {
  std::vector<std::string> lines;
  const auto add = [&](Index rows, std::string_view cause) {
    if (rows > 0) lines.push_back(fmt::format("{} predicted as NaN: {}", counted(rows, "row"), cause));
  };
  add(unpredicted.missing_input, "a missing input or group key");
  add(unpredicted.unseen_level, "a level never seen in training");
  add(unpredicted.unknown_group, "an unknown group");
  add(unpredicted.unfitted_group, "a group that is empty or failed");
  return lines;
}

}  // namespace tamarack
