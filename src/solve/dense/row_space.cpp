#include "solve/dense/row_space.hpp"

#include "model/options.hpp"
#include "solve/dense/dense_system.hpp"

namespace tamarack::internal {
namespace {

/// Whether a margin adds nothing to its term's penalty, or a ridge. REML takes a very faint stated one for none, column
/// by column, so that one must keep its columns.
bool is_plain_ridge(const Basis& basis, const FitOptions& options, const Term& term, int margin) {
  constexpr double faintest_ap = -5;
  if (term.has_by && margin == term.first_margin) return true;
  const StatedPenalty& penalty = basis.formula().penalties[margin];
  if (penalty_source(penalty, options) == PenaltySource::stated &&
      !(penalty.ap.value_or(options.ap.value_or(missing)) >= faintest_ap))
    return false;
  // Scaling the columns evens out an uneven ridge, unless another is added to it.
  if (basis.penalty_varies(margin) && (options.jitter > 0 || term.margins > (term.has_by ? 2 : 1))) return false;
  const AnyEffect& effect = basis.formula().margins[margin].effect;
  if (const Category* category = std::get_if<Category>(&effect))
    return category->topology == Category::Topology::nominal;
  return std::holds_alternative<Trees>(effect) || std::holds_alternative<LinearTree>(effect) ||
         std::holds_alternative<Network>(effect) || std::holds_alternative<Radial>(effect);
}

std::vector<Index> dual_columns(const Basis& basis, const std::vector<Index>& terms, Index rows) {
  std::vector<Index> columns = term_columns(basis);
  for (const Index term : terms) columns[term] = std::min(columns[term], rows + 1);
  return columns;
}

int last_margin(const Basis& basis, Index term) {
  return basis.formula().terms[term].first_margin + basis.formula().terms[term].margins - 1;
}

}  // namespace

std::vector<Index> ridge_terms(const Basis& basis, const FitOptions& options) {
  constexpr Index fewest_columns = 64;
  const Formula& formula = basis.formula();
  // A GPU solves the whole system sooner than its host factors the rows.
  if (!runs_on_cpu || formula.has_shapes() || options.solving.solver == SolverChoice::cg) return {};
  std::vector<Index> terms;
  for (Index index = 0; index < std::ssize(formula.terms); ++index) {
    const Term& term = formula.terms[index];
    bool is_ridge = basis.columns(index).size() >= fewest_columns;
    for (int margin = term.first_margin; is_ridge && margin < term.first_margin + term.margins; ++margin)
      is_ridge = is_plain_ridge(basis, options, term, margin);
    if (is_ridge) terms.push_back(index);
  }
  return terms;
}

DualSize dual_size(const Basis& basis, const std::vector<Index>& terms, Index rows) {
  const std::vector<Index> columns = dual_columns(basis, terms, rows);
  const Index size = std::reduce(columns.begin(), columns.end(), Index{1});
  return 3 * size <= Index{2} * basis.size() ? DualSize{rows, static_cast<int>(size)} : DualSize{};
}

void RowSpace::Rotation::to_columns(Index count, double* rows, Index stride) const {
  factors.rotate(static_cast<int>(count), rows + columns.begin, static_cast<int>(stride), false);
  Vector copy(order.size());
  for (Index i = 0; i < count; ++i) {
    double* own = rows + i * stride + columns.begin;
    std::copy_n(own, copy.size(), copy.begin());
    for (std::size_t j = 0; j < order.size(); ++j) own[order[j]] = copy[j] * scales[order[j]];
  }
}

void RowSpace::Rotation::to_directions(double* row) const {
  double* own = row + columns.begin;
  const Vector copy(own, own + order.size());
  for (std::size_t j = 0; j < order.size(); ++j) own[j] = copy[order[j]] * scales[order[j]];
  factors.rotate(1, own, static_cast<int>(order.size()), true);
}

RowSpace::RowSpace(const SolveContext& context, Index most_rows, SpectraBuilder& spectra)
    : context_(context),
      most_rows_(most_rows),
      columns_(dual_columns(context.basis, ridge_terms(context.basis, context.options), most_rows)),
      places_{0} {
  const Basis& basis = context.basis;
  for (Index term = 0; term < std::ssize(columns_); ++term) {
    for (Index i = 0; i < columns_[term]; ++i) places_.push_back(basis.columns(term).begin + i);
    if (columns_[term] < basis.columns(term).size()) spectra.flatten(last_margin(basis, term));
  }
}

void RowSpace::load(Workers& workers, const std::vector<Index>& groups, const Matrix<double>& grams) {
  const ExecutionSpace& space = context_.space;
  const int full_size = context_.basis.size();
  const auto size = static_cast<int>(places_.size());
  rows_ = {};
  rows_ = context_.passes->weighted_rows(workers, groups, most_rows_);
  means_ = allocate<HostMatrix<double>>("dual_means", groups.size(), full_size);
  members_.resize(groups.size());
  const auto own = allocate<HostMatrix<double>>("dual_grams", groups.size(), grams.extent(1));
  for_host_items("row_space", std::ssize(groups),
                 [&](Index member) { reduce(member, groups[member], row_of(own, member)); });
  copy_to_device(space, own.data(), static_cast<Index>(own.size()), grams.data());
  if (!takes_tilts(context_.basis.formula().family, full_size)) return;
  const auto iterates = allocate<HostMatrix<double>>("dual_iterates", groups.size(), Iterate::length(size));
  for (Index member = 0; member < std::ssize(groups); ++member) {
    Vector tilt =
        download(space, Iterate(full_size, row_of(context_.design.iterates, groups[member])).tilt(), full_size);
    for (const Rotation& rotation : members_[member].rotations) rotation.to_directions(tilt.data());
    std::ranges::transform(places_, Iterate(size, row_of(iterates, member)).tilt(),
                           [&](Index place) { return tilt[place]; });
  }
  iterates_ = on_device(space, iterates);
}

void RowSpace::reduce(Index member, Index group, double* gram) {
  const Basis& basis = context_.basis;
  const Index width = basis.size() + 1;
  const Index size = std::ssize(places_);
  double* rows = row_of(rows_, member);
  Member& own = members_[member];
  own.rows = static_cast<int>(context_.statistics.totals(group).rows);
  own.panel.resize((size + 1) * own.rows);
  own.rotations.clear();
  double* means = row_of(means_, member);
  std::fill_n(means, basis.size(), 0);
  for (Index i = 0; i < own.rows; ++i) {
    const double* row = rows + i * width;
    for (Index j = 0; j + 1 < width; ++j) means[j] += row[0] * row[j];
    for (Index j = 0; j <= size; ++j) own.panel[j * own.rows + i] = row[j < size ? places_[j] : width - 1];
  }
  std::transform(means, means + basis.size(), means, [share = 1 / means[0]](double sum) { return sum * share; });
  for (Index term = 0; term < std::ssize(columns_); ++term) {
    if (columns_[term] < basis.columns(term).size()) factor(term, group, rows, own);
  }
  const int side = gram_side(static_cast<int>(size));
  std::fill_n(gram, Index{side} * side, 0);
  lapack::add_products(static_cast<int>(size) + 1, own.rows, own.panel.data(), own.rows, gram, side);
  for (Index i = 0; i <= size; ++i) {
    for (Index j = 0; j < i; ++j) gram[j * side + i] = gram[i * side + j];
  }
}

void RowSpace::factor(Index term, Index group, double* rows, Member& own) const {
  const Basis& basis = context_.basis;
  const Index width = basis.size() + 1;
  const Index first = std::reduce(columns_.begin(), columns_.begin() + term, Index{1});
  Rotation& rotation = own.rotations.emplace_back(Rotation{basis.columns(term), first + columns_[term] - 1});
  const auto count = static_cast<int>(rotation.columns.size());
  double* block = rows + rotation.columns.begin;

  const PenaltyBlock& ridge = basis.penalty_blocks()[last_margin(basis, term)];
  const Vector unit =
      basis.penalty(ridge.margin, row_of(context_.statistics.ranges, group), row_of(context_.state, group)).diagonal;
  for (int j = 0; j < count; ++j) rotation.scales.push_back(1 / std::sqrt(unit[ridge.entry_of(j)]));

  // Most leaves of a deep tree have no row.
  Vector sizes(count);
  for (Index i = 0; i < own.rows; ++i) {
    for (int j = 0; j < count; ++j) sizes[j] += std::fabs(block[i * width + j]);
  }
  std::vector<int>& order = rotation.order;
  for (const bool has_rows : {true, false}) {
    for (int j = 0; j < count; ++j) {
      if ((sizes[j] != 0) == has_rows) order.push_back(j);
    }
  }
  const int used = count - static_cast<int>(std::ranges::count(sizes, 0));
  for (Index i = 0; i < own.rows; ++i) {
    for (int j = 0; j < used; ++j) block[i * width + j] = block[i * width + order[j]] * rotation.scales[order[j]];
  }
  const bool is_wide = used > own.rows;
  if (is_wide) rotation.factors = {own.rows, used, block, static_cast<int>(width)};
  for (Index i = 0; i < own.rows; ++i) {
    for (Index j = 0; j < columns_[term]; ++j)
      own.panel[(first + j) * own.rows + i] = j < (is_wide ? i + 1 : used) ? block[i * width + j] : 0;
  }
}

void RowSpace::residuals(const std::vector<Index>& members, const Matrix<double>& vectors,
                         const Matrix<double>& products) const {
  const auto size = static_cast<int>(places_.size());
  const auto stride = static_cast<Index>(vectors.extent(1));
  Vector numbers = download(context_.space, vectors.data(), std::ssize(members) * stride);
  for_host_items("dual_residuals", std::ssize(members), [&](Index item) {
    const Member& own = members_[members[item]];
    const MatrixView panel{own.panel.data(), size + 1, own.rows, own.rows};
    double* vector = numbers.data() + item * stride;
    std::transform(vector, vector + size, vector, std::negate());
    Vector errors(own.rows);
    lapack::multiply({vector, 1, size + 1, size + 1}, panel, errors.data(), own.rows, false);
    lapack::multiply({errors.data(), 1, own.rows, own.rows}, panel.transposed(), vector, size + 1, false);
    vector[size] = std::inner_product(errors.begin(), errors.end(), errors.begin(), 0.0);
  });
  copy_to_device(context_.space, numbers.data(), std::ssize(numbers), products.data());
}

void RowSpace::vector_in_full(Index member, const double* found, double* full) const {
  const std::vector<Rotation>& rotations = members_[member].rotations;
  for (const Rotation& own : rotations) std::fill(full + own.columns.begin, full + own.columns.end, found[own.spare]);
  for (std::size_t i = 0; i < places_.size(); ++i) full[places_[i]] = found[i];
  for (const Rotation& own : rotations) own.to_columns(1, full, context_.basis.size());
}

void RowSpace::matrix_in_full(Index member, const double* found, double* full) const {
  const std::vector<Rotation>& rotations = members_[member].rotations;
  const Index full_size = context_.basis.size();
  const Index size = std::ssize(places_);
  std::fill_n(full, full_size * full_size, 0 * found[0]);  // NaN in a group that has no fit
  for (const Rotation& own : rotations) {
    for (Index i = own.columns.begin; i < own.columns.end; ++i)
      full[i * (full_size + 1)] = found[own.spare * (size + 1)];
  }
  for (Index i = 0; i < size; ++i) {
    for (Index j = 0; j < size; ++j) full[places_[i] * full_size + places_[j]] = found[i * size + j];
  }
  for (const Rotation& own : rotations) own.to_columns(full_size, full, full_size);
  for (Index i = 0; i < full_size; ++i) {
    for (Index j = 0; j < i; ++j) std::swap(full[i * full_size + j], full[j * full_size + i]);
  }
  for (const Rotation& own : rotations) own.to_columns(full_size, full, full_size);
}

Solutions RowSpace::in_full(Solutions solutions) const {
  const auto found = on_host(context_.space, solutions.coefficients);
  const auto full = allocate<HostMatrix<double>>("solutions", members_.size(), context_.basis.size());
  for_host_items("dual_solutions", std::ssize(members_),
                 [&](Index member) { vector_in_full(member, row_of(found, member), row_of(full, member)); });
  solutions.coefficients = on_device(context_.space, full);
  solutions.column_means = on_device(context_.space, means_);
  return solutions;
}

void RowSpace::write_in_full(const std::vector<Index>& members, const std::vector<Index>& places,
                             const Covariances& found, const Covariances& full) const {
  const ExecutionSpace& space = context_.space;
  const auto matrices = on_host(space, found.matrices);
  const auto unfixed = on_host(space, found.unfixed);
  const auto write = [&](Index item, double* matrix, double* vector) {
    matrix_in_full(members[item], row_of(matrices, item), matrix);
    vector_in_full(members[item], row_of(unfixed, item), vector);
  };
  if (device_is_host) {
    return for_host_items("dual_covariances", std::ssize(members), [&](Index item) {
      write(item, row_of(full.matrices, places[item]), row_of(full.unfixed, places[item]));
    });
  }
  Vector matrix(full.matrices.extent(1));
  Vector vector(full.unfixed.extent(1));
  for (Index item = 0; item < std::ssize(members); ++item) {
    write(item, matrix.data(), vector.data());
    copy_to_device(space, matrix.data(), std::ssize(matrix), row_of(full.matrices, places[item]));
    copy_to_device(space, vector.data(), std::ssize(vector), row_of(full.unfixed, places[item]));
  }
}

}  // namespace tamarack::internal
