#include "design/layout.hpp"

#include "core/dense.hpp"
#include "design/tile.hpp"

namespace tamarack::internal {
namespace {

double height_of(const Margin& margin) {
  return std::visit([](const auto& effect) { return effect.height(); }, margin.effect);
}

/// Tiles stay in cache, unless BLAS takes their panel: it needs long ones to reach its speed.
int choose_tile_rows(int slots, int dense_slots) {
  constexpr int cached_values = 8192;
  constexpr int most_values = 1 << 22;
  const int wanted = dense_slots >= blas_panel_size ? std::min(512, most_values / slots) : cached_values / slots;
  return std::clamp(wanted / 64 * 64, 64, dense_slots >= blas_panel_size ? 512 : 256);
}

}  // namespace

std::vector<TermLayout> lay_out_terms(const Basis& basis) {
  const Formula& formula = basis.formula();
  std::vector<TermLayout> terms;
  for (Index i = 0; i < std::ssize(formula.terms); ++i) {
    const Term& term = formula.terms[i];
    const int first_axis = formula.margins[term.first_margin].first_axis;
    const Margin& last = formula.margins[term.first_margin + term.margins - 1];
    terms.push_back({term.first_margin, term.margins, first_axis, last.first_axis + last.axes - first_axis,
                     basis.term_shape(i), static_cast<int>(basis.columns(i).begin)});
    if (term.margins == 1 && !terms.back().shape.is_dense()) {
      terms.back().height = height_of(last);
    }
  }
  place_terms(terms);
  return terms;
}

void place_terms(std::vector<TermLayout>& terms, int pinned) {
  const auto is_in_panel = [&](const TermLayout& term) {
    return term.shape.is_dense() || &term - terms.data() == pinned;
  };
  int slot = 1;
  int run = 0;
  const auto place = [&](TermLayout& term) {
    term.slot = std::exchange(slot, slot + static_cast<int>(term.shape.nonzeros()));
    if (!term.shape.is_dense()) term.run = std::exchange(run, run + static_cast<int>(term.shape.runs));
  };
  for (TermLayout& term : terms) {
    if (is_in_panel(term)) place(term);
  }
  ++slot;
  for (const bool indicators : {false, true}) {
    for (TermLayout& term : terms) {
      if (!is_in_panel(term) && (term.height != 0) == indicators) place(term);
    }
  }
}

void TileShape::count_slots(const std::vector<TermLayout>& terms, int pinned) {
  dense_slots = slots = lean_slots = 2;
  runs = 0;
  for (const TermLayout& term : terms) {
    const auto nonzeros = static_cast<int>(term.shape.nonzeros());
    slots += nonzeros;
    lean_slots += term.height != 0 ? 0 : nonzeros;
    dense_slots += term.shape.is_dense() || &term - terms.data() == pinned ? nonzeros : 0;
    runs += term.shape.is_dense() ? 0 : static_cast<int>(term.shape.runs);
  }
  tile_rows = choose_tile_rows(slots + most_temporaries, dense_slots);
  lean_tile_rows = choose_tile_rows(lean_slots + most_temporaries + runs / 16, 0);
}

TileShape::TileShape(const Basis& basis) : size(basis.size()), inputs(static_cast<int>(basis.formula().inputs.size())) {
  const auto raise = [](int& most, Index value) { most = std::max(most, static_cast<int>(value)); };
  for (Index i = 0; i < std::ssize(basis.formula().margins); ++i) {
    const Margin& margin = basis.formula().margins[i];
    raise(most_axes, margin.axes);
    raise(most_temporaries, std::visit([](const auto& effect) { return effect.temporaries(); }, margin.effect));
    if (margin.extrapolation >= Extrapolation::linear) raise(most_sloped, basis.margin_shape(i).nonzeros());
  }
  const std::vector<TermLayout> terms = lay_out_terms(basis);
  for (const TermLayout& term : terms) {
    Index product = 1;
    for (int i = 0; term.margins > 1 && i < term.margins; ++i) {
      const Index nonzeros = basis.margin_shape(term.first_margin + i).nonzeros();
      raise(most_factor, std::max(product, nonzeros));
      product *= nonzeros;
    }
  }
  count_slots(terms);
}

Layout::Layout(const ExecutionSpace& space, const Basis& basis)
    : TileShape(basis),
      axes(upload(space, "axes", basis.formula().axes)),
      terms(upload(space, "terms", lay_out_terms(basis))),
      constants(upload(space, "constants", basis.constants())),
      offsets(upload(space, "offsets", basis.formula().offsets)),
      family(basis.formula().family) {
  std::vector<MarginLayout> list;
  for (const Margin& margin : basis.formula().margins) {
    const Index i = std::ssize(list);
    list.push_back({margin, basis.margin_shape(i), basis.constants_offset(i), basis.state_offset(i), height_of(margin),
                    basis.penalty_blocks()[i]});
  }
  margins = upload(space, "margins", list);
}

double tile_memory(const Basis& basis) {
  TileShape shape(basis);
  Arena full;
  static_cast<void>(Tile(shape, full));
  shape.make_lean();
  Arena lean;
  static_cast<void>(Tile(shape, lean));
  return static_cast<double>(std::max(full.bytes(), lean.bytes()));
}

}  // namespace tamarack::internal
