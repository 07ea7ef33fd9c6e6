// Finished groups, kept in a folder beside the model until that is written. Each rank appends to a file of its own,
// whose name tells the options, the data and the groups that it is for. So any number of ranks can go on from them,
// and a fit that was started by mistake destroys nothing.
#pragma once

#include <chrono>
#include <filesystem>
#include <optional>

#include "core/descriptor.hpp"
#include "model/model.hpp"

namespace tamarack::internal {

class Checkpoint {
 public:
  /// `seconds` is the least time between writes, so a short fit makes none.
  Checkpoint(const std::string& model_path, double seconds);

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }

  /// `checksum` is of the data.
  void identify(const Model& model, std::uint64_t checksum);

  /// Fills in the fits that the folder has, and takes them off `pending`. Throws if it is for other data or options.
  void restore(const Model& model, std::vector<Index>& pending) const;

  void add(const Model& model, const std::vector<Index>& groups);

  /// Writes what has been added. A failure does not stop the fit, and is kept for `trouble`.
  void flush(const Model& model);

  [[nodiscard]] bool is_in_use() const { return file_.has_value(); }
  [[nodiscard]] const std::string& trouble() const { return trouble_; }

  /// Every run's files, and the folder unless it holds others.
  void remove() const;

 private:
  [[nodiscard]] std::vector<std::filesystem::path> files() const;

  std::filesystem::path folder_;
  std::chrono::duration<double> interval_;
  std::chrono::steady_clock::time_point last_write_;
  std::string options_mark_;
  std::string data_mark_;
  std::vector<Index> unwritten_;
  std::optional<Descriptor> file_;
  std::string trouble_;
};

}  // namespace tamarack::internal
