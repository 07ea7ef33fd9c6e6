#include "api/python/core/given_table.hpp"

#include "api/python/core/values.hpp"
#include "checkpoint/stop_request.hpp"
#include "core/text.hpp"
#include "data/coordinates.hpp"
#include "jobs/fitted_grid.hpp"
#include "jobs/spooled_rows.hpp"
#include "time/date_format.hpp"

namespace tamarack::internal::python {

/// Makes columns what a job asked for, as the readers of files do.
class GivenTable::Reader {
 public:
  Reader(std::vector<ColumnRequest> requests, std::string time, std::string date_format, bool has_zone)
      : requests_(std::move(requests)), time_(std::move(time)), format_(std::move(date_format)), has_zone_(has_zone) {}

  [[nodiscard]] const std::vector<ColumnRequest>& requests() const { return requests_; }

  void note_units(const std::string& name, const Clock& clock, Source& source) const {
    if (const TimeUnits units = units_of(clock, use_of(name)); !units.units.empty())
      source.time_encoding.own[name] = units;
  }

  [[nodiscard]] Column read(const std::string& name, const Column& stored, const Clock& clock, Index first_row) const {
    Column column = with_times(stored, clock, use_of(name));
    column.set_origin({first_row});
    const bool is_restated =
        !format_.empty() && use(name) == ColumnRequest::Use::times && !clock.is_date && clock.units.units.empty();
    return is_restated ? restate_times(without_blanks(column), name, format_, "the table") : column;
  }

  /// Its batches are joined into chunks, which go to a scratch file once they pass the budget.
  [[nodiscard]] Source spool(ArrowStream& stream, const DataRequest& request, const Communicator& ranks) const {
    const std::vector<std::string> names = names_of(requests_);
    RowBudget budget = request.budget(ranks);
    budget.row_bytes += 8 * static_cast<double>(names.size());
    SpooledRows spooled(std::make_shared<Spool>(budget.spool_bytes()));
    std::vector<std::size_t> places;
    Source outline;
    ranks.collective_try([&] {
      const std::vector<const ArrowSchema*> fields = stream.fields();
      for (const std::string& name : names) {
        const auto has_name = [&](const ArrowSchema* field) { return field->name != nullptr && field->name == name; };
        places.push_back(std::ranges::find_if(fields, has_name) - fields.begin());
        if (places.back() == fields.size()) throw Error("the stream has no column " + in_quotes(name));
        note_units(name, clock_of(*fields[places.back()]), outline);
      }
      Index rows = 0;
      // Copies, since a batch would keep the columns that are not wanted too.
      const auto copy = [&](const ArrowArray* batch, Span own) {
        Table table(own.size());
        for (std::size_t i = 0; i < names.size(); ++i) {
          const ArrowSchema& field = *fields[places[i]];
          const ArrowArray* array = batch != nullptr ? batch->children[places[i]] : nullptr;
          table.add(names[i],
                    read(names[i], import_arrow(field, array, own, nullptr, names[i]), clock_of(field), rows));
        }
        rows += own.size();
        return table;
      };
      std::vector<Table> parts{copy(nullptr, {})};
      Index waiting = 0;
      const Index longest = ranks.size() == 1 ? budget.block_rows() / 2 : budget.chunk_rows();
      while (const std::shared_ptr<const ArrowArray> batch = next_batch(stream)) {
        for (const Span& own : cut_evenly({batch->offset, batch->offset + batch->length}, longest)) {
          if (waiting + own.size() > longest) {
            spooled.add(concatenate(std::exchange(parts, {})));
            waiting = 0;
          }
          parts.push_back(copy(batch.get(), own));
          waiting += own.size();
        }
      }
      if (waiting > 0 || ranks.is_root()) spooled.add(concatenate(parts));
    });
    Source source = spooled.source(names, budget, ranks);
    source.time_encoding = outline.time_encoding;
    return source;
  }

 private:
  static std::shared_ptr<const ArrowArray> next_batch(ArrowStream& stream) {
    std::shared_ptr<const ArrowArray> batch;
    run_in_caller([&] {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      batch = stream.next();
    });
    if (StopRequest::is_raised()) throw StopRequest::error();
    if (batch && batch->null_count > 0) throw Error("the Arrow stream has rows that are null as a whole");
    return batch;
  }

  [[nodiscard]] ColumnRequest::Use use(const std::string& name) const {
    const auto found = std::ranges::find(requests_, name, &ColumnRequest::name);
    return found != requests_.end() ? found->use : ColumnRequest::Use::labels;
  }

