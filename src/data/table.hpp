#pragma once

#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "data/column.hpp"

namespace tamarack::internal {

/// Named columns of one length. Copies share their values.
class Table {
 public:
  Table() = default;
  explicit Table(Index rows) : rows_(rows) {}

  void add(const std::string& name, Column column);

  /// For the columns that it has now.
  void set_origin(const RowOrigin& origin);
  void set_time_cache(const std::shared_ptr<TimeCache>& cache) {
    for (auto& entry : columns_) entry.second.set_time_cache(cache);
  }
  [[nodiscard]] const RowOrigin& origin() const { return origin_; }

  [[nodiscard]] Index rows() const { return rows_ < 0 ? 0 : rows_; }
  [[nodiscard]] bool has(const std::string& name) const { return places_.contains(name); }
  [[nodiscard]] const Column& operator[](const std::string& name) const;
  [[nodiscard]] const std::vector<std::pair<std::string, Column>>& columns() const { return columns_; }

 private:
  std::vector<std::pair<std::string, Column>> columns_;
  std::unordered_map<std::string, std::size_t> places_;
  Index rows_ = -1;  ///< until a column tells
  RowOrigin origin_;
};

/// What a job asks of one column, so that a reader can skip the rest.
struct ColumnRequest {
  enum class Use : std::uint8_t {  ///< each needs more of the column than the one before
    presence,
    numbers,
    as_found,   ///< numbers if all its values are, and else text
    spellings,  ///< the same, with each number as it is written
    labels,
    times  ///< labels that must be times, which a date format restates
  };
  /// What an empty text is.
  enum class Blanks : std::uint8_t {
    absent,
    level_among_text,  ///< a level, unless all other values in the table are numbers
    level
  };
  std::string name;
  Use use = Use::numbers;
  bool optional = false;
  Blanks blanks = Blanks::absent;
};

std::vector<std::string> names_of(const std::vector<ColumnRequest>& requests);

/// Merges requests for one name, and drops optional ones that are absent. An error names any other that `source` lacks.
std::vector<ColumnRequest> resolve_requests(const std::vector<ColumnRequest>& requests,
                                            const std::vector<std::string>& available, const std::string& source);

}  // namespace tamarack::internal
