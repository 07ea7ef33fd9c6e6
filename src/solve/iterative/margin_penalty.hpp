#pragma once

#include <array>

#include "solve/iterative/axis_product.hpp"
#include "terms/basis.hpp"

namespace tamarack::internal {

/// One margin's share of T·P: weight · I ⊗ unit ⊗ I.
class MarginPenalty {
 public:
  /// Room for the steps of a product, which all margins share.
  using Spare = std::array<Buffer<double>, 3>;

  MarginPenalty(const ExecutionSpace& space, UnitPenalty penalty, double strength, const PenaltyBlock& place);

  /// product += this·v, both on the term's columns and on the device.
  void add_product(Workers& workers, Spare& spare, const double* v, double* product) const;

  UnitPenalty unit;
  std::vector<double> diagonal;  ///< of the unit penalty
  double weight;
  PenaltyBlock block;

 private:
  struct Product {
    double weight;
    std::vector<AxisMatrix> factors;
  };

  /// result += scale · Σ weight · (⊗ factors) · tensor
  void add_sum(Workers& workers, Spare& spare, const std::vector<Product>& sum, double scale, const double* tensor,
               double* result) const;

  DeviceVector device_diagonal_;
  std::vector<Product> root_;
  std::vector<Product> transposed_root_;
};

}  // namespace tamarack::internal
