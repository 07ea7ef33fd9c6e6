// What `summary` and `score` print.
#pragma once

#include <string>

#include "core/descriptor.hpp"
#include "evaluate/scores.hpp"
#include "store/model_file.hpp"

namespace tamarack::internal {

/// One screen, however many groups and terms there are.
std::string summary_text(const ModelFile& stored);

/// Every group, written as it is formatted.
void write_summary_json(const ModelFile& stored, const Descriptor& file);

/// One screen, or every group as JSON. Every rank takes part.
void write_scores(const Scores& scores, const RootOutput& output, bool as_json);

}  // namespace tamarack::internal
