#include "command_line.hpp"

#include <algorithm>
#include <cmath>

#include <CLI/CLI.hpp>
#include <tamarack/config.h>
#include <tamarack/error.hpp>
#include <tamarack/text.hpp>

namespace tamarack::program {
namespace {

constexpr std::string_view standard_stream = "-";

void add_model(CLI::App& command, std::string& path) {
  command.add_option("MODEL", path, "A model that fit wrote")->required()->type_name("");
}

void add_text_options(CLI::App& command, TextOptions& text) {
  command.add_option("--date-format", text.date_format, "For times that are not ISO 8601, such as '%d/%m/%Y %H:%M'")
      ->type_name("FORMAT");
  command.add_option("--decimal", text.decimal, "The decimal mark, where numbers such as 1,234 leave it open")
      ->check(CLI::IsMember({".", ","}));
  command.add_option("--thousands", text.thousands, "The mark that groups digits, such as the comma in 1,234")
      ->type_name("MARK");
  command.add_option("--encoding", text.encoding, "Of CSV that is not UTF-8, such as windows-1252")->type_name("NAME");
  command.add_option("--wide", text.wide, "Each column that matches, such as 'MT_*', is the target of one series")
      ->type_name("PATTERN");
}

template <class OwnJob>
CLI::Option& add_data(CLI::App& command, OwnJob& job) {
  add_text_options(command, job.text);
  const auto store = [&job](const std::vector<std::string>& names) {
    job.data = names.at(0);
    job.more_data.assign(names.begin() + 1, names.end());
  };
  return *command
              .add_option_function<std::vector<std::string>>(
                  "DATA", store,
                  "CSV files, - for standard input, or HDF5 or netCDF tables or grids: FILE or FILE:/group")
              ->required()
              ->type_name("");
}

void add_span(CLI::App& command, std::string& from, std::string& until) {
  command.add_option("--from", from, "The first time to take; earlier rows still serve as history")->type_name("TIME");
  command.add_option("--until", until, "The first time not to take")->type_name("TIME");
}

void add_table_output(CLI::App& command, std::string& path) {
  command.add_option("-o,--output", path, "OUT.csv, OUT.h5, OUT.nc, or - for CSV on standard output")
      ->required()
      ->type_name("FILE");
}

void add_hdf5_output(CLI::App& command, std::string& path, const std::string& purpose) {
  const auto names_a_file = [](const std::string& name) {
    return std::string(name == standard_stream ? "this output is HDF5, so it needs a file's name" : "");
  };
  command.add_option("-o,--output", path, purpose)->required()->type_name("FILE")->check(names_a_file);
}

template <class Number>
void add_number(CLI::App& command, const std::string& name, Number& number, const std::string& purpose) {
  const auto store = [&number, name](const std::string& text) {
    const std::optional<double> value = parse_number(text);
    if (!value) throw UsageError(name + " takes a number, not " + in_quotes(text));
    number = *value;  // NOLINT(bugprone-optional-value-conversion): Number may be a plain double
  };
  command.add_option(name, purpose)->each(store)->type_name("NUMBER");
}

void add_memory(CLI::App& command, std::optional<double>& memory) {
  const auto store = [&](const std::string& text) {
    FitOptions parsed;
    set_option(parsed, "--memory", text);
    memory = parsed.solving.memory;
    if (!(memory > 0)) throw UsageError("--memory must be above 0");
  };
  command.add_option("--memory", "The bytes that each rank may use, as in fit")->each(store)->type_name("SIZE");
}

void add_missing(CLI::App& command, std::vector<std::string>& list) {
  const auto store = [&](const std::string& text) {
    FitOptions parsed;
    set_option(parsed, "--missing", text);
    list = parsed.missing;
  };
  command.add_option("--missing", "More numbers or words that mean missing, as in fit")->each(store)->type_name("LIST");
}

/// `verb` begins each one's help.
void add_bounds(CLI::App& command, std::optional<double>& interval, std::vector<double>& quantiles,
                const std::string& verb) {
  add_number(command, "--interval", interval, verb + "the bounds that hold this share of new rows, such as 0.95");
  const auto add_level = [&quantiles](const std::string& text) {
    const std::optional<double> level = parse_number(text);
    if (!level) throw UsageError("--quantiles takes numbers between 0 and 1, not " + in_quotes(text));
    quantiles.push_back(*level);
  };
  command.add_option("--quantiles")
      ->description(verb + "these quantiles of new rows, such as 0.05,0.5,0.95")
      ->delimiter(',')
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
      ->each(add_level)
      ->type_name("LIST");
}

void add_reconcile(CLI::App& command, std::string& label) {
  const auto is_given = [](const std::string& text) { return std::string(text.empty() ? "the label is empty" : ""); };
  command.add_option("--reconcile", label, "A group with this key is a total, to which the others are made to add up")
      ->type_name("LABEL")
      ->check(is_given);
}

void add_schema_options(CLI::App& command, FitOptions& options) {
  for (const Description& option : describe_options()) {
    const std::string name = "--" + option.name;
    const auto store = [&options, name](const std::string& text) { set_option(options, name, text); };
    if (option.placeholder.empty()) {
      command.add_flag_function(
          name, [store](std::int64_t count) { store(count > 0 ? "true" : "false"); }, option.help);
    } else {
      command.add_option(name, option.help)->each(store)->type_name(option.placeholder);
    }
  }
}

void add_fit_options(CLI::App& command, FitJob& job) {
  add_data(command, job);
  command.add_option("--formula", job.formula, "TARGET ~ TERM + TERM + ...")->required();
  add_schema_options(command, job.options);
  command.add_flag("--resume", job.resume, "Go on from the checkpoint of an interrupted run");
  add_number(command, "--checkpoint-every", job.checkpoint_seconds,
             "Seconds between checkpoints, or inf for none (default 2)");
}

void add_options(CLI::App& command, FitJob& job) {
  add_fit_options(command, job);
  add_hdf5_output(command, job.output, "The model file to write");
}

void add_options(CLI::App& command, SearchJob& job) {
  add_fit_options(command, job.fit);
  add_hdf5_output(command, job.fit.output, "The model file to write");
  command
      .add_option("--try", job.lists, "The values to try for a name that stands in the formula as a parameter's value")
      ->required()
      ->type_name("NAME=A,B,...");
  command.add_option("--validate-from", job.validate_from, "Fit the rows before this time, and judge by the rest")
      ->type_name("TIME");
  command.add_option("--validate", job.validate, "Judge by the rows of this table")->type_name("DATA");
}

void add_options(CLI::App& command, BacktestJob& job) {
  add_fit_options(command, job.fit);
  add_table_output(command, job.fit.output);
  command.get_option("--from")->required()->description("The first origin");
  command.get_option("--until")->description("The first time not to forecast");
  command.get_option("--time")->required();
  command.add_option("--every", job.every, "The time from one origin to the next, such as 1d, 1mo or a number")
      ->required()
      ->type_name("SPAN");
  command.add_option("--window", job.window, "Fit only this much time before each origin (default: all)")
      ->type_name("SPAN");
  command.add_option("--gap", job.gap, "Hide the targets from this long before each origin")->type_name("SPAN");
  command.add_flag("--one-step", job.one_step, "Let lags and adaptation read the actual targets after each origin");
  add_bounds(command, job.interval, job.quantiles, "Add and score ");
  command.add_flag("--json", job.as_json, "Print every group's errors, as JSON");
}

CLI::Option& add_model_use(CLI::App& command, ModelUse& use) {
  add_model(command, use.model);
  add_span(command, use.from, use.until);
  add_memory(command, use.memory);
  add_missing(command, use.missing);
  return add_data(command, use);
}

void add_options(CLI::App& command, ScoreJob& job) {
  add_model_use(command, job);
  add_bounds(command, job.options.interval, job.options.quantiles, "Score ");
  add_reconcile(command, job.options.reconcile);
  command.add_flag("--json", job.as_json, "Give every group's errors, as JSON");
}

void add_options(CLI::App& command, ReportJob& job) {
  add_model_use(command, job).required(false);
  command.add_option("-o,--output", job.output, "The HTML page to write")->required()->type_name("FILE");
  command.add_option("--only", job.only, "The group to draw (default: the median and the worst)")->type_name("GROUP");
}

void add_options(CLI::App& command, ConvertJob& job) {
  add_data(command, job).description("CSV files, or - for standard input");
  command.remove_option(command.get_option("--wide"));
  add_hdf5_output(command, job.output, "The HDF5 table to write");
  command.add_option("--time", job.time, "A column that must hold times")->type_name("COLUMN");
  add_memory(command, job.memory);
  add_missing(command, job.missing);
}

void add_options(CLI::App& command, PredictJob& job) {
  add_model_use(command, job);
  add_table_output(command, job.output);
  command.add_flag("--terms", job.options.terms, "Add the intercept and each term's contribution");
  add_bounds(command, job.options.interval, job.options.quantiles, "Add se, and ");
  add_reconcile(command, job.options.reconcile);
}

void add_options(CLI::App& command, UpdateJob& job) {
  add_model_use(command, job);
  add_hdf5_output(command, job.output, "The model file to write, which may be MODEL itself");
}

void add_options(CLI::App& command, CombineJob& job) {
  CombineOptions& options = job.options;
  const auto add_list = [&](const std::string& name, std::vector<std::string>& list, const std::string& purpose) {
    const auto store = [&list](const std::string& text) {
      FitOptions parsed;
      set_option(parsed, "--group", text);
      list = parsed.group;
    };
    return command.add_option(name, purpose)->each(store);
  };
  add_data(command, job);
  command.remove_option(command.get_option("--wide"));
  add_table_output(command, job.output);
  command.add_option("--target", options.target, "The column that the experts forecast")
      ->required()
      ->type_name("COLUMN");
  add_list("--experts", options.experts, "The columns that hold their forecasts")->required()->type_name("A,B,...");
  command.add_option("--time", options.time, "The time column")->required()->type_name("COLUMN");
  add_list("--group", options.group, "Weigh the experts apart for each value of these, as in fit")
      ->type_name("KEY[,KEY]");
  command
      .add_option("--horizon", options.horizon,
                  "Weights use only targets at least this much older (default: any earlier)")
      ->type_name("SPAN");
  command.add_option("--time-zone", options.time_zone, "As in fit")->type_name("ZONE");
  add_memory(command, options.memory);
  add_missing(command, options.missing);
}

void add_options(CLI::App& command, SummaryJob& job) {
  add_model(command, job.model);
  command.add_flag("--json", job.as_json, "Describe every group, as JSON");
  std::string results = "Each group's results, in the model file:\n";
  for (const Description& result : describe_results()) results += "  " + result.name + ": " + result.help + "\n";
  command.footer(results + "\n" + command.get_footer());
}

void add_options(CLI::App& command, DesignJob& job) {
  add_model(command, job.model);
  add_data(command, job);
  add_hdf5_output(command, job.output, "The HDF5 file to write");
  command.add_option("--only", job.only, "The group, as summary names it; needed if there are several")
      ->type_name("GROUP");
}

void add_options(CLI::App& command, CoefficientsJob& job) {
  add_model(command, job.model);
  add_table_output(command, job.output);
}

void add_options(CLI::App& command, CurvesJob& job) {
  add_model(command, job.model);
  add_table_output(command, job.output);
  const auto store = [&job](const std::string& text) {
    const double points = parse_number(text).value_or(0.5);
    if (!(std::fabs(points) < 1e18) || points != std::floor(points))
      throw UsageError("--points takes a whole number, not " + in_quotes(text));
    job.points = static_cast<std::int64_t>(points);
  };
  command.add_option("--points", "The values of each numeric input (default 100)")->each(store)->type_name("N");
}

/// Adds a command that fills `job`, and then makes that the `chosen` one.
template <class OwnJob>
void add_command(CLI::App& program, const std::string& name, const std::string& purpose, const std::string& example,
                 OwnJob& job, Command& chosen) {
  add_options(
      *program.add_subcommand(name, purpose)->footer("Example:\n  " + example)->callback([&] { chosen = Job(job); }),
      job);
}

/// A misspelt name also makes CLI11 miss what is required, so it is looked for first.
std::string explain_mistake(CLI::App& program, const CLI::ParseError& error) {
  const std::vector<std::string> unexpected = program.remaining(true);
  std::vector<std::string> known;
  if (program.get_subcommands().empty()) {
    for (const CLI::App* command : program.get_subcommands({})) known.push_back(command->get_name());
    if (unexpected.empty()) return "a command is needed; see tamarack --help";
    return "unknown command " + in_quotes(unexpected[0]) + suggest(unexpected[0], known);
  }
  CLI::App& command = *program.get_subcommands()[0];
  const auto option = std::ranges::find_if(unexpected, [](const auto& word) { return word.starts_with("--"); });
  if (option == unexpected.end()) return printable(error.what()) + "; see tamarack " + command.get_name() + " --help";
  for (const CLI::Option* other : command.get_options()) {
    if (other->nonpositional()) known.push_back(other->get_name());
  }
  const std::string name = option->substr(0, option->find('='));
  return "unknown option " + in_quotes(name) + suggest(name, known);
}

}  // namespace

Command parse_command_line(int count, const char* const* arguments) {
  const std::string fit_example =
      R"-(tamarack fit load.csv --formula "load ~ s(temp, k=20) + c(day)" --group meter -o model.h5)-";
  const std::string predict_example = "tamarack predict model.h5 tomorrow.csv -o forecast.csv";
  CLI::App program("Tamarack fits one exact additive model for each group of a table.", "tamarack");
  program.set_version_flag("--version", "tamarack " TAMARACK_VERSION);
  program.require_subcommand(1);
  program.footer(
      "Example:\n  " + fit_example + "\n  " + predict_example +
      "\n\nExit status: 0 done; 1 bad data or a failed run; 2 a bad command or formula; 3 some groups failed.");

  Command chosen;
  FitJob fit;
  SearchJob search;
  PredictJob predict;
  ScoreJob score;
  BacktestJob backtest;
  ReportJob report;
  ConvertJob convert;
  SummaryJob summary;
  DesignJob design;
  CoefficientsJob coefficients;
  CurvesJob curves;
  UpdateJob update;
  CombineJob combine;
  fit.shows_progress = backtest.fit.shows_progress = search.prints_trials = true;
  summary.output = score.output = standard_stream;
  add_command(program, "fit", "Fit a model to a table or a grid", fit_example, fit, chosen);
  add_command(program, "predict", "Predict a table's rows", predict_example, predict, chosen);
  add_command(program, "update", "Add new rows to a model's history and adaptive state",
              "tamarack update model.h5 yesterday.csv -o model.h5", update, chosen);
  add_command(program, "score", "Measure a model's errors on a table",
              "tamarack score model.h5 load.csv --from 2024-01-01", score, chosen);
  add_command(
      program, "backtest", "Refit at each of a series of origins, and forecast what follows",
      R"-(tamarack backtest load.csv --formula "load ~ s(temp) + l(lag(load, '1d'))" --time t --from 2024-01-01 --every 7d -o out.csv)-",
      backtest, chosen);
  add_command(
      program, "search", "Choose a formula's parameters by the error on validation rows",
      R"-(tamarack search load.csv --formula "load ~ s(temp, k=K)" --try K=5,10,20 --time t --validate-from 2024-01-01 -o model.h5)-",
      search, chosen);
  add_command(program, "combine", "Mix several forecasts by how each has done so far",
              "tamarack combine forecasts.csv --target load --experts a,b,c --time t -o mixed.csv", combine, chosen);
  add_command(program, "report", "Draw a model and its errors on one HTML page",
              "tamarack report model.h5 load.csv -o report.html", report, chosen);
  add_command(program, "summary", "Describe a model", "tamarack summary model.h5 --json", summary, chosen);
  add_command(program, "coefficients", "Write slopes, effects of levels and cycles, as a table or as maps",
              "tamarack coefficients model.h5 -o coefficients.csv", coefficients, chosen);
  add_command(program, "curves", "Write each term's curve, as a table or as maps",
              "tamarack curves model.h5 --points 50 -o curves.csv", curves, chosen);
  add_command(program, "design", "Write one group's design matrix, penalty and coefficients",
              "tamarack design model.h5 load.csv --only north -o design.h5", design, chosen);
  add_command(program, "convert", "Turn CSV into an HDF5 table, which reads faster",
              "tamarack convert load.csv -o load.h5", convert, chosen);
  try {
    program.parse(count, arguments);
  } catch (const CLI::CallForVersion& version) {
    return Reply{std::string(version.what()) + "\n"};
  } catch (const CLI::Success&) {
    return Reply{program.help()};
  } catch (const CLI::ParseError& error) {
    throw UsageError(explain_mistake(program, error));
  }
  if (auto* job = std::get_if<BacktestJob>(std::get_if<Job>(&chosen))) {
    if (job->as_json && job->fit.output == standard_stream)
      throw UsageError("--json and -o - would both write to standard output");
    if (job->fit.output != standard_stream) job->scores = standard_stream;
  }
  return chosen;
}

}  // namespace tamarack::program
