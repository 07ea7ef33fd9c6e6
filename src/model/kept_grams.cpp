#include "model/kept_grams.hpp"

#include "design/gram.hpp"

namespace tamarack::internal {
namespace {

struct KeepTask : WithoutScratch {
  Array<Index> groups;
  Matrix<double> batch;
  Matrix<double> kept;
  bool storing;

  KOKKOS_FUNCTION void operator()(const Worker& worker, Scratch /*scratch*/, Index member) const {
    double* own = row_of(batch, member);
    double* stored = row_of(kept, groups(member));
    worker.lanes(static_cast<int>(kept.extent(1)),
                 [to = storing ? stored : own, from = storing ? own : stored](int i) { to[i] = from[i]; });
  }
};

struct GrowTask : WithoutScratch {
  Array<Index> groups;
  Matrix<double> batch;
  Matrix<double> kept;
  Array<GroupTotals> before;
  Array<GroupTotals> after;
  int size;

  KOKKOS_FUNCTION void operator()(const Worker& worker, Scratch /*scratch*/, Index member) const {
    const Index group = groups(member);
    const Index side = gram_side(size);
    double* gram = row_of(kept, group);
    move_target(worker, gram, size, before(group).scale / after(group).scale,
                (before(group).centre - after(group).centre) / after(group).scale);
    worker.lanes(static_cast<int>(side * side), [=, more = row_of(batch, member)](int i) { gram[i] += more[i]; });
  }
};

}  // namespace

void KeptGrams::store(Workers& workers, const std::vector<Index>& groups, const Matrix<double>& batch) {
  workers.run("keep_grams", std::ssize(groups),
              KeepTask{{}, upload(workers.space(), "groups", groups), batch, grams, true});
  for (const Index group : groups) has[group] = true;
}

void KeptGrams::fetch(Workers& workers, const std::vector<Index>& groups, const Matrix<double>& batch) const {
  workers.run("fetch_grams", std::ssize(groups),
              KeepTask{{}, upload(workers.space(), "groups", groups), batch, grams, false});
}

void KeptGrams::grow(Workers& workers, const std::vector<Index>& groups, const Matrix<double>& batch, int coefficients,
                     const Array<GroupTotals>& before, const Array<GroupTotals>& after) const {
  workers.run("grow_grams", std::ssize(groups),
              GrowTask{{}, upload(workers.space(), "groups", groups), batch, grams, before, after, coefficients});
}

}  // namespace tamarack::internal
