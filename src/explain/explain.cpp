#include "explain/explain.hpp"

#include <cmath>

#include <tamarack/error.hpp>

#include "core/text.hpp"
#include "design/design.hpp"
#include "forecast/forecaster.hpp"
#include "model/all_levels.hpp"

namespace tamarack::internal {
namespace {

struct ExpandTask {
  Design design;
  Array<Segment> segments;
  Index first_position;  ///< of the matrix's first row
  Matrix<double> matrix;

  KOKKOS_FUNCTION Tile scratch(Arena& arena) const { return {design.layout, arena}; }

  KOKKOS_FUNCTION void operator()(const Worker& worker, const Tile& tile, Index item) const {
    const Layout& layout = design.layout;
    design.for_tiles(segments(item), [&](Index first, int count) {
      design.load(worker, tile, segments(item).group, first, count);
      worker.each(count, [&](int row) {
        double* line = row_of(matrix, first - first_position + row);
        const bool faulty = tile.faults[row] != Fault::none;
        for (int column = 0; column < layout.size; ++column) line[column] = faulty ? missing : 0;
        if (!faulty) tile.for_nonzeros(layout, row, [=](Index column, double value) { line[column] = value; });
      });
    });
  }
};

/// Σ λ·I ⊗ P ⊗ I over each term's margins, and the jitter.
HostMatrix<double> full_penalty(const Model& model, Index group) {
  const Basis& basis = model.basis;
  HostMatrix<double> penalty("tamarack::penalty", basis.size(), basis.size());
  for (Index i = 1; i < basis.size(); ++i) penalty(i, i) = model.options.jitter;
  for (const PenaltyBlock& block : basis.penalty_blocks()) {
    if (block.columns == 0) continue;
    const std::vector<double> unit =
        basis.penalty(block.margin, row_of(model.fits.ranges, group), row_of(model.fits.state, group)).dense();
    const double lambda = PenaltyBlock::weight(1, model.fits.ap(group, block.margin));
    for (int i = 0; i < block.columns; ++i) {
      const Index own = block.entry_of(i);
      double* row = row_of(penalty, block.first_column + i) + block.first_column + i;
      for (Index other = 0; other < block.size; ++other)
        row[(other - own) * block.inner] += lambda * unit[own * block.size + other];
    }
  }
  return penalty;
}

/// Writes Φ for a held group's rows of a block, from `first_row` of `matrix` on, and returns how many they are.
Index expand(const ExecutionSpace& space, const Model& model, Index held, const LoadedBlock& block,
             const Matrix<double>& matrix, Index first_row) {
  Workers workers(space);
  Design design = Design::of(space, model.basis.widened(), model.fits.ranges, model.fits.state);
  design.source = block.rows.source();
  const Segments segments(space, {held}, block, ample_spare(workers));
  workers.run("expand", segments.size(),
              ExpandTask{design, segments.on_device(), segments.first_position() - first_row, matrix});
  return segments.rows();
}

}  // namespace

Explanation explain(const ExecutionSpace& space, const Model& fitted, const Dataset& dataset, Index group) {
  Model model = fitted;
  model.options.covariance = false;
  if (model.basis.has_own_levels()) model = with_all_levels(model, {group, group + 1});
  const Index own = group - model.held.begin;
  if (const Status status = model.fits.status(own); status != Status::ok) {
    throw Error("group " + in_quotes(model.keys.name(group)) +
                " has no fit: " + std::string(status_reasons.at(static_cast<std::size_t>(status))));
  }
  ShardRequest request = shard_to_predict(model);
  request.teams = {{model.held, {0, 1}}};
  // Sections by time would not keep the order of the rows.
  if (request.cuts == Cuts::by_time) request.cuts = Cuts::nowhere;
  const Shard shard(dataset, request, {});
  Blocks blocks(space, shard, model.basis.formula(), {"", "", {}, past_of(model)});
  blocks.index_levels(model.basis.levels_and_periods());
  const Span wanted = blocks.holding({own, own + 1});
  Index rows = 0;
  for (Index block = wanted.begin; block < wanted.end; ++block) rows += blocks.load(block).positions_of(own).size();
  const Index size = model.basis.size();
  require_memory("the full design and penalty", 8.0 * static_cast<double>((rows + 2 * size) * size), usable_memory());

  const auto matrix = allocate<Matrix<double>>("design", rows, size);
  for (Index block = wanted.begin, done = 0; block < wanted.end; ++block)
    done += expand(space, model, own, blocks.load(block), matrix, done);
  const double* coefficients = row_of(model.fits.coefficients, own);
  return {on_host(space, matrix), full_penalty(model, own), {coefficients, coefficients + size}};
}

}  // namespace tamarack::internal
