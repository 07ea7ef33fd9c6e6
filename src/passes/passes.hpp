// Every pass over the training rows that a solver makes. A pass goes through this rank's blocks, and sums over its
// team. Only the team's first rank solves, and asks the others for each pass, so rounding cannot make them disagree.
#pragma once

#include "design/blocks.hpp"
#include "design/design.hpp"
#include "passes/fit_sums.hpp"
#include "passes/gram.hpp"
#include "passes/serial_sums.hpp"
#include "passes/tile_sums.hpp"

namespace tamarack::internal {

class GramSums;

class Passes {
 public:
  /// Hears of each block that is done, and of its rows if they went into Gram matrices. It may throw.
  using Listener = std::function<void(Index rows)>;

  /// `design` needs no source.
  Passes(const ExecutionSpace& space, Blocks& blocks, const Basis& basis, Design design, Listener listener);

  [[nodiscard]] const Design& design() const { return design_; }
  [[nodiscard]] bool is_weighted() const { return blocks_.is_weighted(); }

  // `groups` are in ascending order. Results have a row for each, and `spare` more for partial sums.

  /// See `accumulate_grams`. With `may_defer`, a group with a `shared_design` may get only y's row of its matrix.
  void grams(Workers& workers, const std::vector<Index>& groups, Index spare, const Matrix<double>& grams,
             bool may_defer = false);

  /// Gives these members of a list the rest of their matrices, if the last call of `grams` left that out.
  void finish_grams(const std::vector<Index>& groups, const std::vector<Index>& members,
                    const Matrix<double>& grams) const;

  /// Groups whose Gram matrices `grams` found to differ only in y have the same number here. It is -1 for any other.
  [[nodiscard]] Index shared_design(Index group) const;
  /// For how many of those it keeps a Gram matrix, within the memory that it has.
  [[nodiscard]] Index shared_designs() const;

  /// A row's numbers put it in one of this many slices, whatever the order of the rows and the number of ranks.
  static constexpr Index slices = 256;

  /// The same for some slices of one group. On the team's first rank, all but the first slice add to the matrix.
  void gram_slices(Workers& workers, Index group, Index spare, Span wanted, const Matrix<double>& grams);

  [[nodiscard]] int ranks() const { return team_.size(); }

  /// See `residual_products`.
  double residuals(Workers& workers, const std::vector<Index>& groups, Index spare, const Matrix<double>& vectors,
                   const Matrix<double>& products);

  /// See `find_serial_sums`. The shard must be cut by time.
  std::vector<SerialSums> serial_sums(Workers& workers, const std::vector<Index>& groups, const Matrix<double>& fits);

  /// Gives these groups the Iterates that later passes see, from a row for each.
  void set_iterates(const std::vector<Index>& groups, const Matrix<double>& iterates);

  /// See `find_fit_sums` and `find_tilts`.
  std::vector<FitSums> fit_sums(Workers& workers, const std::vector<Index>& groups, const Matrix<double>& steps);
  Matrix<double> tilts(Workers& workers, const std::vector<Index>& groups, const Matrix<double>& inverses);

  /// The first row of the result is the sum.
  HostMatrix<double> tile_sums(Workers& workers, Index group, Index spare, const TileSum& sum);

  /// ΦᵀW^½·z for seeded signs z. A row's sign goes by its place in the canonical order.
  Matrix<double> probe(Workers& workers, Index group, Index spare, int number);

  /// For the team's other ranks: makes the passes that the first one asks for, until it dismisses them.
  void serve(Workers& workers);
  void dismiss();

 private:
  enum class Request : std::uint8_t {
    dismiss,
    // Of one group.
    gram_slices,
    tile_sums,
    probe,
    // Of a list.
    grams,
    residuals,
    serial_sums,
    iterates,
    fit_sums,
    tilts
  };
  using Kernel = std::function<void(const Design&, const Segments&)>;

  struct Pass {
    Kernel kernel;
    bool counts_rows = false;
    std::function<Block(const LoadedBlock&)> pick{};  ///< some of one group's rows, in place of all
    bool adds = false;                                ///< to the results that are there
  };

  template <class... Arguments>
  void announce(Request request, const Arguments&... arguments);
  void announce_rows(Request request, const std::vector<Index>& groups, Index spare, const Matrix<double>& by_member);
  void answer(Workers& workers, Request request, Unpacker& arguments);
  void run(const std::vector<Index>& groups, Index spare, const Matrix<double>& results, const Pass& pass);

  /// Joins the rows of Sums that `find(design, block)` gives for its segments, in the order of blocks and ranks.
  template <class Sums, class Find>
  std::vector<Sums> append_all(const std::vector<Index>& groups, Index width, const Find& find);
  void order_rows(Index group);

  ExecutionSpace space_;
  Blocks& blocks_;
  const Basis& basis_;
  Design design_;
  Communicator team_;
  Listener listener_;
  std::shared_ptr<GramSums> gram_sums_;
  Index block_ = 0;  ///< that a pass is in
  Index ordered_group_ = -1;
  std::vector<Index> places_;  ///< of that group's rows on this rank, in the canonical order; -1 if unusable
};

}  // namespace tamarack::internal
