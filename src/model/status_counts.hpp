// What a job left out, counted for people to read.
#pragma once

#include <array>
#include <string>
#include <vector>

#include <tamarack/evaluate.hpp>

#include "cluster/communicator.hpp"
#include "model/advice.hpp"
#include "model/model.hpp"

namespace tamarack::internal {

/// Totals over a model's groups.
class StatusCounts {
 public:
  StatusCounts() = default;

  /// Over the groups of all ranks.
  StatusCounts(const Model& model, const Communicator& ranks);

  /// The groups that the model holds, which follow those so far.
  void add(const Model& model);

  [[nodiscard]] Index failed() const;
  [[nodiscard]] Index with(Status status) const { return counts_.groups.at(static_cast<std::size_t>(status)); }
  [[nodiscard]] Index rows() const { return counts_.rows; }

  /// One line for each cause of dropped rows, and for each reason that groups are not `ok`.
  [[nodiscard]] std::vector<std::string> describe_omissions(const Model& model) const;

  /// One line for each sign that another family would suit.
  [[nodiscard]] std::vector<std::string> describe_advice(const Model& model) const;

 private:
  static constexpr std::size_t statuses = status_reasons.size();

  struct Counts {
    std::array<Index, statuses> groups{};
    Index rows = 0;
    Index dropped = 0;
    std::array<Index, advice_texts.size()> advised{};
    std::array<Index, advice_texts.size()> first_advised{};
  };

  /// A group that is not `ok`.
  struct Example {
    Index group;
    Status status;
    double residual;
    Index iterations;
  };

  [[nodiscard]] std::string first_names(const GroupKeys& keys, Status status) const;

  [[nodiscard]] std::vector<std::string> lacking_columns(const Model& model) const;

  Counts counts_;
  std::vector<Index> lacking_;     ///< by column, as in the results: above 0 if some row lacks it
  std::vector<Example> examples_;  ///< the first few of each status
};

/// What a fit left out, over all ranks.
inline Outcome outcome_of(const Model& model, const Communicator& ranks) {
  const StatusCounts counts(model, ranks);
  Outcome outcome{counts.describe_omissions(model), counts.failed() > 0};
  for (const std::string& line : counts.describe_advice(model)) outcome.notes.push_back(line);
  return outcome;
}

}  // namespace tamarack::internal
