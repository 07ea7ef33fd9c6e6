#pragma once

#include "report/plot.hpp"

namespace tamarack::internal {

struct Tick {
  double value;
  std::string label;
};

/// About `count` round numbers or dates, or the levels' names.
std::vector<Tick> ticks_of(const PlotAxis& axis, int count);

}  // namespace tamarack::internal
