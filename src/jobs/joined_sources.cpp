#include "jobs/joined_sources.hpp"

#include <tamarack/error.hpp>

#include "core/text.hpp"
#include "data/coordinates.hpp"
#include "jobs/file_layout.hpp"

namespace tamarack::internal {
namespace {

void require_same_cells(const Source& first, const Source& other) {
  const std::string failure = other.name + " cannot be joined to " + first.name + " along time: ";
  const auto name_of = [](const CellAxis& axis) { return axis.name; };
  if (!std::ranges::equal(first.cell_axes, other.cell_axes, {}, name_of, name_of))
    throw Error(failure + "their other axes are not the same, in the same order");
  for (std::size_t i = 0; i < first.cell_axes.size(); ++i) {
    const CellAxis& ours = first.cell_axes[i];
    if (ours.coordinates.size() != ours.length)
      throw Error(failure + "the array " + in_quotes(ours.name) + " has an axis's name, and is not its coordinate");
    if (!same_coordinates(ours.coordinates, other.cell_axes[i].coordinates))
      throw Error(failure + "they differ along the axis " + in_quotes(ours.name));
  }
}

/// Takes the units of the columns that a part is the first to have.
void join_units(const Source& part, Source& joined) {
  UnitsByColumn& known = joined.time_encoding.own;
  for (const std::string& name : part.columns) {
    const bool has_units = part.time_encoding.own.contains(name);
    if (has_units && !joined.has(name)) known[name] = part.time_encoding.own.at(name);
    if (has_units != known.contains(name))
      throw Error("column " + in_quotes(name) + " has CF's units of time in only one of " + joined.name + " and " +
                  part.name);
  }
}

void count_in(Source& part, const UnitsByColumn& wanted) {
  if (part.time_encoding.own.empty()) return;
  part.change_columns([wanted, encoding = part.time_encoding, file = part.name](const std::string& name,
                                                                                const Column& column) {
    if (!encoding.own.contains(name)) return column;
    // A 32-bit count stands for the roundest time near it, which would be lost beside wider ones.
    const bool is_narrow =
        column.storage() == Storage::float32 && encoding.times(Column(std::vector{0.0}), name).are_dates();
    try {
      return is_narrow || encoding.own.at(name) != wanted.at(name) ? encoding.recounted(column, name, wanted.at(name))
                                                                   : column;
    } catch (const Error& error) {
      throw Error("in " + file + ", " + error.what());
    }
  });
}

class JoinedRows {
 public:
  /// `numeric` are the columns that are asked for as numbers.
  JoinedRows(std::vector<Source> parts, std::vector<std::string> numeric)
      : parts_(std::move(parts)), numeric_(std::move(numeric)) {
    for (const CellAxis& axis : parts_[0].cell_axes) cells_ *= axis.length;
    for (const Source& part : parts_) starts_.push_back(starts_.back() + part.rows / cells_);
  }

  /// A table is as a grid of one cell.
  [[nodiscard]] Table read(Span rows, const std::vector<std::string>& names) const {
    std::vector<Table> pieces;
    std::vector<Index> order(cells_ > 1 ? rows.size() : 0);
    Index taken = 0;
    for (std::size_t i = 0; i < parts_.size(); ++i) {
      const Span own{rows_before(i, rows.begin), rows_before(i, rows.end)};
      if (own.size() == 0) continue;
      if (parts_[i].reads_any_rows) pieces.push_back(read_part(i, own, names));
      for (const Span& chunk : parts_[i].chunks) {
        if (!parts_[i].reads_any_rows && own.holds(chunk.begin)) pieces.push_back(read_part(i, chunk, names));
      }
      const Index steps = starts_[i + 1] - starts_[i];
      for (Index row = own.begin; cells_ > 1 && row < own.end; ++row)
        order[row / steps * starts_.back() + starts_[i] + row % steps - rows.begin] = taken++;
    }
    return cells_ > 1 ? take_rows(concatenate(pieces), order) : concatenate(pieces);
  }

  /// This rank's, with neighbours joined as far as they fit.
  [[nodiscard]] std::vector<Span> chunks(Index longest) const {
    std::vector<Span> joined;
    for (std::size_t i = 0; i < parts_.size(); ++i) {
      for (const Span& own : parts_[i].chunks) {
        const Span chunk{starts_[i] + own.begin, starts_[i] + own.end};
        if (joined.empty() || joined.back().end != chunk.begin || joined.back().size() + chunk.size() > longest)
          joined.push_back(chunk);
        joined.back().end = chunk.end;
      }
    }
    return joined;
  }

