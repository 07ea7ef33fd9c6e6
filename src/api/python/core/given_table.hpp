#pragma once

#include "api/python/core/given_grid.hpp"
#include "jobs/data_file.hpp"
#include "model/model.hpp"

namespace tamarack::internal::python {

/// A `Feed` of tamarack/_tables.py: files, columns in memory, a grid or a stream. Only the columns that a job asks for
/// are fetched. It is made and destroyed with the GIL, and used in the engine.
class GivenTable {
 public:
  explicit GivenTable(nb::handle feed);

  [[nodiscard]] const TextOptions& text() const { return text_; }
  [[nodiscard]] bool is_files() const { return file_ != nullptr; }

  [[nodiscard]] Dataset dataset(const FileLayout& layout, const FitOptions& options);

  /// For the rows that a model is put to.
  [[nodiscard]] Dataset dataset(const Model& model);

  /// Gives a model what it keeps of the table that it was fitted to.
  void describe_in(Model& model, const FileLayout& layout) const;

  [[nodiscard]] Outcome with_notes(const Outcome& outcome) const {
    return file_ ? file_->with_notes(outcome) : outcome;
  }

 private:
  class Reader;

  [[nodiscard]] Source open(const DataRequest& request, const Reader& reader, const Communicator& ranks);

  nb::object feed_;
  TextOptions text_;
  std::unique_ptr<DataFile> file_;
  std::vector<std::string> names_;
  std::optional<GivenGrid> grid_;
};

}  // namespace tamarack::internal::python
