#include "forecast/block_predictor.hpp"

#include "forecast/predict_task.hpp"

namespace tamarack::internal {
namespace {

Design design_for(const ExecutionSpace& space, const Basis& basis, const Matrix<double>& ranges,
                  const Matrix<double>& state, bool with_intervals) {
  Design design = Design::of(space, basis, {}, {});
  design.ranges = ranges;
  design.state = state;
  return with_intervals ? design : design.lean();
}

void count_causes(const FaultCounts& found, const HostMatrix<std::uint8_t>& culprits, const Formula& formula,
                  Unpredicted& unpredicted) {
  std::vector<unsigned> causes(formula.inputs.size());
  for (std::size_t segment = 0; segment < culprits.extent(0); ++segment) {
    for (std::size_t input = 0; input < causes.size(); ++input) causes[input] |= culprits(segment, input);
  }
  for (unsigned cause = 0; cause < Unpredicted::causes; ++cause) {
    std::vector<std::string> names;
    for (std::size_t input = 0; input < causes.size(); ++input) {
      if ((causes[input] >> cause & 1U) != 0) names.push_back(formula.inputs[input].name());
    }
    unpredicted.add(static_cast<Unpredicted::Cause>(cause), static_cast<Index>(found.rows[cause]), names);
  }
}

}  // namespace

struct BlockPredictor::OnDevice {
  Workers workers;
  PredictTask task;                    ///< but for what depends on the block
  std::optional<Design> wide{};        ///< for rows past the edge of a trend, once there are any
  std::optional<PredictTask> scale{};  ///< of log σ, if that is wanted

  /// Returns the counts of all segments.
  FaultCounts run(PredictTask& ready, const Segments& segments) {
    const ExecutionSpace& space = workers.space();
    ready.segments = segments.on_device();
    ready.counts = allocate<Array<FaultCounts>>("fault_counts", segments.size());
    ready.culprits = allocate<Matrix<std::uint8_t>>("culprits", segments.size(), ready.design.layout.inputs);
    workers.run("predict", segments.size(), ready);
    const auto counts = on_host(space, ready.counts);
    FaultCounts all;
    for (const FaultCounts& own : std::span(counts.data(), counts.size())) {
      for (int cause = 0; cause < Unpredicted::causes; ++cause) all.rows[cause] += own.rows[cause];
      all.past_trend += own.past_trend;
      all.first_infinite_row = lesser(all.first_infinite_row, own.first_infinite_row);
    }
    return all;
  }
};

BlockPredictor::BlockPredictor(const ExecutionSpace& space, const Model& model, const ForecastOptions& options,
                               bool on_link)
    : space_(space), model_(model), columns_(model, options) {
  const auto& fits = model.fits;
  DeviceCopies own_copies;
  DeviceCopies& copies = options.copies != nullptr ? *options.copies : own_copies;
  const Family& family = model.basis.formula().family;
  const bool with_errors = options.needs_covariance(model.options);
  PredictTask task{
      design_for(space, model.basis, copies.of(space, fits.ranges), copies.of(space, fits.state), with_errors),
      copies.of(space, fits.coefficients),
      copies.of(space, fits.term_means),
      options.with_terms,
      on_link,
      columns_.offset,
      columns_.link,
      with_errors ? columns_.se : -1};
  if (with_errors) task.uncertainty = {copies.of(space, fits.covariance), copies.of(space, fits.unfixed)};
  if (!family.is_linear()) task.smearing = copies.of(space, fits.smearing);
  if (family.link == Link::identity) task.target_ranges = copies.of(space, fits.target_ranges);
  device_ = std::make_shared<OnDevice>(OnDevice{Workers(space), task});
  if (columns_.sigma < 0) return;
  // Its family's link is the logarithm.
  device_->scale = {
      design_for(space, *model.basis.scale(), task.design.ranges, copies.of(space, fits.scale_state), false),
      copies.of(space, fits.scale_coefficients),
      {},
      false};
}

Matrix<double> BlockPredictor::predict(const LoadedBlock& loaded, const Grouping& rows,
                                       const HostArray<Index>& places) {
  Index count = places.size() == 0 ? loaded.table.rows() : 0;
  for (const Span& positions : rows.groups) count += places.size() == 0 ? 0 : positions.size();
  const auto outputs = allocate<Matrix<double>>("predictions", columns_.count, count);
  RowSource source = loaded.rows.source();
  source.order = on_device(space_, rows.order);
  predict(loaded, {loaded.groups, {}, rows}, source, outputs, on_device(space_, places));
  return outputs;
}

Unpredicted BlockPredictor::predict(const LoadedBlock& loaded, const Block& block, const RowSource& source,
                                    const Matrix<double>& outputs, const Array<Index>& places) {
  const Index rows = loaded.table.rows();
  Unpredicted unpredicted;
  std::vector<Index> groups;
  for (Index group = loaded.groups.begin; group < loaded.groups.end; ++group) {
    const Index own = block.positions_of(group).size();
    if (model_.fits.status(group) != Status::ok) {
      unpredicted.add(Unpredicted::unfitted_group, own);
    } else if (own > 0) {
      groups.push_back(group);
    }
  }
  PredictTask task = device_->task;
  task.design.source = source;
  task.outputs = outputs;
  task.places = places;
  task.past_trend = allocate<Array<std::uint8_t>>("past_trend", model_.basis.has_trend() ? rows : 0);
  fill(space_, task.past_trend, 0);
  const Segments segments(space_, groups, block, ample_spare(device_->workers));
  if (segments.rows() < static_cast<Index>(outputs.extent(1))) fill(space_, task.outputs, missing);
  const FaultCounts found = device_->run(task, segments);
  if (found.first_infinite_row < infinity) loaded.rows.reject(static_cast<Index>(found.first_infinite_row));
  count_causes(found, on_host(space_, task.culprits), model_.basis.formula(), unpredicted);
  if (found.past_trend > 0) {
    std::optional<Design>& wide = device_->wide;
    task.design = wide ? *wide
                       : wide.emplace(design_for(space_, model_.basis.widened(), task.design.ranges, task.design.state,
                                                 task.with_errors()));
    const auto flags = on_host(space_, std::exchange(task.past_trend, {}));
    const Block past{loaded.groups, {}, block.grouping.only(RowSelection(flags.data(), flags.data() + rows))};
    task.design.source = source;
    task.design.source.order = on_device(space_, past.grouping.order);
    const FaultCounts more = device_->run(task, {space_, groups, past, ample_spare(device_->workers)});
    unpredicted.add(Unpredicted::below_zero, static_cast<Index>(more.rows[Unpredicted::below_zero]));
  }
  if (std::optional<PredictTask> scale = device_->scale) {
    scale->design.source = source;
    scale->outputs = Matrix<double>(row_of(outputs, columns_.sigma), 1, outputs.extent(1));
    scale->places = places;
    device_->run(*scale, segments);
  }
  return unpredicted;
}

}  // namespace tamarack::internal