 private:
  /// How many of a part's rows come before a row of the whole.
  [[nodiscard]] Index rows_before(std::size_t part, Index row) const {
    const Index steps = starts_[part + 1] - starts_[part];
    return row / starts_.back() * steps + std::clamp<Index>(row % starts_.back() - starts_[part], 0, steps);
  }

  [[nodiscard]] Table read_part(std::size_t part, Span rows, const std::vector<std::string>& names) const {
    std::vector<std::string> others = names;
    for (const CellAxis& axis : parts_[0].cell_axes) std::erase(others, axis.name);
    const Table stored = others.empty() ? Table() : parts_[part].read(rows, others);
    Table table(rows.size());
    for (const std::string& name : names) {
      if (table.has(name)) continue;
      const auto axis = std::ranges::find(parts_[0].cell_axes, name, &CellAxis::name);
      if (axis != parts_[0].cell_axes.end()) {
        table.add(name, keys_along(axis - parts_[0].cell_axes.begin(), rows, starts_[part + 1] - starts_[part]));
      } else if (stored.has(name)) {
        table.add(name, stored[name]);
      } else {
        table.add(name, std::ranges::count(numeric_, name) > 0 ? Column(std::vector(rows.size(), missing))
                                                               : TextColumnBuilder::missing_rows(rows.size()));
      }
    }
    return table;
  }

  /// The first part's coordinates serve all, since the others' may differ by rounding.
  [[nodiscard]] Column keys_along(std::size_t axis, Span rows, Index steps) const {
    const std::vector<CellAxis>& axes = parts_[0].cell_axes;
    for (std::size_t later = axis + 1; later < axes.size(); ++later) steps *= axes[later].length;
    std::vector<Index> places = list_of(rows);
    for (Index& place : places) place = place / steps % axes[axis].length;
    return take_rows(axes[axis].coordinates, places);
  }

  std::vector<Source> parts_;
  std::vector<std::string> numeric_;
  Index cells_ = 1;
  std::vector<Index> starts_{0};  ///< of each part, among a cell's rows
};

}  // namespace

Source join_sources(std::vector<Source> parts, const std::vector<ColumnRequest>& requests, const Communicator& ranks) {
  const auto is_empty = [](const Source& part) { return part.rows == 0; };
  if (parts.size() == 1 || std::ranges::all_of(parts, is_empty)) return parts[0];
  std::erase_if(parts, is_empty);
  Source joined = parts[0];
  std::vector<std::string> numeric;
  for (std::size_t i = 1; i < parts.size(); ++i) {
    require_same_cells(joined, parts[i]);
    join_units(parts[i], joined);
    // Only what is optional can be absent.
    for (const ColumnRequest& request : requests) {
      if (parts[i].has(request.name) && !joined.has(request.name)) joined.columns.push_back(request.name);
    }
    joined.rows += parts[i].rows;
    joined.reads_any_rows = joined.reads_any_rows && parts[i].reads_any_rows;
    joined.budget.row_bytes = std::max(joined.budget.row_bytes, parts[i].budget.row_bytes);
  }
  for (Source& part : parts) count_in(part, joined.time_encoding.own);
  for (const ColumnRequest& request : requests) {
    if (request.use == ColumnRequest::Use::numbers || joined.time_encoding.own.contains(request.name))
      numeric.push_back(request.name);
  }
  // Joining holds the rows twice.
  RowBudget budget = joined.budget;
  budget.memory /= 2;
  const auto rows = std::make_shared<const JoinedRows>(std::move(parts), std::move(numeric));
  const bool is_whole = ranks.size() == 1 && joined.rows <= budget.block_rows();
  joined.chunks = joined.reads_any_rows ? own_chunks(joined.rows, budget, ranks)
                                        : rows->chunks(is_whole ? joined.rows : budget.chunk_rows());
  joined.read = [rows](Span wanted, const std::vector<std::string>& names) {
    Table table = rows->read(wanted, names);
    table.set_origin({wanted.begin});
    return table;
  };
  return joined;
}

}  // namespace tamarack::internal
