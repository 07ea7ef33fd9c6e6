#include "shard/row_results.hpp"

#include "shard/shuffle.hpp"

namespace tamarack::internal {

RowResults::RowResults(const Shard& shard, const std::vector<std::string>& names,
                       const std::function<Table(Index)>& compute)
    : runs_(shard.rows_in_place() != nullptr ? *shard.rows_in_place() : shard.source().chunks),
      spool_(runs_.size() == 1 ? infinity : shard.source().budget.spool_bytes()) {
  if (shard.rows_in_place() != nullptr) {
    shard.ranks().collective_try([&] {
      for (Index block = 0; block < shard.blocks(); ++block) spool_.add(compute(block));
    });
    return;
  }
  Shuffle shuffle(runs_, shard.source().budget.spool_bytes(), shard.ranks());
  shuffle.send(shard.blocks(), [&](Index block) {
    Shuffle::Load load{compute(block), {}};
    load.places.resize(load.table.rows());
    for (Index row = 0; row < load.table.rows(); ++row) load.places[row] = load.table.origin().of(row);
    return load;
  });
  shard.ranks().collective_try([&] {
    for (Index run = 0; run < std::ssize(runs_); ++run) {
      Table table = shuffle.take(run);
      for (const std::string& name : names) {
        if (!table.has(name)) table.add(name, Column(std::vector<double>(table.rows(), missing)));
      }
      spool_.add(table);
    }
  });
}

}  // namespace tamarack::internal
