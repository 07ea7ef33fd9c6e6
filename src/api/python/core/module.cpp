#include <nanobind/stl/string.h>

#include "api/python/core/calls.hpp"
#include "command_line.hpp"
#include "formula/syntax.hpp"

namespace tamarack::internal::python {
namespace {

void raise_in_python(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const bool is_misuse = dynamic_cast<const UsageError*>(&error) != nullptr;
    const nb::object own =
        nb::module_::import_("tamarack._messages").attr("error_of")(to_python(error.what()), is_misuse);
    PyErr_SetObject(own.type().ptr(), own.ptr());
  }
}

/// What the program would print goes to the file `printed`, or is the result if it is only help.
nb::object run_command(nb::handle given, nb::handle printed, nb::handle communicator, bool shows_progress) {
  const std::vector<std::string> words = list_from_python(given);
  std::vector<const char*> arguments{"tamarack"};
  for (const std::string& word : words) arguments.push_back(word.c_str());
  program::Command command = program::parse_command_line(static_cast<int>(arguments.size()), arguments.data());
  if (const auto* reply = std::get_if<program::Reply>(&command)) return to_python(reply->text);
  const auto redirect = [&]<class Own>(Own& job) {
    if constexpr (std::is_same_v<Own, SummaryJob> || std::is_same_v<Own, ScoreJob>) job.output = from_python(printed);
    if constexpr (std::is_same_v<Own, FitJob>) job.shows_progress = shows_progress;
    if constexpr (std::is_same_v<Own, BacktestJob>) {
      job.fit.shows_progress = shows_progress;
      if (!job.scores.empty()) job.scores = from_python(printed);
    }
  };
  Job& job = std::get<Job>(command);
  std::visit(redirect, job);
  tell(in_engine([&, ranks = ranks_from_python(communicator)] { return run(job, ranks); }));
  return nb::none();
}

void bind_arrow(nb::module_& module) {
  // The zone of each of a table's columns, or of one column.
  nb::class_<ArrowStream>(module, "ArrowStream")
      .def(nb::init<nb::handle>())
      .def("zone", [](const ArrowStream& stream) { return to_python(clock_of(stream.schema()).zone); })
      .def("fields", [](const ArrowStream& stream) {
        nb::list fields;
        for (const ArrowSchema* field : stream.fields())
          fields.append(
              nb::make_tuple(to_python(field->name != nullptr ? field->name : ""), to_python(clock_of(*field).zone)));
        return fields;
      });
}

void bind_all(nb::module_& module) {
  // A daemon thread, or a traceback, may hold a model when the interpreter ends.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(raise_in_python);
  module.attr("version") = TAMARACK_VERSION;
  module.attr("has_mpi") = TAMARACK_HAS_MPI != 0;
  module.def("describe_options", [] {
    nb::dict help;
    for (const Description& option : describe_options()) help[option.name.c_str()] = option.help;
    return help;
  });
  module.def("target_of", [](nb::handle formula) { return to_python(parse_syntax(from_python(formula)).target); });
  module.def("run", run_command, nb::arg(), nb::arg(), nb::arg().none(), nb::arg());
  bind_engine(module);
  bind_arrow(module);
  bind_model(module);
  bind_fitting(module);
  bind_predicting(module);
}

}  // namespace
}  // namespace tamarack::internal::python

NB_MODULE(_core, module) { tamarack::internal::python::bind_all(module); }  // NOLINT
