// The options of a fit. options.def lists them, and docs/program.md describes each under the same name.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace tamarack {

enum class Criterion : std::uint8_t { reml, gcv };
enum class SolverChoice : std::uint8_t { automatic, direct, cg };
enum class Preconditioning : std::uint8_t { automatic, jacobi, none };

/// How systems are solved: `solver`, `preconditioner`, `tolerance`, `max_iterations` and `memory`.
struct SolverSettings {
#define TAMARACK_OPTION(...)
#define TAMARACK_SOLVER_SETTINGS
#define TAMARACK_SOLVER_OPTION(Type, name, initial, ...) Type name = initial;
#include <tamarack/options.def>
};

/// `group`, `time`, `weights`, `ap` and the other options, with the SolverSettings in `solving`.
struct FitOptions {
#define TAMARACK_OPTION(Type, name, initial, ...) Type name = initial;
#define TAMARACK_SOLVER_SETTINGS SolverSettings solving{};
#define TAMARACK_SOLVER_OPTION(...)
#include <tamarack/options.def>
};

/// Sets an option from text, as the command line does: ("group", "site,hour"), ("memory", "4G") or ("pool", "true").
/// Throws a UsageError for an unknown name, or a text of the wrong kind.
void set_option(FitOptions& options, const std::string& name, const std::string& text);

/// An option or a result, for a page of help.
struct Description {
  std::string name;
  std::string placeholder;  ///< for an option's value, such as "COLUMN"; empty for a flag
  std::string help;
};

std::vector<Description> describe_options();
std::vector<Description> describe_results();

/// How a file writes what it cannot tell by itself.
struct TextOptions {
  std::string date_format{};  ///< as strptime takes it, for times that are not ISO 8601
  std::string decimal{};      ///< the decimal mark, a point or a comma, where the numbers do not tell
  std::string thousands{};    ///< the mark that groups digits, such as the comma in 1,234
  std::string encoding{};     ///< of CSV files, as iconv names it, if it is not UTF-8
  std::string wide{};         ///< a pattern such as MT_*: each column that it matches is the target of one `series`
};

}  // namespace tamarack
