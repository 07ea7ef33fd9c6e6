#pragma once

#include "forecast/block_predictor.hpp"

namespace tamarack::internal {

/// A term's centred contribution over a grid of its first two inputs, across their training ranges.
struct TermCurve {
  struct Dimension {
    std::string name;
    std::vector<double> values;
    std::vector<std::string> levels;  ///< of a category, whose `values` then count from 0
  };

  std::vector<Dimension> dimensions;  ///< the first runs fastest
  std::string remark;                 ///< on inputs that are held still, and on levels that are left out
  std::vector<double> values;
  std::vector<double> margins;  ///< half the width of a 95% band; empty if the model has no covariance
};

/// For a model that holds one group, which is `ok`.
class TermTracer {
 public:
  TermTracer(const ExecutionSpace& space, const Model& model)
      : space_(space), model_(model), predictor_(space, model, {.with_terms = true, .takes_far_inputs = true}) {}

  TermCurve trace(Index term);

 private:
  [[nodiscard]] std::vector<double> margins_of(Index term, const LoadedBlock& grid) const;

  ExecutionSpace space_;
  const Model& model_;
  BlockPredictor predictor_;
};

}  // namespace tamarack::internal
