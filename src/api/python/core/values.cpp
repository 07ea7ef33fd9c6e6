#include "api/python/core/values.hpp"

#include <nanobind/ndarray.h>
#include <nanobind/stl/vector.h>

#include "model/option_schema.hpp"

namespace tamarack::internal::python {

std::string from_python(nb::handle text) {
  const nb::object bytes = nb::isinstance<nb::bytes>(text)
                               ? nb::borrow(text)
                               : nb::steal(PyUnicode_AsEncodedString(text.ptr(), "utf-8", "surrogateescape"));
  if (!bytes.is_valid()) throw nb::python_error();
  const auto own = nb::borrow<nb::bytes>(bytes);
  return {own.c_str(), own.size()};
}

nb::object to_python(const std::string& text) {
  nb::object result = nb::steal(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "surrogateescape"));
  if (!result.is_valid()) throw nb::python_error();
  return result;
}

std::vector<std::string> list_from_python(nb::handle texts) {
  std::vector<std::string> list;
  for (const nb::handle text : texts) list.push_back(from_python(text));
  return list;
}

nb::list to_python(const std::vector<std::string>& texts) {
  nb::list list;
  for (const std::string& text : texts) list.append(to_python(text));
  return list;
}

nb::dict to_python(const Table& table) {
  nb::dict columns;
  for (const auto& entry : table.columns()) {
    const Column& column = entry.second;
    const nb::capsule owner(new Column(column), [](void* own) noexcept { delete static_cast<Column*>(own); });
    nb::object array;
    column.view().visit([&]<class T>(const T* values) {
      const auto rows = static_cast<std::size_t>(column.size());
      array = nb::ndarray<nb::numpy>(const_cast<T*>(values), 1, &rows, owner, nullptr, nb::dtype<T>()).cast();
    });
    columns[to_python(entry.first)] = column.is_text() ? nb::make_tuple(array, to_python(column.texts())) : array;
  }
  return columns;
}

FitOptions options_from_python(nb::handle given) {
  FitOptions options;
  for (const auto& entry : nb::cast<nb::dict>(given)) {
    const std::string name = from_python(entry.first);
    const auto option = std::ranges::find(option_schema(), name, &Option::name);
    const bool is_list = nb::isinstance<nb::list>(entry.second);
    if (!is_list) {
      set_option(options, "--" + name, from_python(entry.second));
    } else if (option != option_schema().end() &&
               std::holds_alternative<std::vector<std::string>>(option->value_in(options))) {
      option->set(options, *option, list_from_python(entry.second));
    } else {
      throw nb::type_error(
          ((name == "from" ? "start" : name) + " takes one value, and not a list or an array").c_str());
    }
  }
  return options;
}

nb::dict to_python(const FitOptions& options) {
  const auto convert = []<class T>(const T& value) -> nb::object {
    if constexpr (std::is_same_v<T, std::monostate>)
      return nb::none();
    else if constexpr (std::is_arithmetic_v<T>)
      return nb::cast(value);
    else
      return to_python(value);
  };
  nb::dict all;
  for (const Option& option : option_schema()) all[option.name.c_str()] = std::visit(convert, option.value_in(options));
  return all;
}

PredictOptions predict_options_from_python(nb::handle given) {
  const auto all = nb::cast<nb::dict>(given);
  PredictOptions options;
  if (all.contains("terms")) options.terms = nb::cast<bool>(all["terms"]);
  if (all.contains("interval")) options.interval = nb::cast<double>(all["interval"]);
  if (all.contains("quantiles")) options.quantiles = nb::cast<std::vector<double>>(all["quantiles"]);
  if (all.contains("reconcile")) options.reconcile = from_python(all["reconcile"]);
  return options;
}

Ranks ranks_from_python(nb::handle handle) {
  return handle.is_none() ? Ranks() : Ranks::from_fortran(nb::cast<int>(handle));
}

void tell(const Outcome& outcome) {
  if (!outcome.notes.empty()) nb::module_::import_("tamarack._messages").attr("tell")(to_python(outcome.notes));
}

}  // namespace tamarack::internal::python
