#pragma once

#include "explain/parameters.hpp"
#include "explain/readout.hpp"

namespace tamarack::internal {

/// The intercept, and each term's slopes, effects of levels and harmonics, in the inputs' own units.
class Coefficients : public Readout {
 public:
  explicit Coefficients(const Model& outline);

  [[nodiscard]] Index width() const override { return std::ssize(term_codes_); }
  [[nodiscard]] Estimates estimate(const ExecutionSpace& space, const Model& part) const override;
  [[nodiscard]] std::vector<MapLayer> layers() const override;
  void count(const Model& part, GroupCounts& counts) const override;
  [[nodiscard]] std::vector<std::string> notes(const GroupCounts& counts) const override;

 protected:
  [[nodiscard]] Table own_columns(const Model& part, const Estimates& estimates) const override;

 private:
  Index intercepts_;  ///< the mean, and perhaps the value where all inputs are 0
  std::vector<TermParameters> terms_;
  std::vector<std::string> term_names_{"intercept"};
  std::vector<std::int32_t> term_codes_;  ///< by parameter
  Column parameter_names_;
};

}  // namespace tamarack::internal
