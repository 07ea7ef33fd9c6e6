#pragma once

#include <tamarack/jobs.hpp>

#include "model/predict.hpp"
#include "workflow/data_file.hpp"
#include "workflow/model_file.hpp"

namespace tamarack::internal {

/// A stored model and a table, both divided among the ranks by group. An error on any rank is thrown on all.
class AppliedModel {
 public:
  /// With `judges`, blocks also hold the target and the time.
  AppliedModel(const ModelFile& file, const DataFile& table, const ModelUse& use, PredictOptions wanted, bool judges,
               const Communicator& ranks);

  PredictOptions options;  ///< with the selector of the span of time
  OpenData data;
  std::unique_ptr<const Shard> shard;
  std::unique_ptr<const Model> model;
  std::unique_ptr<Predictor> predictor;
};

/// On every rank.
std::unique_ptr<const ModelFile> open_model(const std::string& path, const Communicator& ranks);

}  // namespace tamarack::internal
