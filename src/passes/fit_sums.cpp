#include "passes/fit_sums.hpp"

#include "design/design.hpp"
#include "design/tile_products.hpp"
#include "design/tile_variances.hpp"
#include "families/registry.hpp"

namespace tamarack::internal {
namespace {

struct FitSumsTask {
  Design design;
  Array<Segment> segments;
  Matrix<double> steps;
  Matrix<FitSums> results;

  struct Scratch {
    Tile tile;
    double* change;
    double* terms;  ///< each row's part in the sums that depend on the family
  };

  KOKKOS_FUNCTION Scratch scratch(Arena& arena) const {
    const Index stride = design.layout.stride();
    return {Tile(design.layout, arena), arena.take<double>(stride), arena.take<double>(FitSums::by_family * stride)};
  }

  KOKKOS_FUNCTION void operator()(const Worker& worker, const Scratch& scratch, Index item) const {
    const Segment segment = segments(item);
    const Layout& layout = design.layout;
    const Tile& tile = scratch.tile;
    const bool reweights = layout.family.reweights();
    const Iterate iterate = design.iterate(segment.group);
    const Nuisance nuisance = reweights ? Nuisance{iterate.dispersion(), iterate.caution()} : Nuisance{};
    FitSums all;
    design.for_tiles(segment, [&](Index first, int count) {
      const int rows = round_up(count, lane_count);
      design.load_observed(worker, tile, segment.group, first, count);
      if (reweights && !iterate.is_first()) {
        find_linear_predictor(worker, layout, tile, rows, iterate.coefficients(), tile.linear);
      } else {
        worker.lanes(rows, [linear = tile.linear](int row) { linear[row] = 0; });
      }
      find_linear_predictor(worker, layout, tile, rows, row_of(steps, segment.member), scratch.change);
      Families::visit(layout.family, [&](const auto& family) {
        find_terms(worker, scratch, rows, family, nuisance, reweights ? iterate.least_weight() : 0);
      });
      all.append(sum_tile(worker, scratch, rows, reweights ? iterate.centre() : 0));
    });
    worker.once([&] { results(segment.output, 0) = all; });
  }

  template <class Own>
  KOKKOS_FUNCTION void find_terms(const Worker& worker, const Scratch& scratch, int rows, const Own family,
                                  Nuisance nuisance, double least) const {
    const Tile& tile = scratch.tile;
    const Index stride = tile.stride;
    const double* y = tile.slot(design.layout.target_slot());
    const double* roots = tile.root_weights;
    const double* offsets = tile.offsets;
    const double* change = scratch.change;
    double* linear = tile.linear;
    double* terms = scratch.terms;
    worker.lanes(rows, [=](int row) TAMARACK_INLINED {
      const double prior = roots[row] * roots[row];
      const auto put = [=](int sum, double value) { terms[sum * stride + row] = prior > 0 ? prior * value : 0.0; };
      const double from = linear[row] + offsets[row];
      const double to = from + change[row];
      const Slopes before = family.slopes(y[row], from, nuisance);
      const Slopes after = family.slopes(y[row], to, nuisance);
      const double deviance = family.deviance(y[row], to, nuisance.dispersion);
      const Moments here = family.moments(y[row], to, nuisance.dispersion);
      const Moments next = family.moments(y[row], to, FitSums::dispersion_nudge * nuisance.dispersion);
      put(FitSums::curvature, greater(least, before.weight) * change[row] * change[row]);
      put(FitSums::remainder,
          deviance - family.deviance(y[row], from, nuisance.dispersion) + 2 * before.score * change[row]);
      put(FitSums::deviance, deviance);
      put(FitSums::score_squares, prior * after.score * after.score);
      put(FitSums::weights, greater(least, after.weight));
      put(FitSums::observed, here.observed);
      put(FitSums::expected, here.expected);
      put(FitSums::next_observed, next.observed);
      put(FitSums::next_expected, next.expected);
      linear[row] += change[row];
    });
  }

