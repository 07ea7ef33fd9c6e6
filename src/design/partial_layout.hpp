// Layouts with only part of a model's design, for the CPU's kernels that know the rest already.
#pragma once

#include "design/layout.hpp"

namespace tamarack::internal {

/// A set of the first 64 inputs.
using InputSet = std::uint64_t;

inline bool holds_input(InputSet inputs, int input) { return input < 64 && (inputs >> input & 1U) != 0; }
inline InputSet only_input(int input) { return input < 64 ? InputSet{1} << input : 0; }

/// The inputs whose values or ranges shape a margin's columns. It is every input if one of them is past the 64th.
InputSet inputs_of(const Layout& layout, int margin);
InputSet inputs_of(const Layout& layout, const TermLayout& term);

/// The numbers of a term's margins.
std::vector<int> margins_of(const TermLayout& term);

/// A layout whose terms are the products of the listed margins, each list in order and from one term of `whole`. It
/// numbers its own columns, and reads only the inputs that it needs, with the offsets' if it is `for_training`.
Layout partial_layout(const ExecutionSpace& space, const Layout& whole, const std::vector<std::vector<int>>& terms,
                      bool for_training, int pinned = -1);

inline std::vector<TermLayout> terms_of(const Layout& layout) {
  return {layout.terms.data(), layout.terms.data() + layout.terms.size()};
}

}  // namespace tamarack::internal
