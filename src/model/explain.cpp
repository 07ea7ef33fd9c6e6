#include "model/explain.hpp"

#include <cmath>

#include <tamarack/error.hpp>

#include "core/text.hpp"
#include "model/new_rows.hpp"

namespace tamarack {
namespace {

struct ExpandTask {
  Design design;
  Array<Segment> segments;
  Index first_position;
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
        if (faulty) return;
        line[0] = 1;
        for (int t = 0; t < layout.term_count(); ++t) {
          const TermLayout& term = layout.terms(t);
          const Nonzeros own = tile.of(term);
          for (Index i = 0; i < term.shape.nonzeros(); ++i) {
            const Index column = own.starts[i / term.shape.width * tile.stride + row] + i % term.shape.width;
            line[term.column + column] = own.values[i * tile.stride + row];
          }
        }
      });
    });
  }
};

/// Σ λ·I ⊗ P ⊗ I over each term's margins, and the jitter.
HostMatrix<double> full_penalty(const Model& model, Index group) {
  const Basis& basis = model.basis;
  HostMatrix<double> penalty("tamarack::penalty", basis.size(), basis.size());
  for (Index i = 1; i < basis.size(); ++i) penalty(i, i) = model.options.jitter;
  for (Index t = 0; t < std::ssize(basis.formula().terms); ++t) {
    const Term& term = basis.formula().terms[t];
    const Span columns = basis.columns(t);
    Index inner = columns.size();
    for (int margin = term.first_margin; inner > 0 && margin < term.first_margin + term.margins; ++margin) {
      const UnitPenalty unit = basis.penalty(margin, row_of(model.fits.ranges, group), row_of(model.fits.state, group));
      const std::vector<double> dense = unit.dense();
      const double lambda = std::pow(10.0, model.fits.ap(group, margin));
      inner /= unit.size;
      for (Index i = 0; i < columns.size(); ++i) {
        const Index own = i / inner % unit.size;
        for (Index other = 0; other < unit.size; ++other) {
          penalty(columns.begin + i, columns.begin + i + (other - own) * inner) +=
              lambda * dense[own * unit.size + other];
        }
      }
    }
  }
  return penalty;
}

}  // namespace

Explanation explain(const ExecutionSpace& space, const Model& model, const Table& table, Index group) {
  if (const Status status = model.fits.status(group); status != Status::ok) {
    throw Error("group " + in_quotes(model.keys.name(group)) +
                " has no fit: " + std::string(status_reasons.at(static_cast<std::size_t>(status))));
  }
  const NewRows input(space, model, table);
  const Span positions = input.grouping.groups[group];
  const Index size = model.basis.size();
  require_memory("the full design and penalty", 8.0 * static_cast<double>((positions.size() + 2 * size) * size),
                 usable_memory());
  Workers workers(space);
  const Segments segments(space, {group}, input.grouping.groups, ample_spare(workers));
  const auto matrix = allocate<Matrix<double>>("design", positions.size(), size);
  workers.run("expand", segments.size(), ExpandTask{input.design, segments.on_device(), positions.begin, matrix});
  const double* coefficients = row_of(model.fits.coefficients, group);
  return {on_host(space, matrix), full_penalty(model, group), {coefficients, coefficients + size}};
}

}  // namespace tamarack
