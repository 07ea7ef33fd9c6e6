// The calls of tamarack._core, which tamarack/_core.pyi lists.
#pragma once

#include "api/cpp/access.hpp"
#include "api/python/core/given_table.hpp"
#include "api/python/core/values.hpp"
#include "report/summary.hpp"
#include "shard/row_results.hpp"

namespace tamarack::internal::python {

struct BoundModel {
  [[nodiscard]] const Model& own() const { return Access::model_of(model); }

  tamarack::Model model;
  std::shared_ptr<DeviceCopies> copies = std::make_shared<DeviceCopies>();
};

/// This rank's results in the order of its rows, after these columns of the source. Files have no index to tell their
/// rows by, so they get the keys and the time too.
Table table_of(const RowResults& results, const Shard& shard, const Source& source, std::vector<std::string> copied,
               const std::vector<std::string>& names, const GivenTable& given);

/// As the program prints them, to the files `text` and `json` in a folder.
void write_score_files(const ScoreSheet& sheet, const std::string& folder);

void bind_fitting(nb::module_& module);
void bind_predicting(nb::module_& module);
void bind_model(nb::module_& module);

}  // namespace tamarack::internal::python
