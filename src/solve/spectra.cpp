#include "solve/spectra.hpp"

#include <algorithm>

namespace tamarack {
namespace {

/// The eigenvalues of RᵀR are the squared singular values of R, which keeps the small ones accurate.
lapack::SingularSystem diagonalise(const UnitPenalty& penalty) {
  if (penalty.is_diagonal) return {penalty.diagonal, {}};
  std::vector<double> root(penalty.root.size() * penalty.size);
  for (std::size_t row = 0; row < penalty.root.size(); ++row) {
    for (const auto& entry : penalty.root[row]) root[row * penalty.size + entry.column] = entry.value;
  }
  auto eigen = lapack::singular_system(static_cast<int>(penalty.root.size()), penalty.size, std::move(root));
  for (double& value : eigen.values) value *= value;
  std::fill(eigen.values.end() - penalty.null_dimension, eigen.values.end(), 0);
  return eigen;
}

}  // namespace

SpectraBuilder::SpectraBuilder(const Basis& basis, HostMatrix<double> ranges, HostMatrix<double> state)
    : basis_(basis), ranges_(std::move(ranges)), state_(std::move(state)), latest_(basis.formula().margins.size()) {}

bool SpectraBuilder::update(Index margin, Index group) {
  std::vector<double> key{0};
  if (basis_.penalty_varies(margin)) {
    key = basis_.penalty_context(margin, row_of(ranges_, group), row_of(state_, group)).half_spans;
    const double* state = row_of(state_, group);
    key.insert(key.end(), state + basis_.state_offset(margin), state + basis_.state_offset(margin + 1));
  }
  if (key == latest_[margin].key) return false;
  latest_[margin] = {key, diagonalise(basis_.penalty(margin, row_of(ranges_, group), row_of(state_, group)))};
  return true;
}

Spectra SpectraBuilder::build(const ExecutionSpace& space, const std::vector<Index>& groups) {
  if (shared_.places.size() > 0) return shared_;
  const Index margins = std::ssize(latest_);
  bool varies = false;
  for (Index margin = 0; margin < margins; ++margin) varies = varies || basis_.penalty_varies(margin);

  std::vector<double> numbers;
  std::vector<Spectra::Place> places;
  for (Index member = 0; member < (varies ? std::ssize(groups) : 1); ++member) {
    for (Index margin = 0; margin < margins; ++margin) {
      if (!update(margin, groups[member]) && member > 0) {
        places.push_back(places[places.size() - margins]);
        continue;
      }
      const auto& [values, vectors] = latest_[margin].eigen;
      const Index first = std::ssize(numbers);
      places.push_back(
          {first, vectors.empty() ? -1 : first + std::ssize(values), values.empty() ? 0 : std::ranges::max(values)});
      numbers.insert(numbers.end(), values.begin(), values.end());
      numbers.insert(numbers.end(), vectors.begin(), vectors.end());
    }
  }
  Spectra spectra{upload(space, "spectra", numbers), upload(space, "spectrum_places", places), varies ? margins : 0};
  if (!varies) shared_ = spectra;
  return spectra;
}

}  // namespace tamarack
