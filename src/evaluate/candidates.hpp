#pragma once

#include <string>
#include <vector>

#include "formula/syntax.hpp"

namespace tamarack::internal {

/// For each name, the place of its value in its list.
using Choice = std::vector<int>;

/// A formula in which some parameters are names, each with a list of values to try.
class Candidates {
 public:
  /// Each of `lists` is NAME=VALUE,VALUE,... Throws a UsageError for a bad one, or a name that the formula lacks.
  Candidates(std::string formula, const std::vector<std::string>& lists);

  [[nodiscard]] int names() const { return static_cast<int>(lists_.size()); }
  [[nodiscard]] int values(int name) const { return static_cast<int>(lists_[name].values.size()); }

  /// The simplest, a middle and the richest model.
  [[nodiscard]] std::vector<Choice> starts() const;

  [[nodiscard]] std::string formula(const Choice& choice) const;

  /// Such as "K=10 A=-4".
  [[nodiscard]] std::string describe(const Choice& choice) const;

  /// Whether the two differ in nothing but `ap`.
  [[nodiscard]] bool share_design(const Choice& a, const Choice& b) const;

 private:
  struct List {
    std::string name;
    std::vector<std::string> values;  ///< the simplest model's first
    bool sets_only_ap = true;
  };

  /// Where a name stands in the formula.
  struct Slot {
    std::size_t position;
    std::size_t length;
    int name;
  };

  void find_slots(const Expression& expression);

  std::string formula_;
  std::vector<List> lists_;
  std::vector<Slot> slots_;
};

}  // namespace tamarack::internal
