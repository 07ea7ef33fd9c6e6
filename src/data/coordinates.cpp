#include "data/coordinates.hpp"

#include <algorithm>

namespace tamarack::internal {

KnownCoordinates::KnownCoordinates(std::vector<double> known) : known_(std::move(known)) {
  if (known_.empty()) return;
  std::ranges::sort(known_);
  // A few roundings to 32 bits, and far less than the distance between cells.
  tolerance_ = 1e-6 * std::max(std::fabs(known_.front()), std::fabs(known_.back()));
  for (std::size_t i = 1; i < known_.size(); ++i) tolerance_ = std::min(tolerance_, (known_[i] - known_[i - 1]) / 100);
}

double KnownCoordinates::match(double value) const {
  const auto near = std::ranges::lower_bound(known_, value - tolerance_);
  if (near == known_.end() || *near > value + tolerance_) return value;
  // Whole numbers are exact, and may be stations' numbers.
  return *near == std::floor(*near) && value == std::floor(value) ? value : *near;
}

bool same_coordinates(const Column& first, const Column& other) {
  if (first.size() != other.size()) return false;
  const Column ours = first.as_labels();
  const Column theirs = other.as_labels();
  if (ours.is_text() != theirs.is_text()) return false;
  std::vector<double> values(ours.size());
  for (Index i = 0; i < ours.size(); ++i) values[i] = ours.value(i);
  const KnownCoordinates known(values);
  const auto text_at = [](const Column& column, Index i) {
    return column.texts()[static_cast<std::size_t>(column.value(i))];
  };
  for (Index i = 0; i < ours.size(); ++i) {
    if (ours.is_text() ? text_at(ours, i) != text_at(theirs, i) : known.match(theirs.value(i)) != values[i])
      return false;
  }
  return true;
}

}  // namespace tamarack::internal
