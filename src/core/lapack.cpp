#include "core/lapack.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>

#include <tamarack/error.hpp>

// The Fortran names are the one interface that every BLAS has. Each character argument has a trailing length.
// A row-major matrix is its transpose to Fortran, so sides, triangles and transposes are mirrored below.
// NOLINTBEGIN(readability-identifier-naming,readability-named-parameter)
extern "C" {
void dsyrk_(const char*, const char*, const int*, const int*, const double*, const double*, const int*, const double*,
            double*, const int*, std::size_t, std::size_t);
void dgemm_(const char*, const char*, const int*, const int*, const int*, const double*, const double*, const int*,
            const double*, const int*, const double*, double*, const int*, std::size_t, std::size_t);
void dgemv_(const char*, const int*, const int*, const double*, const double*, const int*, const double*, const int*,
            const double*, double*, const int*, std::size_t);
void dpbtrf_(const char*, const int*, const int*, double*, const int*, int*, std::size_t);
void dsyevd_(const char*, const char*, const int*, double*, const int*, double*, double*, const int*, int*, const int*,
             int*, std::size_t, std::size_t);
void dsterf_(const int*, double*, double*, int*);
void dpotrf_(const char*, const int*, double*, const int*, int*, std::size_t);
void dtrtri_(const char*, const char*, const int*, double*, const int*, int*, std::size_t, std::size_t);
void dgelqf_(const int*, const int*, double*, const int*, double*, double*, const int*, int*);
void dgeqrt_(const int*, const int*, const int*, double*, const int*, double*, const int*, double*, int*);
void dgemqrt_(const char*, const char*, const int*, const int*, const int*, const int*, const double*, const int*,
              const double*, const int*, double*, const int*, double*, int*, std::size_t, std::size_t);
void dgesdd_(const char*, const int*, const int*, double*, const int*, double*, double*, const int*, double*,
             const int*, double*, const int*, int*, int*, std::size_t);
}
// NOLINTEND(readability-identifier-naming,readability-named-parameter)

namespace tamarack::internal::lapack {
namespace {
constexpr double one = 1;
constexpr int single = 1;

/// Asks a routine how much work space it wants, and calls it with that.
template <class Routine>
void with_work(const Routine& routine) {
  double wanted = 0;
  routine(&wanted, -1);
  std::vector<double> work(static_cast<std::size_t>(wanted));
  routine(work.data(), static_cast<int>(wanted));
}

/// Leaves the triangle of a tall matrix's QR factorisation, which has the same singular values and right vectors.
void reduce_to_triangle(int rows, int columns, std::vector<double>& matrix) {
  std::vector<double> reflectors(columns);
  int info = 0;
  with_work([&](double* work, int length) {
    dgelqf_(&columns, &rows, matrix.data(), &columns, reflectors.data(), work, &length, &info);
  });
  for (Index row = 0; row < columns; ++row) std::fill_n(matrix.begin() + row * columns, row, 0);
}
}  // namespace

void add_products(int size, int length, const double* panel, int panel_stride, double* sums, int sums_stride) {
  dsyrk_("U", "T", &size, &length, &one, panel, &panel_stride, &one, sums, &sums_stride, 1, 1);
}

void multiply(MatrixView a, MatrixView b, double* result, int stride, bool add) {
  const double kept = add ? 1 : 0;
  const char* b_form = b.is_transposed ? "T" : "N";
  if (a.rows == 1 && !a.is_transposed) {
    const MatrixView stored = b.is_transposed ? b.transposed() : b;
    return dgemv_(b_form, &stored.columns, &stored.rows, &one, b.data, &b.stride, a.data, &single, &kept, result,
                  &single, 1);
  }
  dgemm_(b_form, a.is_transposed ? "T" : "N", &b.columns, &a.rows, &a.columns, &one, b.data, &b.stride, a.data,
         &a.stride, &kept, result, &stride, 1, 1);
}

bool factor_banded(int size, int bandwidth, double* band) {
  const int stride = bandwidth + 1;
  int info = 0;
  dpbtrf_("L", &size, &bandwidth, band, &stride, &info, 1);
  return info == 0;
}

bool invert_cholesky_factor(int size, double* matrix, int stride) {
  int info = 0;
  dpotrf_("U", &size, matrix, &stride, &info, 1);
  if (info == 0) dtrtri_("U", "N", &size, matrix, &stride, &info, 1, 1);
  return info == 0;
}

LqFactors::LqFactors(int rows, int columns, double* matrix, int stride)
    : reflections_{matrix, rows, columns, stride}, block_(std::min(rows, 32)), triangles_(Index{block_} * rows) {
  std::vector<double> work(triangles_.size());
  int info = 0;
  dgeqrt_(&columns, &rows, &block_, matrix, &stride, triangles_.data(), &block_, work.data(), &info);
}

void LqFactors::rotate(int count, double* rows, int stride, bool transposed) const {
  if (block_ == 0) return;
  std::vector<double> work(Index{block_} * count);
  int info = 0;
  dgemqrt_("L", transposed ? "T" : "N", &reflections_.columns, &count, &reflections_.rows, &block_, reflections_.data,
           &reflections_.stride, triangles_.data(), &block_, rows, &stride, work.data(), &info, 1, 1);
}

SingularSystem singular_system(int rows, int columns, std::vector<double> matrix) {
  const auto size = static_cast<std::size_t>(columns);
  if (rows > columns) reduce_to_triangle(rows, columns, matrix);
  matrix.resize(size * size);  // rows of zeros bring out the null space
  SingularSystem system{std::vector<double>(size), std::vector<double>(size * size)};
  std::vector<double> left(size * size);
  std::vector<int> indices(8 * size);
  int info = 0;
  with_work([&](double* work, int length) {
    dgesdd_("S", &columns, &columns, matrix.data(), &columns, system.values.data(), system.vectors.data(), &columns,
            left.data(), &columns, work, &length, indices.data(), &info, 1);
  });
  if (info != 0) throw Error("the singular value decomposition of a penalty did not converge");
  return system;
}

SingularSystem symmetric_system(int size, std::vector<double> matrix) {
  std::vector<double> values(size, missing);
  if (size == 0 || !std::ranges::all_of(matrix, [](double value) { return std::isfinite(value); }))
    return {values, matrix};
  // LAPACK lists the least first, so it gets the negated matrix.
  for (double& value : matrix) value = -value;
  const int index_count = 3 + 5 * size;
  std::vector<int> indices(index_count);
  int info = 0;
  with_work([&](double* work, int length) {
    dsyevd_("V", "L", &size, matrix.data(), &size, values.data(), work, &length, indices.data(), &index_count, &info, 1,
            1);
  });
  for (double& value : values) value = info == 0 ? -value : missing;
  return {std::move(values), std::move(matrix)};
}

std::vector<double> tridiagonal_eigenvalues(std::vector<double> diagonal, std::vector<double> beside) {
  const int size = static_cast<int>(diagonal.size());
  int info = 0;
  dsterf_(&size, diagonal.data(), beside.data(), &info);
  if (info != 0) std::ranges::fill(diagonal, missing);
  return diagonal;
}

}  // namespace tamarack::internal::lapack
