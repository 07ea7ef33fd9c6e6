#include "passes/group_design.hpp"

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

GroupDesign::GroupDesign(Workers& workers, Passes& passes, Index group, Index spare, bool keeps_pair_sums)
    : workers_(workers),
      passes_(passes),
      group_(group),
      spare_(spare),
      size_(passes.design().layout.size),
      vector_(allocate<Matrix<double>>("vector", 1, size_ + 1)),
      products_(allocate<Matrix<double>>("products", spare + 1, size_ + 1)),
      keeps_pair_sums_(keeps_pair_sums),
      pair_sums_(passes.design().layout.term_count()) {}

HostMatrix<double> GroupDesign::sum_tiles(const TileSum& sum) const {
  return passes_.tile_sums(workers_, group_, spare_, sum);
}

GroupDesign::Moments GroupDesign::moments(Index every) const {
  const auto all = sum_tiles({{Kind::moments, 3 * size_ + 1, 0, 0, 0, every}});
  const auto part = [&](Index index) { return Vector(all.data() + index * size_, all.data() + (index + 1) * size_); };
  return {part(0), part(2), part(1), all(0, 3 * size_)};
}

DeviceVector GroupDesign::probe(int number) const {
  const Matrix<double> sums = passes_.probe(workers_, group_, spare_, number);
  return copy_of(workers_, DeviceVector(sums.data(), size_));
}

double GroupDesign::pass(const DeviceVector& v, double target_share) const {
  set_scaled(workers_, size_, 1, v.data(), vector_.data());
  copy_to_device(workers_.space(), &target_share, 1, vector_.data() + size_);
  return passes_.residuals(workers_, {group_}, spare_ + 1, vector_, products_);
}

double GroupDesign::residual_squares(const DeviceVector& v) const {
  pass(v, 1);
  return download(workers_.space(), products_.data() + size_, 1)[0];
}

double GroupDesign::multiply(const DeviceVector& v, const DeviceVector& product) const {
  const double largest = pass(v, 0);
  set_scaled(workers_, size_, -1, products_.data(), product.data());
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
  Vector& kept = pair_sums_[term];
  if (!kept.empty()) return HostMatrix<double>(kept.data(), 1, kept.size());
  auto sums = sum_tiles({{Kind::pairs, size * width, width, term}, {}, pairs});
  if (keeps_pair_sums_) kept.assign(sums.data(), row_of(sums, 1));
  return sums;
}

}  // namespace tamarack::internal
