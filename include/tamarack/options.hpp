// The options of a fit. docs/program.md describes each under the same name.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace tamarack {

enum class SolverChoice : std::uint8_t { automatic, direct, cg };
enum class Preconditioning : std::uint8_t { automatic, jacobi, none };

/// How systems are solved.
struct SolverSettings {
  SolverChoice solver = SolverChoice::automatic;
  Preconditioning preconditioner = Preconditioning::automatic;
  double tolerance = 1e-4;  ///< of an iterative fit's predictions, in sd(y)
  std::int64_t max_iterations = 2000;
  std::optional<double> memory{};  ///< bytes per rank
};

/// How a file writes what it cannot tell by itself.
struct TextOptions {
  std::string date_format{};  ///< as strptime takes it, for times that are not ISO 8601
  std::string decimal{};      ///< the decimal mark, a point or a comma, where the numbers do not tell
};

struct FitOptions {
  std::vector<std::string> group{};  ///< key columns, or functions of them such as "hour(t)"
  std::string time{};                ///< empty if none, as `weights` is
  std::string weights{};
  std::optional<double> ap{};  ///< for terms that state none; without it, GCV tunes them
  double jitter = 0;
  double gamma = 1.4;  ///< the weight of edf in the GCV score
  bool pool = false;   ///< all groups get the same tuned penalties
  bool covariance = false;
  SolverSettings solving{};
  std::string from{};   ///< the first time to fit: a number or ISO 8601. Earlier rows still serve as history
  std::string until{};  ///< the first time not to fit
};

}  // namespace tamarack