  [[nodiscard]] KOKKOS_FUNCTION FitSums sum_tile(const Worker& worker, const Scratch& scratch, int rows,
                                                 double centre) const {
    const Tile& tile = scratch.tile;
    const Family& family = design.layout.family;
    const double* y = tile.slot(design.layout.target_slot());
    const double* roots = tile.root_weights;
    const double* linear = tile.linear;
    const double* weights = scratch.terms + FitSums::weights * tile.stride;
    const auto fit = [=, offsets = tile.offsets](int row) { return linear[row] + offsets[row]; };
    const auto weighted_sum = [&](const auto& value) {
      return worker.sum(rows, [=](int row) { return roots[row] * roots[row] * value(row); });
    };
    const auto largest = [&](const auto& value) {
      return worker.max(rows, [=](int row) { return (roots[row] > 0 ? 1.0 : 0.0) * value(row); });
    };
    FitSums found;
    for (int sum = 0; sum < FitSums::by_family; ++sum)
      found.sums[sum] = worker.sum(rows, [own = scratch.terms + sum * tile.stride](int row) { return own[row]; });
    found.sums[FitSums::linear] = worker.sum(rows, [=](int row) { return weights[row] * linear[row]; });
    found.sums[FitSums::linear_squares] =
        worker.sum(rows, [=](int row) { return weights[row] * (linear[row] - centre) * (linear[row] - centre); });
    found.sums[FitSums::prior_weights] = weighted_sum([](int /*row*/) { return 1.0; });
    found.maxima[FitSums::change] = largest([change = scratch.change](int row) { return math::fabs(change[row]); });
    if (family.link != Link::identity) return found;
    if (family.reweights()) {
      found.sums[FitSums::fourth_roots] =
          weighted_sum([=](int row) { return root(root(math::fabs(y[row] - fit(row)))); });
      return found;
    }
    if (family.transform != Transform::none)
      found.sums[FitSums::smearing] = weighted_sum([=](int row) { return exponential(y[row] - fit(row)); });
    found.maxima[FitSums::score_square] =
        largest([own = scratch.terms + FitSums::deviance * tile.stride](int row) { return own[row]; });
    found.maxima[FitSums::negated_fit] = largest([=](int row) { return -fit(row); });
    found.maxima[FitSums::fraction_of_target] = largest([=](int row) { return y[row] - math::floor(y[row]); });
    return found;
  }
};

struct TiltTask {
  Design design;
  Array<Segment> segments;
  Matrix<double> inverses;
  Matrix<double> tilts;

  struct Scratch {
    Tile tile;
    double* by_row;
    double* spare;
  };

  KOKKOS_FUNCTION Scratch scratch(Arena& arena) const {
    const Index stride = design.layout.stride();
    return {Tile(design.layout, arena), arena.take<double>(stride),
            arena.take<double>(design.layout.dense_slots * stride)};
  }

  KOKKOS_FUNCTION void operator()(const Worker& worker, const Scratch& scratch, Index item) const {
    const Segment segment = segments(item);
    const Layout& layout = design.layout;
    const Tile& tile = scratch.tile;
    const Iterate iterate = design.iterate(segment.group);
    double* tilt = row_of(tilts, segment.output);
    if (!segment.adds) worker.lanes(layout.size, [=](int i) { tilt[i] = 0; });
    design.for_tiles(segment, [&](Index first, int count) {
      const int rows = round_up(count, lane_count);
      design.load_observed(worker, tile, segment.group, first, count);
      find_linear_predictor(worker, layout, tile, rows, iterate.coefficients(), tile.linear);
      TileVariances{layout, tile, row_of(inverses, segment.member), rows}.find(worker, scratch.by_row, scratch.spare);
      Families::visit(layout.family,
                      [&](const auto& family) { weigh(worker, scratch, rows, family, {iterate.dispersion(), 0}); });
      add_moments(worker, layout, tile, rows, scratch.by_row, tilt);
    });
  }

  template <class Own>
  KOKKOS_FUNCTION void weigh(const Worker& worker, const Scratch& scratch, int rows, const Own family,
                             Nuisance nuisance) const {
    const Tile& tile = scratch.tile;
    worker.lanes(rows, [=, by_row = scratch.by_row, y = tile.slot(design.layout.target_slot()),
                        roots = tile.root_weights, linear = tile.linear, offsets = tile.offsets](int row) {
      by_row[row] *= roots[row] * roots[row] * family.slopes(y[row], linear[row] + offsets[row], nuisance).weight_slope;
    });
  }
};

}  // namespace

Matrix<FitSums> find_fit_sums(Workers& workers, const Design& design, const Segments& segments,
                              const Matrix<double>& steps) {
  auto results = allocate<Matrix<FitSums>>("fit_sums", segments.size(), 1);
  workers.run("fit_sums", segments.size(), FitSumsTask{design.lean(), segments.on_device(), steps, results});
  return results;
}

void find_tilts(Workers& workers, const Design& design, const Segments& segments, const Matrix<double>& inverses,
                const Matrix<double>& tilts) {
  workers.run("tilts", segments.size(), TiltTask{design, segments.on_device(), inverses, tilts});
  segments.add_extras(workers, tilts);
}

}  // namespace tamarack::internal
