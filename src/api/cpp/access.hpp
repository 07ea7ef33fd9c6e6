// Between the public types and the engine's.
#pragma once

#include <mutex>
#include <unordered_map>

#include <tamarack/tamarack.hpp>

#include "core/device_copies.hpp"
#include "forecast/row_predictor.hpp"
#include "shard/dataset.hpp"

namespace tamarack {

struct Model::State {
  explicit State(internal::Model fitted);

  internal::Model model;
  internal::RowPredictor rows;
  std::vector<std::string> terms;
  mutable internal::DeviceCopies copies;

  // Made when a group is first looked up.
  mutable std::once_flag named;
  mutable std::unordered_map<std::string, std::int64_t> groups_by_name;
};

namespace internal {

/// Kokkos is not running.
class NotStarted : public UsageError {
 public:
  using UsageError::UsageError;
};

void require_kokkos();

// These throw a UsageError.
void check_group(const Model& model, std::int64_t group);
void check_row(const tamarack::Model& model, std::int64_t group, const double* values, std::int64_t count);

/// A copy of a column of numbers.
tamarack::Column published(const Column& column);

/// For a build that cannot read or write files.
[[noreturn]] void reject_files();

struct Access {
  /// Only the columns that a job asks for are read. Each rank's table is one chunk of the whole.
  static Dataset dataset_of(const ExecutionSpace& space, const tamarack::Table& table);
  static const Model& model_of(const tamarack::Model& model) { return model.state_->model; }
  static const RowPredictor& rows_of(const tamarack::Model& model) { return model.state_->rows; }
  static Communicator communicator_of(const Ranks& ranks);
  static tamarack::Model publish(Model model);
};

}  // namespace internal
}  // namespace tamarack
