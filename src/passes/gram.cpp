#include "passes/gram.hpp"

#include "passes/panel_gram.hpp"
#include "passes/tile_gram.hpp"

namespace tamarack::internal {
namespace {

struct GramTask {
  Design design;
  TileGram products;
  Array<Segment> segments;
  Matrix<double> grams;

  KOKKOS_FUNCTION TileGram::Scratch scratch(Arena& arena) const { return products.scratch(arena); }

  KOKKOS_FUNCTION void operator()(const Worker& worker, const TileGram::Scratch& scratch, Index item) const {
    const Segment segment = segments(item);
    double* gram = row_of(grams, segment.output);
    products.add_rows(worker, products.start(worker, scratch, segment, gram), design, segment, gram);
  }
};

void add_pieces(std::vector<Piece>& pieces, int slot, Index width, int run, int position, Index starts) {
  for (int done = 0; done < width; done += Piece::widest) {
    pieces.push_back({slot + done, static_cast<int>(std::min<Index>(Piece::widest, width - done)), run, position + done,
                      static_cast<int>(starts)});
  }
}

/// Returns the number of blocks.
int place_pairs(std::vector<Piece>& pieces) {
  constexpr Index most_blocks = 3000;
  Index starts = 0;
  Index blocks = 0;
  for (Piece& piece : pieces) {
    piece.first_start = static_cast<int>(starts);
    piece.first_block = static_cast<int>(blocks);
    blocks += piece.run < 0 ? 0 : piece.starts * (starts + 1);
    starts += piece.starts;
    if (blocks > most_blocks) return 0;
  }
  return pieces.size() <= 64 ? static_cast<int>(blocks) : 0;
}

}  // namespace

GramOrder::GramOrder(const ExecutionSpace& space, const std::vector<TermLayout>& terms, const TileShape& layout) {
  const auto is_in_panel = [&](const TermLayout& term) { return term.slot < layout.dense_slots; };
  std::vector<Piece> piece_list;
  std::vector<int> column_list{0};
  const auto add_columns = [&](const TermLayout& term) {
    const Index count = is_in_panel(term) ? term.shape.nonzeros() : term.shape.columns;
    for (int i = 0; i < count; ++i) column_list.push_back(term.column + i);
  };
  const auto add_sparse = [&](bool wide) {
    for (const TermLayout& term : terms) {
      if (is_in_panel(term) || (term.shape.width > 1) != wide) continue;
      for (int run = 0; run < term.shape.runs; ++run) {
        add_pieces(piece_list, static_cast<int>(term.slot + run * term.shape.width), term.shape.width, term.run + run,
                   static_cast<int>(column_list.size()), term.shape.columns - term.shape.width + 1);
      }
      add_columns(term);
    }
  };
  for (const TermLayout& term : terms) {
    if (is_in_panel(term)) add_columns(term);
  }
  column_list.push_back(layout.size);
  if (layout.slots > layout.dense_slots) {
    if (layout.dense_slots > Piece::widest) dense_octets = round_up(layout.dense_slots, lane_count) / lane_count;
    if (dense_octets == 0) add_pieces(piece_list, 0, layout.dense_slots, -1, 0, 1);
  }
  dense_pieces = static_cast<int>(piece_list.size());
  add_sparse(true);
  wide_pieces = static_cast<int>(piece_list.size());
  pair_blocks = team_threads == 1 ? place_pairs(piece_list) : 0;
  add_sparse(false);
  pieces = upload(space, "pieces", piece_list);
  columns = upload(space, "gram_columns", column_list);
}

void accumulate_grams(Workers& workers, const Design& design, const GramOrder& order, const Segments& segments,
                      const Matrix<double>& grams) {
  if constexpr (team_threads > 1) {
    if (suits_panels(design.layout)) return accumulate_panel_grams(workers, design, segments, grams);
  }
  workers.run("gram", segments.size(),
              GramTask{design, {design.layout, order, design.layout.size}, segments.on_device(), grams});
  segments.add_extras(workers, grams);
}

}  // namespace tamarack::internal
