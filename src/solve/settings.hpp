#pragma once

#include <cstdint>
#include <optional>

#include "core/index.hpp"

namespace tamarack {

enum class SolverChoice : std::uint8_t { automatic, direct, cg };
enum class Preconditioning : std::uint8_t { automatic, jacobi, none };

/// How systems are solved. None of it changes an `ok` result by more than the solver's accuracy.
struct SolverSettings {
  SolverChoice solver = SolverChoice::automatic;
  Preconditioning preconditioner = Preconditioning::automatic;
  double tolerance = 1e-4;  ///< of an iterative fit's predictions, in sd(y)
  Index max_iterations = 2000;
  std::optional<double> memory{};  ///< bytes per rank
};

}  // namespace tamarack