  [[nodiscard]] DateUse use_of(const std::string& name) const {
    return {name != time_ && use(name) > ColumnRequest::Use::numbers && use(name) < ColumnRequest::Use::times,
            has_zone_};
  }

  std::vector<ColumnRequest> requests_;
  std::string time_;
  std::string format_;
  bool has_zone_;
};

GivenTable::GivenTable(nb::handle feed) : feed_(nb::borrow(feed)), names_(list_from_python(feed.attr("names"))) {
  const auto text = nb::cast<nb::dict>(feed.attr("text"));
  const auto option = [&](const char* name) { return text.contains(name) ? from_python(text[name]) : ""; };
  text_ = {option("date_format"), option("decimal"), option("thousands"), option("encoding"), option("wide")};
  if (const std::vector<std::string> paths = list_from_python(feed.attr("paths")); !paths.empty()) {
    // It looks into the files, and only the engine's thread may use HDF5.
    file_ =
        in_engine([&] { return std::make_unique<DataFile>(paths[0], std::vector(paths.begin() + 1, paths.end())); });
  }
}

Dataset GivenTable::dataset(const FileLayout& layout, const FitOptions& options) {
  if (file_) return file_->dataset(layout);
  return [this, layout, has_zone = !options.time_zone.empty()](const DataRequest& wanted, const Communicator& ranks) {
    check_date_format(text_.date_format);
    const DataRequest request = layout.request_of_file(wanted);
    const auto resolve = [&] { return resolve_requests(request.columns, names_, "the table"); };
    Source source =
        open(request, {ranks.collective_make(resolve), request.time, layout.text.date_format, has_zone}, ranks);
    source.name = "the table";
    layout.rearrange(source, wanted, ranks);
    return source;
  };
}

Dataset GivenTable::dataset(const Model& model) {
  Dataset own = dataset(layout_for(model, text_), model.options);
  if (file_ || model.grid == nullptr) return own;
  // Cells that were picked from a grid have coordinates that are no longer axes, and round as theirs do.
  return [own, &model](const DataRequest& request, const Communicator& ranks) {
    Source source = own(request, ranks);
    for (const ModelGrid::KeyAxis& axis : model.grid->axes) {
      const std::string& key = model.keys.columns[axis.key];
      if (std::ranges::count(source.cell_axes, key, &CellAxis::name) > 0) continue;
      source.change_columns([key, known = KnownCoordinates(model.keys.labels[axis.key].numbers)](
                                const std::string& name, const Column& column) {
        const bool rounds = name == key && column.storage() <= Storage::float32;
        return rounds ? map_values(column, [&](double value) { return known.match(value); }) : column;
      });
    }
    return source;
  };
}

Source GivenTable::open(const DataRequest& request, const Reader& reader, const Communicator& ranks) {
  std::optional<ArrowStream> stream;
  Table table;
  Source outline;
  ranks.collective_try([&] {
    std::vector<GivenColumn> columns;
    run_in_caller([&] {
      nb::list present;
      for (const ColumnRequest& column : reader.requests()) present.append(to_python(column.name));
      const nb::object contents =
          feed_.attr("read")(to_python(names_of(reader.requests())), present, to_python(request.time));
      if (const nb::object given = contents.attr("stream"); !given.is_none()) stream = nb::cast<ArrowStream>(given);
      for (const auto& entry : nb::cast<nb::dict>(contents.attr("columns")))
        columns.emplace_back(entry.second, from_python(entry.first));
      if (const nb::object given = contents.attr("grid"); !given.is_none()) grid_.emplace(given);
      table = Table(nb::cast<Index>(contents.attr("rows")));
    });
    for (const GivenColumn& column : columns) {
      table.add(column.name(), reader.read(column.name(), column.read(), column.clock(), 0));
      reader.note_units(column.name(), column.clock(), outline);
    }
    if (grid_) outline.cell_axes = grid_->add_keys(table);
  });
  if (stream) return reader.spool(*stream, request, ranks);
  Source source = Source::of(table, ranks);
  source.time_encoding = outline.time_encoding;
  source.cell_axes = outline.cell_axes;
  return source;
}

void GivenTable::describe_in(Model& model, const FileLayout& layout) const {
  model.date_format = layout.text.date_format;
  model.time_parts = layout.time_parts;
  if (file_) model.grid = fitted_grid(*file_, model);
  if (grid_) model.grid = grid_->kept_by(model.keys);
}

}  // namespace tamarack::internal::python
