#include "terms/physics.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/quadrature.hpp"
#include "core/text.hpp"

namespace tamarack::internal {
namespace {

/// The orders in a name such as D2_0; none if it is no such name.
std::vector<int> orders_in(const std::string& name) {
  if (!name.starts_with('D')) return {};
  std::vector<int> orders;
  for (const std::string& part : split(name.substr(1), '_')) {
    if (part.empty() || part.size() > 3 || part.find_first_not_of("0123456789") != std::string::npos) return {};
    orders.push_back(std::stoi(part));
  }
  return orders;
}

/// A derivative of a B-spline is a difference of splines of lower degree.
SparseRow spline_derivatives(const Physics& physics, int interval, double offset, int order) {
  std::array<double, highest_degree + 1> values{};
  bspline_pieces(physics.degree - order, offset, values.data(), 1);
  for (int last = physics.degree - order + 1; last <= physics.degree; ++last) {
    for (int j = last; j >= 0; --j) values.at(j) = ((j > 0 ? values.at(j - 1) : 0) - values.at(j)) * physics.count / 2;
  }
  return {interval, {values.begin(), values.begin() + physics.degree + 1}};
}

double cosine_derivative(double angle, int order) { return std::cos(angle + order * pi / 2); }

/// Each derivative of tanh is a polynomial in tanh.
double tanh_derivative(double argument, int order) {
  std::vector<double> polynomial{0, 1};
  for (int i = 0; i < order; ++i) {
    std::vector<double> next(polynomial.size() + 1);
    for (std::size_t power = 1; power < polynomial.size(); ++power) {
      next[power - 1] += static_cast<double>(power) * polynomial[power];
      next[power + 1] -= static_cast<double>(power) * polynomial[power];
    }
    polynomial = std::move(next);
  }
  double value = 0;
  for (auto term = polynomial.rbegin(); term != polynomial.rend(); ++term) value = value * std::tanh(argument) + *term;
  return value;
}

SparseRow dense_derivatives(const Physics& physics, const double* layer, double u, int order) {
  const int count = physics.count;
  SparseRow row{0, std::vector<double>(physics.factor_shape().columns)};
  for (int j = 0; j < count; ++j) {
    if (physics.family == Physics::Family::fourier) {
      const double rate = (j + 1) * pi / 2;
      row.values[j] = std::pow(rate, order) * cosine_derivative(rate * u, order);
      row.values[count + j] = std::pow(rate, order) * cosine_derivative(rate * u, order - 1);
    } else {
      const double weight = layer[count + j];
      const auto derivative = physics.activation == Activation::cos ? cosine_derivative : tanh_derivative;
      row.values[j] = std::pow(weight, order) * derivative(weight * u + layer[j], order) / std::sqrt(count);
    }
  }
  return row;
}

/// One input's basis, differentiated by x, at quadrature points and times the roots of their weights.
SparseRows sample_derivatives(const Physics& physics, const PenaltyContext& context, int axis, int order) {
  const bool spline = physics.family == Physics::Family::spline;
  const int smooth_panels = physics.family == Physics::Family::fourier ? physics.count / 2 + 1 : 8;
  const int panels = spline ? physics.count : smooth_panels;
  const auto rule = gauss_rule(spline ? physics.degree + 1 : 16);
  const double half_span = context.half_spans[axis] > 0 ? context.half_spans[axis] : 1;
  const bool neural = physics.family == Physics::Family::neural;
  const double* layer = context.constants + (neural ? axis * physics.layer().constant_count() : 0);
  SparseRows sampled{static_cast<int>(physics.factor_shape().columns), {}};
  for (int panel = 0; panel < panels; ++panel) {
    for (const auto& [place, weight] : rule) {
      SparseRow row = spline ? spline_derivatives(physics, panel, place, order)
                             : dense_derivatives(physics, layer, 2 * (panel + place) / panels - 1, order);
      const double factor = std::sqrt(weight / panels) * std::pow(half_span, -order);
      for (double& value : row.values) value *= factor;
      sampled.rows.push_back(std::move(row));
    }
  }
  return sampled;
}

}  // namespace

Physics::Physics(Declaration& term)
    : dimensions(term.take_numbers()),
      family(term.choice<Family>("basis", {"spline", "fourier", "neural"}).value_or(Family::spline)) {
  const int most_per_input = family == Family::spline ? 1'000'000 : 2000;
  if (dimensions > most_inputs) term.reject("others", "phys() takes at most " + counted(most_inputs, "input"));
  count = term.integer("k", 1, most_per_input).value_or(20);
  const int columns = term.integer("n_coeffs", 2, most_per_input).value_or(20);
  if (family == Family::fourier) {
    if (columns % 2 == 1) term.reject("n_coeffs", "n_coeffs must be even: each harmonic has a cosine and a sine");
    count = columns / 2;
  }
  if (term.text(family == Family::fourier ? "k" : "n_coeffs")) {
    term.reject("basis", "the size is n_coeffs= for basis='fourier', and k= for the others");
  }
  activation = term.choice<int>("act", {"tanh", "cos"}) == 1 ? Activation::cos : Activation::tanh;
  seed = term.seed();
  read_operator(term);
}

void Physics::read_operator(Declaration& term) {
  term.text(dimensions == 1 ? "D2" : "D2_0");  // so that a misspelt weight is shown one
  for (const Keyword& keyword : term.call().keywords) {
    const std::vector<int> orders = orders_in(keyword.name);
    const auto weight = orders.empty() ? std::nullopt : term.number(keyword.name);
    if (!weight) continue;
    if (std::ssize(orders) != dimensions) {
      term.reject(keyword.name, "with " + counted(dimensions, "input") + ", a weight names " +
                                    counted(dimensions, "order") + ", as in " +
                                    std::string("D2_0_0").substr(0, std::size_t{2} * dimensions));
    }
    if (std::ranges::max(orders) >= highest_degree || derivative_count == most_derivatives) {
      term.reject(keyword.name, "phys() takes at most " + counted(most_derivatives, "weight") + ", of orders below " +
                                    std::to_string(highest_degree));
    }
    derivatives[derivative_count].weight = *weight;
    std::ranges::copy(orders, derivatives[derivative_count++].orders);
    if (*weight != 0) degree = std::max(degree, std::ranges::max(orders) + 1);
  }
  if (derivative_count > 0) return;
  for (; derivative_count < dimensions; ++derivative_count) {
    derivatives[derivative_count].weight = 1;
    derivatives[derivative_count].orders[derivative_count] = 2;
  }
}

std::vector<double> Physics::constants() const {
  std::vector<double> drawn;
  for (int axis = 0; family == Family::neural && axis < dimensions; ++axis) layer().draw(seed, axis, 1, drawn);
  return drawn;
}

UnitPenalty Physics::penalty(const PenaltyContext& context) const {
  UnitPenalty penalty{static_cast<int>(shape().columns)};
  for (int i = 0; i < derivative_count; ++i) {
    if (derivatives[i].weight == 0) continue;
    KroneckerProduct& product = penalty.root.emplace_back(KroneckerProduct{derivatives[i].weight, {}});
    for (int axis = 0; axis < dimensions; ++axis) {
      product.factors.push_back(sample_derivatives(*this, context, axis, derivatives[i].orders[axis]));
    }
  }
  return penalty.root.empty() ? ridge_penalty(penalty.size, 0) : penalty;
}

}  // namespace tamarack::internal
