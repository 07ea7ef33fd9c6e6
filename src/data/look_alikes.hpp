#pragma once

#include "data/labels.hpp"

namespace tamarack::internal {

/// Throws if two of a column's labels differ only in no-break spaces, which text from a web page has and no one sees.
void refuse_look_alikes(const Labels& labels, const std::string& column);

}  // namespace tamarack::internal
