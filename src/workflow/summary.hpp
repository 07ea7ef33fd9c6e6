#pragma once

#include <string>

#include "core/descriptor.hpp"
#include "workflow/model_file.hpp"

namespace tamarack::internal {

/// One screen, however many groups and terms there are.
std::string summary_text(const ModelFile& stored);

/// Every group, written as it is formatted.
void write_summary_json(const ModelFile& stored, const Descriptor& file);

}  // namespace tamarack::internal
