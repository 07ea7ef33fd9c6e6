#include "solve/dense/dense_system.hpp"

#include "solve/dense/null_space.hpp"
#include "terms/axis_range.hpp"

namespace tamarack::internal {
namespace {

struct RotateTask {
  DenseBatch systems;
  Array<Index> members;

  KOKKOS_FUNCTION double* scratch(Arena& arena) const {
    return arena.take<double>(Index{systems.layout.size} * systems.side());
  }

  KOKKOS_FUNCTION void operator()(const Worker& worker, double* spare, Index item) const {
    constexpr int band = 32;
    const Index member = members(item);
    const DenseSystem system = systems[member];
    double* gram = system.gram;
    const Index side = system.side;
    worker.once([&] { system.progress = {}; });
    worker.lanes(system.size, [=, means = system.means, share = 1 / gram[0]](int i) { means[i] = gram[i] * share; });
    systems.spectra.rotate(worker, systems.layout, member, false, gram, static_cast<int>(side), spare);
    for (int left = 0; left < system.size; left += band) {
      worker.each(system.size + 1 - left, [=](int below) {
        const int i = left + below;
        for (int j = left; j < lesser(i, left + band); ++j) {
          const double lower = gram[i * side + j];
          gram[i * side + j] = gram[j * side + i];
          gram[j * side + i] = lower;
        }
      });
    }
    systems.spectra.rotate(worker, systems.layout, member, false, gram, static_cast<int>(side), spare);
  }
};

struct AssembleTask {
  /// Half of λ at ap = -9, from where on the answer must be exact.
  static constexpr double faintest_exact = 0.5e-9;

  DenseBatch systems;
  Array<Index> members;

  struct Scratch {
    NullSpace null_space;
    double* firm;  ///< the part of the penalty that is not faint
  };

  KOKKOS_FUNCTION Scratch scratch(Arena& arena) const {
    return {NullSpace(systems.layout.size, arena), arena.take<double>(systems.layout.size)};
  }

  KOKKOS_FUNCTION void operator()(const Worker& worker, const Scratch& scratch, Index item) const {
    const Index member = members(item);
    const DenseSystem system = systems[member];
    const Index side = system.side;
    worker.once([&] {
      system.scale[0] = 1 / math::sqrt(system.gram[0]);
      system.penalty[0] = 0;
    });
    for (int t = 0; t < systems.layout.term_count(); ++t) {
      const TermLayout& term = systems.layout.terms(t);
      if (term.shape.columns > 0) scale_term(worker, system, member, term, set_penalty(worker, scratch, member, term));
    }

    const double* gram = system.gram;
    const double* scale = system.scale;
    double* matrix = system.matrix;
    const int size = system.size;
    const double shift = system.progress.shift;
    worker.grid(size, size, [=](int i, int j) {
      const double scaled = scale[i] * gram[i * side + j] * scale[j];
      matrix[i * side + j] = j <= i ? scaled : 0.0;
    });
    worker.each(size, [&](int i) {
      system.ties[i] = 0;
      system.right[i] = scale[i] * gram[size * side + i];
      system.penalty[i] = scale[i] * system.penalty[i] * scale[i];
      matrix[i * side + i] += scale[i] == 0 ? 1 : system.penalty[i] + shift;
    });

    int count = 0;
    for (int i = 1; i < size; ++i) {
      if (scratch.firm[i] == 0 && scale[i] != 0)
        worker.once([&, place = count++] { scratch.null_space.loose[place] = i; });
    }
    scratch.null_space.remove(worker, system, count);
  }

  /// Writes the term's T·P, unscaled. Returns whether its basis is rotated.
  [[nodiscard]] KOKKOS_FUNCTION bool set_penalty(const Worker& worker, const Scratch& scratch, Index member,
                                                 const TermLayout& term) const {
    const DenseSystem system = systems[member];
    const Index group = systems.groups(member);
    const auto rows = static_cast<double>(systems.totals(group).rows);
    // A penalty is faint or not beside the weights.
    const double faintest =
        faintest_exact * greater(lesser(1.0, system.gram[0] / rows), systems.totals(group).least_weight);
    const int columns = static_cast<int>(term.shape.columns);
    double* penalty = system.penalty + term.column;
    double* firm = scratch.firm + term.column;
    worker.lanes(columns, [=, jitter = systems.jitter](int i) {
      penalty[i] = rows * jitter;
      firm[i] = jitter >= faintest ? 1 : 0;
    });
    bool rotated = false;
    for (int margin = term.first_margin; margin < term.first_margin + term.margins; ++margin) {
      const Spectrum spectrum = systems.spectra.of(member, margin);
      const PenaltyBlock block = systems.layout.margins(margin).penalty;
      const double weight = PenaltyBlock::weight(systems.totals(group).rows, systems.ap(member, margin));
      const double lambda = weight / rows;
      // A graded penalty has no natural scale, so each of its values is judged alone.
      const auto is_faint = [=](double value) {
        return value > 0 && lambda * (spectrum.graded ? value : lesser(1.0, spectrum.largest)) < faintest;
      };
      if (worker.max(block.size, [=](int i) { return is_faint(spectrum.values[i]) ? 1.0 : 0.0; }) > 0) {
        worker.once([&] { system.progress.may_damp = true; });
      }
      rotated = rotated || spectrum.vectors != nullptr;
      worker.each(columns, [=](int i) {
        const double value = spectrum.values[block.entry_of(i)];
        penalty[i] += weight * value;
        firm[i] += is_faint(value) ? 0 : value;
      });
    }
    return rotated;
  }

  /// Rotation spreads rounding error evenly over a term, so a rotated term's data are measured by their mean.
  KOKKOS_FUNCTION void scale_term(const Worker& worker, const DenseSystem& system, Index member, const TermLayout& term,
                                  bool rotated) const {
    const int columns = static_cast<int>(term.shape.columns);
    const Index step = system.side + 1;
    const double* diagonal = system.gram + term.column * step;
    const double mean = worker.sum(columns, [=](int i) { return diagonal[i * step]; }) / columns;
    const bool held =
        all_constant(&systems.layout.axes(term.first_axis), term.axes, row_of(systems.ranges, systems.groups(member)));
    worker.each(columns, [&](int i) {
      const double magnitude = (rotated ? mean : diagonal[i * step]) + system.penalty[term.column + i];
      system.scale[term.column + i] = held ? 0 : 1 / math::sqrt(magnitude > 0 ? magnitude : system.gram[0]);
    });
  }
};

}  // namespace

std::vector<Index> members_at(const ExecutionSpace& space, const DenseBatch& systems, SolveState::Stage first,
                              SolveState::Stage last) {
  const auto progress = on_host(space, systems.progress);
  std::vector<Index> members;
  for (Index member = 0; member < static_cast<Index>(systems.groups.size()); ++member) {
    if (progress(member).stage >= first && progress(member).stage <= last) members.push_back(member);
  }
  return members;
}

void rotate_grams(Workers& workers, const DenseBatch& systems, const Array<Index>& members) {
  workers.run("rotate", static_cast<Index>(members.size()), RotateTask{systems, members}, systems.team());
}

void assemble_systems(Workers& workers, const DenseBatch& systems, const Array<Index>& members) {
  workers.run("assemble", static_cast<Index>(members.size()), AssembleTask{systems, members}, systems.team());
}

}  // namespace tamarack::internal
