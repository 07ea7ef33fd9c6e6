#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formula/syntax.hpp"

namespace tamarack::internal {

/// Typed access to one call's keywords. It remembers which names were asked for, so a term lists its parameters simply
/// by reading them. `None` counts as absent.
class Parameters {
 public:
  Parameters(const std::string& formula, const Expression& call);

  std::optional<double> number(const std::string& name);
  std::optional<double> number(const std::string& name, double least, double most);
  std::optional<double> positive(const std::string& name);
  std::optional<int> integer(const std::string& name, int least, int most);
  std::optional<bool> flag(const std::string& name);
  std::optional<std::string> text(const std::string& name);

  /// A value that is a name or a call.
  std::optional<Expression> expression(const std::string& name);

  /// The parts of 'a|b|c'; none if absent.
  std::vector<std::string> list(const std::string& name);

  /// The value's place among `names`, as an enumerator.
  template <class Enum>
  std::optional<Enum> choice(const std::string& name, const std::vector<std::string>& names) {
    const std::optional<int> index = choice_index(name, names);
    return index ? std::optional(static_cast<Enum>(*index)) : std::nullopt;
  }

  [[nodiscard]] const Expression& call() const { return call_; }

  /// Points at the parameter's value, or at the call if it is absent.
  [[noreturn]] void reject(const std::string& name, const std::string& reason) const;

  /// Rejects the first keyword that nobody asked for.
  void reject_unknown() const;

 private:
  const Keyword* find(const std::string& name);
  std::optional<int> choice_index(const std::string& name, const std::vector<std::string>& names);

  const std::string& formula_;
  const Expression& call_;
  std::vector<std::string> known_;
};

}  // namespace tamarack::internal
