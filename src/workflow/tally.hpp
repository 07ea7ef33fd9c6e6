// What a job left out, counted for people to read.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "model/predict.hpp"

namespace tamarack {

/// Totals over a model's groups.
struct Tally {
  explicit Tally(const Model& model);

  [[nodiscard]] Index failed() const;
  [[nodiscard]] Index with(Status status) const { return groups.at(static_cast<std::size_t>(status)); }

  std::array<Index, status_reasons.size()> groups{};  ///< by Status
  Index rows = 0;
  Index dropped = 0;
};

/// One line for each cause of dropped rows, and for each reason that groups are not `ok`.
std::vector<std::string> describe_omissions(const Model& model);

/// One line for each cause of NaN predictions.
std::vector<std::string> describe_omissions(const Unpredicted& unpredicted);

}  // namespace tamarack
