// The ways to solve some of a rank's groups.
#pragma once

#include <functional>
#include <memory>

#include "core/milestones.hpp"
#include "design/passes.hpp"
#include "model/kept_grams.hpp"
#include "model/model.hpp"
#include "solve/plan.hpp"
#include "tune/knobs.hpp"
#include "tune/score.hpp"

namespace tamarack::internal {

using HostFits = GroupFits<Kokkos::HostSpace>;

/// A rank's groups, ready to be solved.
struct Training {
  const ExecutionSpace& space;
  const Basis& basis;
  const Design& design;  ///< with no source
  Passes* passes;        ///< null if there are no rows, but only kept Gram matrices
  const FitOptions& options;
  const Plan& plan;
  const std::vector<Knob>& knobs;
  KeptGrams& kept;  ///< used if the plan says so
  Milestones& milestones;
};

/// What is known before any solve.
HostFits start_fits(const Basis& basis, const FitOptions& options, const Survey& survey);

std::vector<Index> groups_to_solve(const HostFits& fits);

/// Works on listed groups, whose `ap` it reads from the fits that it was made with.
class Route {
 public:
  Route() = default;
  Route(const Route&) = delete;
  Route(Route&&) = delete;
  Route& operator=(const Route&) = delete;
  Route& operator=(Route&&) = delete;
  virtual ~Route() = default;

  using BracketVisitor = std::function<void(Index group, const Bracket* by_knob)>;
  using Done = std::function<void(const std::vector<Index>& groups)>;
  using ScoreVisitor = std::function<void(Index group, const Score& score)>;

  virtual void visit_brackets(const std::vector<Index>& groups, const BracketVisitor& visit) = 0;
  virtual void visit_scores(const std::vector<Index>& groups, const ScoreVisitor& visit) = 0;

  /// Fills in the rest of the groups' fits, their status included. With `tune`, each first gets its own best `ap`.
  virtual void solve(const std::vector<Index>& groups, bool tune, const Done& done) = 0;
};

/// Through Gram matrices, a batch at a time.
std::unique_ptr<Route> dense_route(const Training& training, HostFits& fits);

/// By passes over the rows, a group at a time.
std::unique_ptr<Route> iterative_route(const Training& training, HostFits& fits);

}  // namespace tamarack::internal
