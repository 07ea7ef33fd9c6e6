// The units of a model's inputs and effects, as UDUNITS writes them. They are empty where they are not known.
#pragma once

#include "model/model.hpp"

namespace tamarack::internal {

/// For the values of inputs as the model has them, which are seconds where the dates were text.
TimeEncoding input_encoding(const Model& model);

struct InputUnits {
  InputUnits(const Model& model, Index input);

  [[nodiscard]] bool are_dates() const { return !std::isnan(year); }

  std::string of_values;
  std::string of_lengths;  ///< of a difference of two values, which for dates has no epoch
  std::string calendar;
  double year = missing;  ///< as such a difference, for dates
};

/// Of a term's contribution.
std::string effect_units(const Model& model);

/// An input with no units counts as a plain number.
std::string units_per(const std::string& units, const std::string& divisor);

}  // namespace tamarack::internal
