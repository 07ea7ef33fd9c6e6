#pragma once

#include <string>

#include "io/descriptor.hpp"
#include "model/model.hpp"

namespace tamarack {

/// One screen, however many groups and terms there are.
std::string summary_text(const Model& model);

/// Every group, written as it is formatted.
void write_summary_json(const Model& model, const Descriptor& file);

}  // namespace tamarack
