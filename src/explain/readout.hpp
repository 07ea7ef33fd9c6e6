// What `coefficients` and `curves` share: the same estimates in every group, as a table or as maps.
#pragma once

#include "model/model.hpp"

namespace tamarack::internal {

/// By group and estimate. `p` has no columns where there is nothing to test.
struct Estimates {
  /// All NaN.
  static Estimates unknown(Index groups, Index width, bool with_p);

  HostMatrix<double> values;
  HostMatrix<double> se;
  HostMatrix<double> p;
};

/// A run of each group's estimates that makes one array on a grid.
struct MapLayer {
  std::string term;
  std::string parameter;
  std::string units;
  Span estimates;
  bool has_p = false;
  std::vector<GridVariable> coordinates{};  ///< of the axes that it has before the grid's
};

struct GroupCounts {
  Index unfitted = 0;
  Index shrunk = 0;
};

/// A `part` is the model with some of its groups.
class Readout {
 public:
  /// `outline` must outlive this.
  explicit Readout(const Model& outline) : outline_(outline) {}
  virtual ~Readout() = default;
  TAMARACK_PINNED(Readout);

  [[nodiscard]] const Model& outline() const { return outline_; }

  /// The estimates of one group, and so its rows in a table.
  [[nodiscard]] virtual Index width() const = 0;
  [[nodiscard]] virtual Estimates estimate(const ExecutionSpace& space, const Model& part) const = 0;
  [[nodiscard]] virtual std::vector<MapLayer> layers() const = 0;

  /// The keys, the columns that say what is estimated, and the estimates.
  [[nodiscard]] Table table(const ExecutionSpace& space, const Model& part) const;

  /// The same columns with no rows. Each column of text knows a text as long as any that it can have.
  [[nodiscard]] Table blank_table() const;

  /// About what one group takes while its table is made.
  [[nodiscard]] double bytes_each() const;

  /// Adds a part's groups to the counts.
  virtual void count(const Model& part, GroupCounts& counts) const;

  /// What a user should know of the output.
  [[nodiscard]] virtual std::vector<std::string> notes(const GroupCounts& counts) const;

 protected:
  /// The columns after the keys.
  [[nodiscard]] virtual Table own_columns(const Model& part, const Estimates& estimates) const = 0;

 private:
  const Model& outline_;
};

/// A matrix's rows end to end.
Column flattened(const HostMatrix<double>& matrix);

/// The same texts in each group.
Column texts_in_each(Index groups, const std::vector<std::int32_t>& codes, std::vector<std::string> texts);

}  // namespace tamarack::internal
