// The model file, whose layout docs/files.md describes.
#pragma once

#include <functional>
#include <string>

#include "io/hdf5/input.hpp"
#include "io/root_output.hpp"
#include "model/model.hpp"

namespace tamarack::internal {

/// Every rank writes the groups that it holds.
void save_model(const Model& model, const RootOutput& output);

/// Trusts nothing in the file: a damaged or foreign one is an Error.
class ModelFile {
 public:
  explicit ModelFile(const std::string& path);

  /// The model, holding no group.
  [[nodiscard]] const Model& outline() const { return outline_; }

  [[nodiscard]] Model load(Span groups, bool with_covariance = false) const;

  /// Gives a copy of the outline other groups, without their history. Unlike `load`, it does not copy all the keys.
  void load_part(Model& part, Span groups, bool with_covariance) const;

  /// By its name, as `summary` shows that. On a grid it is the nearest cell, which a note then names.
  [[nodiscard]] Index find_group(const std::string& asked, std::vector<std::string>& notes) const;

  /// Goes through all groups, a few megabytes at a time, and without their history.
  void for_parts(const std::function<void(const Model&)>& visit) const;

 private:
  [[nodiscard]] HostFits load_fits(const Model& model) const;
  /// Compares what was loaded with its checksums.
  void verify(const Model& model, bool with_history) const;

  hdf5::InputFile file_;
  int version_;
  Model outline_;
};

}  // namespace tamarack::internal
