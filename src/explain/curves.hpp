#pragma once

#include "explain/probes.hpp"
#include "explain/readout.hpp"

namespace tamarack::internal {

/// Each term's centred contribution, at all its levels and at even steps of its first two numeric inputs.
class Curves : public Readout {
 public:
  /// The steps span each group's own range. With `shared_ranges`, laid out as a group's are, they span those in every
  /// group, and are NaN outside its own.
  Curves(const Model& outline, Index points, const std::vector<double>& shared_ranges = {});

  [[nodiscard]] Index width() const override { return std::ssize(term_codes_); }
  [[nodiscard]] Estimates estimate(const ExecutionSpace& space, const Model& part) const override;
  /// It needs shared ranges.
  [[nodiscard]] std::vector<MapLayer> layers() const override;
  [[nodiscard]] std::vector<std::string> notes(const GroupCounts& counts) const override;

 protected:
  [[nodiscard]] Table own_columns(const Model& part, const Estimates& estimates) const override;

 private:
  struct Curve {
    Probes probes;
    Index varied = 0;  ///< its first sweeps, numbers before levels; the others hold an input still
    Span rows;         ///< among a group's
    std::string units;
  };

  void add_curve(Index term, Index points, const std::vector<double>& shared_ranges);

  /// The values of each term's input number `place`.
  [[nodiscard]] HostMatrix<double> inputs_at(const Model& part, Index place) const;
  /// Those that are levels or dates, as text; none if no term has such.
  [[nodiscard]] std::optional<Column> labels_at(const HostMatrix<double>& inputs, Index place) const;

  std::vector<Curve> curves_;
  std::vector<std::string> term_names_;
  std::vector<std::int32_t> term_codes_;  ///< by row of a group
};

}  // namespace tamarack::internal
