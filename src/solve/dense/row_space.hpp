// The dual solve, for groups with fewer rows than coefficients. A ridge is the same in any orthonormal basis. So with a
// term's T rows factored as L·Q, the term can be fitted on the T columns of L, and its coefficients are those times Q.
// No row has a share of the directions that are left, which keep their prior. The criteria and edf stay as they are,
// and unlike ΦΦᵀ the factor does not square the condition number.
#pragma once

#include "solve/dense/spectra.hpp"
#include "solve/solver.hpp"

namespace tamarack::internal {

/// The terms that could be solved in this way. There are none in a model that is too small to gain by it.
std::vector<Index> ridge_terms(const Basis& basis, const FitOptions& options);

/// For groups with at most so many rows. It is empty if too few columns would go.
DualSize dual_size(const Basis& basis, const std::vector<Index>& terms, Index rows);

/// A batch's rows, on the host, and the way between Φ's columns and those of the smaller systems.
class RowSpace {
 public:
  /// Tells `spectra` of the penalties that it makes plain ridges.
  RowSpace(const SolveContext& context, Index most_rows, SpectraBuilder& spectra);

  /// Of each term, in the systems.
  [[nodiscard]] const std::vector<Index>& columns() const { return columns_; }

  /// Makes these groups the batch, and writes their Gram matrices.
  void load(Workers& workers, const std::vector<Index>& groups, const Matrix<double>& grams);

  /// By member, if the family takes tilts. Only those are filled in.
  [[nodiscard]] const Matrix<double>& iterates() const { return iterates_; }

  /// See `Residuals`.
  void residuals(const std::vector<Index>& members, const Matrix<double>& vectors,
                 const Matrix<double>& products) const;

  [[nodiscard]] Solutions in_full(Solutions solutions) const;

  struct Covariances {
    Matrix<double> matrices;
    Matrix<double> unfixed;
  };

  /// `found` has a row for each listed member, which goes to the row of `full` that `places` lists beside it.
  void write_in_full(const std::vector<Index>& members, const std::vector<Index>& places, const Covariances& found,
                     const Covariances& full) const;

 private:
  /// One term of one member. Its directions are those of Q, among the columns that have rows, and then the other
  /// columns.
  struct Rotation {
    Span columns;              ///< of Φ
    Index spare;               ///< the term's last column in the systems, which is zero in every row
    std::vector<int> order{};  ///< the columns that have rows, and then the others
    Vector scales{};           ///< that make the penalty a plain ridge
    lapack::LqFactors factors{};

    /// Takes rows of `stride` numbers from those directions to Φ's columns.
    void to_columns(Index count, double* rows, Index stride) const;
    /// The transpose of that, for one row.
    void to_directions(double* row) const;
  };

  struct Member {
    int rows = 0;
    Vector panel;  ///< each of the system's columns, and then y
    std::vector<Rotation> rotations;
  };

  void reduce(Index member, Index group, double* gram);
  void factor(Index term, Index group, double* rows, Member& own) const;
  void vector_in_full(Index member, const double* found, double* full) const;
  void matrix_in_full(Index member, const double* found, double* full) const;

  const SolveContext& context_;
  Index most_rows_;
  std::vector<Index> columns_;
  std::vector<Index> places_;  ///< of the systems' columns among Φ's, or among a term's directions
  HostMatrix<double> rows_;    ///< which hold each Q
  HostMatrix<double> means_;
  Matrix<double> iterates_;
  std::vector<Member> members_;
};

}  // namespace tamarack::internal
