// The calls that put a model to a table.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "api/python/core/calls.hpp"
#include "checkpoint/stop_request.hpp"
#include "explain/explain.hpp"
#include "explain/readout.hpp"
#include "forecast/update.hpp"
#include "jobs/result_file.hpp"
#include "model/option_schema.hpp"
#include "report/report.hpp"

namespace tamarack::internal::python {
namespace {

/// A `Use` of tamarack/_model.py: the rows, and how they are read.
struct Use {
  explicit Use(nb::handle use) : table(use.attr("feed")), stated(options_from_python(use.attr("options"))) {
    check_ranges(stated);
  }

  [[nodiscard]] Shard shard(const Model& model, ShardRequest request) {
    request.data.memory = stated.solving.memory;
    request.data.listed.add(stated.missing);
    return {table.dataset(model), request, {}};
  }

  [[nodiscard]] RowSelector span(const Shard& own) const {
    return rows_between(own.time_encoding(), stated.from, stated.until);
  }

  GivenTable table;
  FitOptions stated;  ///< `from`, `until`, `missing` and `memory`
};

/// With `judges`, blocks also hold the target and the time.
struct Applied {
  Applied(const BoundModel& bound, Use& use, const ForecastOptions& options, bool judges)
      : shard(
            use.shard(bound.own(), shard_to_predict(bound.own(), options, judges, use.stated.from, use.stated.until))),
        forecaster(ExecutionSpace(), bound.own(), shard, completed(options, use.span(shard), bound)) {
    forecaster.look_ahead();
  }

  static ForecastOptions completed(ForecastOptions options, RowSelector span, const BoundModel& bound) {
    options.selector = std::move(span);
    options.copies = bound.copies.get();
    return options;
  }

  Shard shard;
  Forecaster forecaster;
};

/// A file's column in memory of its own. Dates are text, as in the program's CSV.
Column copy_of(const Column& column, const std::string& name, const Shard& shard) {
  if (name == shard.time_encoding().time) {
    const std::optional<Times> times = shard.time_encoding().times_if_any(column, name);
    if (times && times->are_dates()) return column.is_text() ? column : times->as_text();
    if (times) return map_values(times->instants, std::identity());
  }
  Column labels = column.as_labels();
  const std::vector<std::string> texts = text_keys(shard.keys());
  const bool is_numeric_key = std::ranges::count(shard.keys().columns, name) > std::ranges::count(texts, name);
  if (labels.is_text() && (!is_numeric_key || read_numerals({{}, labels.texts()}, Numerals::any).is_text()))
    return labels;
  return map_values(labels.as_numbers(name), std::identity());
}

nb::dict predict_table(const BoundModel& bound, nb::handle given, nb::handle asked) {
  Use use(given);
  const auto options = ForecastOptions::of(predict_options_from_python(asked));
  Table predictions;
  tell(in_engine([&] {
    Applied applied(bound, use, options, false);
    const std::vector<std::string> names = applied.forecaster.columns().names;
    const RowResults results(applied.shard, names, [&](Index block) {
      if (StopRequest::is_raised()) throw StopRequest::error();
      return applied.forecaster.predict_table(block);
    });
    predictions = table_of(results, applied.shard, applied.shard.source(), {}, names, use.table);
    return use.table.with_notes({applied.forecaster.unpredicted().describe()});
  }));
  return to_python(predictions);
}

void score_table(const BoundModel& bound, nb::handle given, nb::handle asked, nb::handle scores_folder) {
  Use use(given);
  const auto options = ForecastOptions::of(predict_options_from_python(asked));
  const std::string folder = from_python(scores_folder);
  tell(in_engine([&] {
    const Model& model = bound.own();
    Applied applied(bound, use, options, true);
    Scores scores(applied.shard, model.basis.formula(), applied.forecaster.columns());
    scores.add_all(applied.forecaster);
    write_score_files({scores, nullptr, model.options.adapt ? std::optional(model.options.horizon) : std::nullopt},
                      folder);
    return use.table.with_notes({applied.forecaster.unpredicted().describe()});
  }));
}

nb::tuple update_model(const BoundModel& bound, nb::handle given) {
  Use use(given);
  UpdateCounts counts;
  const BoundModel updated = in_engine([&] {
    Model model = bound.own();
    const Shard shard = use.shard(bound.own(), shard_to_update(bound.own(), use.stated.from, use.stated.until));
    counts = update(ExecutionSpace(), model, shard, use.span(shard));
    return BoundModel{Access::publish(std::move(model))};
  });
  // That rows were added is no cause for a warning.
  const std::vector<std::string> lines = counts.describe();
  tell(use.table.with_notes({{lines.begin() + (counts.added > 0 ? 1 : 0), lines.end()}}));
  return nb::make_tuple(updated, counts.added, counts.known, counts.corrected);
}

nb::object report_table(const BoundModel& bound, nb::handle saved, nb::handle given,
                        const std::optional<std::string>& only) {
  const std::string path = from_python(saved);
  std::optional<Use> use;
  if (!given.is_none()) use.emplace(given);
  Outcome outcome;
  const std::string page = in_engine([&] {
    const auto applied = use ? std::make_unique<Applied>(bound, *use, options_to_report(bound.own()), true) : nullptr;
    return report_page(ModelFile(path), applied ? &applied->forecaster : nullptr, only, {}, outcome);
  });
  tell(outcome);
  return to_python(page);
}

nb::list design_of(const BoundModel& bound, nb::handle feed, Index group) {
  GivenTable table(feed);
  const Explanation all = in_engine([&] {
    check_group(bound.own(), group);
    return explain(ExecutionSpace(), bound.own(), table.dataset(bound.own()), group);
  });
  nb::list parts;
  for (const Column& values : {flattened(all.design), flattened(all.penalty), Column(all.coefficients)}) {
    Table part;
    part.add("values", values);
    parts.append(to_python(part)["values"]);
  }
  return parts;
}

}  // namespace

Table table_of(const RowResults& results, const Shard& shard, const Source& source, std::vector<std::string> copied,
               const std::vector<std::string>& names, const GivenTable& given) {
  if (given.is_files()) {
    std::vector<std::string> all = names;
    all.insert(all.end(), copied.begin(), copied.end());
    const std::vector<std::string> identifying = identifying_columns(shard, all);
    copied.insert(copied.begin(), identifying.begin(), identifying.end());
  }
  std::vector<Table> runs(results.runs().size());
  for (Index run = 0; run < std::ssize(runs); ++run) {
    const Table rows = copied.empty() ? Table() : source.read(results.runs()[run], copied);
    for (const std::string& name : copied) runs[run].add(name, copy_of(rows[name], name, shard));
    const Table own = results.read(run);
    for (const std::string& name : names) runs[run].add(name, own[name]);
  }
  return concatenate(runs);
}

void write_score_files(const ScoreSheet& sheet, const std::string& folder) {
  write_scores(sheet, RootOutput(folder + "/text", {}, {}), false);
  write_scores(sheet, RootOutput(folder + "/json", {}, {}), true);
}

void bind_predicting(nb::module_& module) {
  module.def("predict", predict_table);
  module.def("update", update_model);
  module.def("score", score_table);
  module.def("report", report_table, nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none());
  module.def("design", design_of);
}

}  // namespace tamarack::internal::python
