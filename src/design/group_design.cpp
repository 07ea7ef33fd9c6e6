#include "design/group_design.hpp"

namespace tamarack::internal {
namespace {

using Kind = TileSum::Kind;

TileSum with_parts(Kind kind, const std::vector<TermColumns>& parts, int columns) {
  TileSum sum{{kind, 0, columns}};
  for (const TermColumns& part : parts) {
    sum.parts.push_back({part.term, part.first, part.count, std::ssize(sum.values)});
    sum.values.insert(sum.values.end(), part.values.begin(), part.values.end());
  }
  sum.shape.size = kind == Kind::project ? Index{columns} * columns : std::ssize(sum.values);
  return sum;
}

}  // namespace

GroupDesign::GroupDesign(Workers& workers, Passes& passes, Index group, Index spare)
    : workers_(workers),
      passes_(passes),
      group_(group),
      spare_(spare),
      size_(passes.design().layout.size),
      vector_("tamarack::vector", 1, size_ + 1),
      products_(allocate<Matrix<double>>("products", spare + 1, size_ + 1)) {}

HostMatrix<double> GroupDesign::sum_tiles(const TileSum& sum) const {
  return passes_.tile_sums(workers_, group_, spare_, sum);
}

GroupDesign::Moments GroupDesign::moments(Index every) const {
  const auto all = sum_tiles({{Kind::moments, 3 * size_ + 1, 0, 0, 0, every}});
  const auto part = [&](Index index) { return Vector(all.data() + index * size_, all.data() + (index + 1) * size_); };
  return {part(0), part(2), part(1), all(0, 3 * size_)};
}

Vector GroupDesign::probe(int number) const {
  const auto sums = passes_.probe(workers_, group_, spare_, number);
  return {sums.data(), sums.data() + size_};
}

double GroupDesign::pass(const Vector& v, double target_share) const {
  const ExecutionSpace& space = workers_.space();
  Kokkos::deep_copy(space, Array<double>(vector_.data(), v.size()), HostArray<const double>(v.data(), v.size()));
  Kokkos::deep_copy(space, Array<double>(vector_.data() + v.size(), 1), HostArray<const double>(&target_share, 1));
  space.fence();
  return passes_.residuals(workers_, {group_}, spare_ + 1, vector_, products_);
}

double GroupDesign::residual_squares(const Vector& v) const {
  pass(v, 1);
  return on_host(workers_.space(), products_)(0, v.size());
}

double GroupDesign::multiply(const Vector& v, Vector& product) const {
  const double largest = pass(v, 0);
  const auto negated = on_host(workers_.space(), products_);
  std::transform(negated.data(), negated.data() + v.size(), product.begin(), std::negate<>());
  return largest;
}

std::vector<TermColumns> GroupDesign::multiply(const std::vector<TermColumns>& parts, int columns, Index every) const {
  TileSum sum = with_parts(Kind::sketch, parts, columns);
  sum.shape.every = every;
  const auto sums = sum_tiles(sum);
  std::vector<TermColumns> products;
  const double* next = sums.data();
  for (const TermColumns& part : parts) {
    products.push_back({part.term, part.first, part.count, {next, next + part.values.size()}});
    next += part.values.size();
  }
  return products;
}

Vector GroupDesign::project(const std::vector<TermColumns>& parts, int columns) const {
  const auto sums = sum_tiles(with_parts(Kind::project, parts, columns));
  return {sums.data(), sums.data() + sums.extent(1)};
}

HostMatrix<double> GroupDesign::pair_sums(int term, Index size, int width,
                                          const std::vector<NonzeroPair>& pairs) const {
  return sum_tiles({{Kind::pairs, size * width, width, term}, {}, pairs});
}

}  // namespace tamarack::internal
