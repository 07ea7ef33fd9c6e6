#pragma once

#include <map>

#include "data/grouping.hpp"
#include "shard/dataset.hpp"
#include "shard/series_map.hpp"

namespace tamarack::internal {

/// The groups in order, with some of them cut into spans of time that follow each other. Where such a group has many
/// rows with no time, those come last. Where a SeriesMap joins groups, its bundles take their place.
class Sections {
 public:
  /// Each group is one section.
  Sections(const Source& source, const GroupKeys& keys, const SeriesMap& series)
      : source_(source), keys_(keys), series_(series) {}

  /// Cuts a group of `sizes[group]` rows into about `counts[group]` equal sections. Every rank takes part.
  void cut(const std::map<Index, Index>& counts, const std::vector<Index>& sizes, const Communicator& ranks);

  [[nodiscard]] Index size() const { return series_.bundles_of({0, keys_.size()}).size() + cuts_; }

  /// Sorts a chunk of the source's rows into sections.
  [[nodiscard]] Grouping match(Span chunk) const;

  /// One group's. Each list has the end of every section of its kind but the last.
  struct Ends {
    std::vector<double> times;
    std::optional<std::vector<double>> rows;  ///< of the table, if those with no time have sections of their own

    [[nodiscard]] Index sections() const { return 1 + std::ssize(times) + (rows ? 1 + std::ssize(*rows) : 0); }
  };

 private:
  [[nodiscard]] Column times_of(Span chunk) const;

  const Source& source_;
  const GroupKeys& keys_;
  const SeriesMap& series_;
  std::map<Index, Ends> ends_;  ///< by group
  Index cuts_ = 0;
};

}  // namespace tamarack::internal
