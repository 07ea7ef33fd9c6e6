#pragma once

#include <variant>

#include <tamarack/options.hpp>

#include "core/index.hpp"

namespace tamarack::internal {

/// Of the files of models and accumulators. It rises whenever an option or a result is added.
inline constexpr int format_version = 3;

/// The numbers that an option allows.
struct Range {
  double least = -infinity;
  double most = infinity;
  bool includes_least = true;
  bool includes_most = true;
};

/// An option's value, whatever the type of its member. The first alternative is "not stated", and a choice is its name.
using OptionValue = std::variant<std::monostate, bool, Index, double, std::string, std::vector<std::string>>;

/// One entry of options.def.
struct Option {
  std::string name;
  OptionValue (*get)(const FitOptions&, const Option&);
  /// From text, or a list from a list. False if the value is of the wrong kind.
  bool (*set)(FitOptions&, const Option&, const OptionValue&);
  std::string placeholder{};  ///< in the help. It lists a choice's names in the order of its enumerators
  std::string help{};
  Range range{};
  int since = 1;                   ///< the `format_version` that first stored it
  std::string in_older_files{};    ///< what those meant, which a new default must not change
  bool describes_machine = false;  ///< and not the fit, so models and checkpoints leave it out

  [[nodiscard]] OptionValue value_in(const FitOptions& options) const { return get(options, *this); }
};

const std::vector<Option>& option_schema();

/// As `set_option` takes it.
std::string text_of(const OptionValue& value);

/// Throws a UsageError for the first option that is outside its range.
void check_ranges(const FitOptions& options);

}  // namespace tamarack::internal
