// The model file, whose layout docs/files.md describes.
#pragma once

#include <string>

#include "io/output_file.hpp"
#include "model/model.hpp"

namespace tamarack {

inline constexpr std::int32_t model_format_version = 1;

void save_model(const Model& model, const OutputFile& output);

/// Trusts nothing in the file: a damaged or foreign one is an Error.
Model load_model(const std::string& path);

}  // namespace tamarack
