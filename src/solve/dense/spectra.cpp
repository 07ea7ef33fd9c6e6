#include "solve/dense/spectra.hpp"

#include <algorithm>
#include <map>

namespace tamarack::internal {

SpectraBuilder::SpectraBuilder(const Basis& basis, HostMatrix<double> ranges, HostMatrix<double> state, int largest)
    : basis_(basis), ranges_(std::move(ranges)), state_(std::move(state)), largest_(largest) {}

SpectraBuilder::Key SpectraBuilder::key_of(Index margin, Index group) const {
  if (!basis_.penalty_varies(margin)) return {margin, {}};
  const double* state = row_of(state_, group);
  std::vector<double> numbers = basis_.penalty_context(margin, row_of(ranges_, group), state).half_spans;
  numbers.insert(numbers.end(), state + basis_.state_offset(margin), state + basis_.state_offset(margin + 1));
  return {margin, std::move(numbers)};
}

Spectra SpectraBuilder::build(const ExecutionSpace& space, const std::vector<Index>& groups) {
  if (shared_.places.size() > 0) return shared_;
  const Index margins = std::ssize(basis_.formula().margins);
  bool varies = false;
  for (Index margin = 0; margin < margins; ++margin) varies = varies || basis_.penalty_varies(margin);

  std::map<Key, Entry> wanted;
  std::vector<const Entry*> uses;
  std::vector<std::pair<Index, Entry*>> unknown;
  for (Index member = 0; member < (varies ? std::ssize(groups) : 1); ++member) {
    for (Index margin = 0; margin < margins; ++margin) {
      const Key key = key_of(margin, groups[member]);
      wanted.insert(known_.extract(key));
      const auto [entry, added] = wanted.try_emplace(key, Entry{groups[member]});
      if (added) unknown.emplace_back(margin, &entry->second);
      uses.push_back(&entry->second);
    }
  }
  for_host_items("diagonalise", std::ssize(unknown), [&](Index item) {
    const auto [margin, entry] = unknown[item];
    const UnitPenalty penalty = basis_.penalty(margin, row_of(ranges_, entry->group), row_of(state_, entry->group));
    if (penalty.is_diagonal() || penalty.size <= largest_) entry->eigen = diagonalise(penalty);
    entry->graded = !penalty.is_diagonal() && !penalty.null_dimension;
  });

  std::vector<double> numbers;
  for (auto& [key, entry] : wanted) {
    const auto& [values, vectors] = entry.eigen;
    const Index first = std::ssize(numbers);
    double least = infinity;
    for (const double value : values) least = value > 0 ? std::min(least, value) : least;
    entry.place = {first, vectors.empty() ? -1 : first + std::ssize(values), least,
                   values.empty() ? 0 : std::ranges::max(values), entry.graded};
    numbers.insert(numbers.end(), values.begin(), values.end());
    if (std::ranges::count(flattened_, key.first) > 0) std::fill(numbers.begin() + first, numbers.end(), 1);
    numbers.insert(numbers.end(), vectors.begin(), vectors.end());
  }
  std::vector<Spectra::Place> places(uses.size());
  std::ranges::transform(uses, places.begin(), &Entry::place);
  Spectra spectra{upload(space, "spectra", numbers), upload(space, "spectrum_places", places), varies ? margins : 0};
  if (varies) {
    known_ = std::move(wanted);
  } else {
    shared_ = spectra;
  }
  return spectra;
}

}  // namespace tamarack::internal
