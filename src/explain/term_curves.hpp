#pragma once

#include "explain/probes.hpp"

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
  TermTracer(const ExecutionSpace& space, const Model& model) : model_(model), prober_(space, model) {}

  TermCurve trace(Index term);

 private:
  const Model& model_;
  Prober prober_;
};

}  // namespace tamarack::internal
