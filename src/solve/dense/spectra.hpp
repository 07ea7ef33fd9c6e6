// Dense systems are solved in the eigenbasis of their penalty. There the penalty is diagonal, so however stiff it is,
// it cannot drown the data in its own null space. A tensor's eigenbasis is the Kronecker product of its margins'.
#pragma once

#include <map>
#include <vector>

#include "core/dense.hpp"
#include "core/lapack.hpp"
#include "design/layout.hpp"

namespace tamarack::internal {

/// One margin's unit penalty, diagonalised.
struct Spectrum {
  const double* values;
  const double* vectors;  ///< as rows; null if the penalty is diagonal already
  double least;           ///< of the values above 0
  double largest;
  bool graded;  ///< its values may fall smoothly to zero, with no gap above a null space
};

/// The spectra of a batch of groups, for kernels.
struct Spectra {
  struct Place {
    Index values;
    Index vectors;  ///< -1 for none
    double least;
    double largest;
    bool graded;
  };
  Array<double> numbers;
  Array<Place> places;      ///< by member, then margin
  Index member_stride = 0;  ///< 0 if all members share theirs

  [[nodiscard]] KOKKOS_INLINE_FUNCTION Spectrum of(Index member, int margin) const {
    const Place& place = places(member * member_stride + margin);
    return {numbers.data() + place.values, place.vectors < 0 ? nullptr : numbers.data() + place.vectors, place.least,
            place.largest, place.graded};
  }

  /// Takes the rows of a matrix with `width` columns into the eigenbasis, or back. `spare` holds one term's rows.
  KOKKOS_FUNCTION void rotate(const Worker& worker, const Layout& layout, Index member, bool back, double* matrix,
                              int width, double* spare) const {
    for (int t = 0; t < layout.term_count(); ++t) {
      const TermLayout& term = layout.terms(t);
      const Index total = term.shape.columns * width;
      double* rows = matrix + Index{term.column} * width;
      Index block = total;
      for (int margin = term.first_margin; total > 0 && margin < term.first_margin + term.margins; ++margin) {
        const int size = static_cast<int>(layout.margins(margin).shape.columns);
        const double* vectors = of(member, margin).vectors;
        const int inner = static_cast<int>(block / size);
        for (Index first = 0; vectors != nullptr && first < total; first += block) {
          multiply(worker, {vectors, size, size, size, back}, {rows + first, size, inner, inner}, spare, inner);
          worker.lanes(size * inner, [=](int i) { rows[first + i] = spare[i]; });
        }
        block = inner;
      }
    }
  }
};

/// Diagonalises penalties on the host. Equal ones in a batch, or in the batch before, are done once.
class SpectraBuilder {
 public:
  /// A penalty that is not diagonal, and has more than `largest` columns, gets no values and is not rotated.
  SpectraBuilder(const Basis& basis, HostMatrix<double> ranges, HostMatrix<double> state, int largest = most_columns);

  /// Gives a diagonal penalty the values 1, for columns that are divided by their roots. Its extremes stay.
  void flatten(Index margin) { flattened_.push_back(margin); }

  Spectra build(const ExecutionSpace& space, const std::vector<Index>& groups);

 private:
  /// A margin, and the numbers that its penalty depends on.
  using Key = std::pair<Index, std::vector<double>>;

  struct Entry {
    Index group;  ///< one that has this penalty
    lapack::SingularSystem eigen{};
    bool graded = false;
    Spectra::Place place{};
  };

  [[nodiscard]] Key key_of(Index margin, Index group) const;

  const Basis& basis_;
  HostMatrix<double> ranges_;
  HostMatrix<double> state_;
  int largest_;
  std::vector<Index> flattened_;
  std::map<Key, Entry> known_;
  Spectra shared_;  ///< kept when no penalty varies
};

/// A penalty's eigenvalues, and its eigenvectors as rows unless it is diagonal. The values are NaN if it overflows.
lapack::SingularSystem diagonalise(const UnitPenalty& penalty);

}  // namespace tamarack::internal
