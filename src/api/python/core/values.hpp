// Text, options and tables of results, between Python and the library. All of these need the GIL.
#pragma once

#include <tamarack/evaluate.hpp>

#include "api/python/core/engine.hpp"
#include "data/table.hpp"

namespace tamarack::internal::python {

/// A str or bytes. As in Python's own paths, bytes that are not UTF-8 survive the trip there and back.
std::string from_python(nb::handle text);
nb::object to_python(const std::string& text);

std::vector<std::string> list_from_python(nb::handle texts);
nb::list to_python(const std::vector<std::string>& texts);

/// By name: an array of numbers, or a pair of codes and their texts. The arrays take over the table's memory, which
/// nothing else may use.
nb::dict to_python(const Table& table);

/// From a dict of texts, or of lists of them, by the schema's names.
FitOptions options_from_python(nb::handle given);
nb::dict to_python(const FitOptions& options);

/// From a dict with their names, of which any may be absent.
PredictOptions predict_options_from_python(nb::handle given);

/// From an mpi4py communicator's Fortran handle, or None.
Ranks ranks_from_python(nb::handle handle);

/// Raises a warning for each note.
void tell(const Outcome& outcome);

}  // namespace tamarack::internal::python
