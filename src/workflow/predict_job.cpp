#include <algorithm>
#include <filesystem>

#include <tamarack/error.hpp>

#include "core/text.hpp"
#include "io/csv_writer.hpp"
#include "io/hdf5_output.hpp"
#include "model/interval.hpp"
#include "model/predict.hpp"
#include "workflow/data_file.hpp"
#include "workflow/jobs.hpp"
#include "workflow/model_file.hpp"
#include "workflow/root_output.hpp"
#include "workflow/tally.hpp"

namespace tamarack {
namespace {

/// The columns that tell which row a prediction belongs to.
std::vector<std::string> identifying_columns(const FitOptions& options) {
  std::vector<std::string> names = options.group;
  if (!options.time.empty() && std::ranges::count(names, options.time) == 0) names.push_back(options.time);
  return names;
}

bool names_hdf5(const std::string& path) {
  const std::string extension = lower_case(std::filesystem::path(path).extension().string());
  return extension == ".h5" || extension == ".hdf5";
}

/// CSV has no types, so its keys are read as text. HDF5 has, and its readers expect numbers as numbers.
Column with_inferred_type(const std::string& name, const Column& column) {
  const bool stays_text = !column.is_text() || read_numerals({{}, column.texts()}, Numerals::plain).is_text();
  return stays_text ? column : column.as_numbers(name);
}

Table join_results(const Table& input, const std::vector<std::string>& names, bool infer_types, const Table& results) {
  Table joined;
  for (const std::string& name : names) {
    if (!input.has(name)) continue;
    if (results.has(name)) {
      throw Error("the output would have two columns named " + in_quotes(name) +
                  "; rename the group or time column, and fit again");
    }
    joined.add(name, infer_types ? with_inferred_type(name, input[name]) : input[name]);
  }
  for (const auto& [name, column] : results.columns()) joined.add(name, column);
  return joined;
}

}  // namespace

Outcome run(const PredictJob& job, const Communicator& ranks) {
  const DataFile data(job.data);
  const RootOutput output(job.output, {job.model, data.path()}, ranks);
  Model model;
  ranks.together([&] { model = load_model(job.model); });
  if (job.options.interval) check_interval(model, *job.options.interval);
  const Table table = data.read(columns_to_predict(model, job.options), ranks);
  const Predictions predictions = predict(ExecutionSpace(), model, table, job.options, ranks);

  Outcome outcome;
  output.write([&](const OutputFile& file) {
    const bool as_hdf5 = names_hdf5(job.output);
    const Table results =
        join_results(table, identifying_columns(model.options), as_hdf5 && data.is_csv(), predictions.columns);
    if (as_hdf5) {
      hdf5::write_file(file, [&](const hdf5::OutputGroup& root) { root.add_columns(results); });
    } else {
      file.write_stream([&](const Descriptor& stream) { write_csv(results, stream); });
    }
    outcome.notes = describe_omissions(predictions.unpredicted);
  });
  return outcome;
}

}  // namespace tamarack
