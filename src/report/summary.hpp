// What `summary` and `score` print.
#pragma once

#include <string>

#include <tamarack/text.hpp>

#include "core/descriptor.hpp"
#include "evaluate/lead_scores.hpp"
#include "store/model_file.hpp"

namespace tamarack::internal {

/// One screen, however many groups and terms there are.
std::string summary_text(const ModelFile& stored);
std::string summary_text(const Model& model);

/// Every group, written as it is formatted.
void write_summary_json(const ModelFile& stored, const Descriptor& file);

struct ScoreSheet {
  const Scores& scores;
  const LeadScores* leads;             ///< of a backtest
  std::optional<std::string> horizon;  ///< of a model that adapts
};

/// For people, of a model that adapts.
inline std::string describe_horizon(const std::string& horizon) {
  return horizon.empty() ? "any earlier target" : "targets at least " + printable(horizon) + " older";
}

/// One screen, or every group as JSON. Every rank takes part.
void write_scores(const ScoreSheet& sheet, const RootOutput& output, bool as_json);

}  // namespace tamarack::internal
