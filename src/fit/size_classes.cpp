#include "fit/size_classes.hpp"

#include <cmath>
#include <map>

#include "solve/dense/row_space.hpp"

namespace tamarack::internal {
namespace {

using ClassKey = std::vector<Index>;

/// The groups by their keys, which all have this length. Every rank gets every key.
template <class KeyOf>
std::map<ClassKey, std::vector<Index>> split(const std::vector<Index>& groups, Index length, const KeyOf& key_of,
                                             const Communicator& ranks) {
  std::map<ClassKey, std::vector<Index>> parts;
  for (const Index group : groups) parts[key_of(group)].push_back(group);
  std::vector<Index> keys;
  for (const auto& part : parts) keys.insert(keys.end(), part.first.begin(), part.first.end());
  keys = ranks.gather_all(keys);
  for (auto first = keys.begin(); first != keys.end(); first += length) parts.try_emplace({first, first + length});
  return parts;
}

/// The least of `most`, its half, its quarter and so on that has room for `count` levels.
Index room_for(Index count, Index most) {
  constexpr Index fewest = 4;
  while (most > fewest && divide_up(most, 2) >= count) most = divide_up(most, 2);
  return most;
}

std::vector<SizeClass> split_by_levels(const SizeClass& all, const OwnLevels& own_levels, const Communicator& ranks) {
  std::vector<LevelsAndPeriod> found = all.basis.levels_and_periods();
  const auto key_of = [&](Index group) {
    ClassKey key(found.size());
    for (std::size_t input = 0; input < found.size(); ++input) {
      if (found[input].own_levels > 0)
        key[input] = room_for(std::ssize(own_levels[input][group]), found[input].own_levels);
    }
    return key;
  };
  std::vector<SizeClass> classes;
  for (auto& part : split(all.groups, std::ssize(found), key_of, ranks)) {
    for (std::size_t input = 0; input < found.size(); ++input)
      found[input].own_levels = static_cast<int>(part.first[input]);
    classes.push_back({{all.basis.formula(), found}, std::move(part.second), 0});
  }
  return classes;
}

/// Adds the classes that one makes, where rows differ by a factor of at most √2 among those solved in the dual.
void split_by_rows(const SizeClass& whole, const TrainingSet& training, const FitOptions& options,
                   std::vector<SizeClass>& classes) {
  const Communicator& ranks = training.blocks->shard().ranks();
  const std::vector<Index> terms = ridge_terms(whole.basis, options);
  if (terms.empty()) return classes.push_back(whole);
  const auto rows_of = [&](Index group) { return training.statistics.totals(group).rows; };
  const auto key_of = [&](Index group) {
    constexpr Index few_rows = 16;
    if (options.pool || dual_size(whole.basis, terms, rows_of(group)).rows == 0) return ClassKey{0};
    return ClassKey{static_cast<Index>(2 * std::log2(std::max(few_rows, rows_of(group))))};
  };
  for (auto& part : split(whole.groups, 1, key_of, ranks)) {
    Index most = 0;
    for (const Index group : part.second) most = std::max(most, rows_of(group));
    most = static_cast<Index>(ranks.greatest(static_cast<double>(most)));
    classes.push_back({whole.basis, std::move(part.second), 0, dual_size(whole.basis, terms, most)});
  }
}

}  // namespace

SizeClass class_of_all(const TrainingSet& training, const Basis& basis) {
  return {basis, list_of({0, std::ssize(training.statistics.dropped)}), training.rows_per_group};
}

std::vector<SizeClass> size_classes(const TrainingSet& training, const Basis& basis, const FitOptions& options) {
  std::vector<SizeClass> by_levels;
  SizeClass& all = by_levels.emplace_back(class_of_all(training, basis));
  if (training.blocks == nullptr || (!basis.has_own_levels() && ridge_terms(basis, options).empty())) return by_levels;
  const Shard& shard = training.blocks->shard();
  const HostArray<GroupTotals>& totals = training.statistics.totals;
  std::erase_if(all.groups, [&](Index group) { return totals(group).rows == 0; });
  // A pool's descent needs all its groups in one solver.
  if (basis.has_own_levels() && !options.pool) by_levels = split_by_levels(all, training.own_levels, shard.ranks());
  std::vector<SizeClass> classes;
  for (const SizeClass& whole : by_levels) split_by_rows(whole, training, options, classes);
  if (classes.size() == 1) {
    classes[0].rows_per_group = training.rows_per_group;
    return classes;
  }
  const double all_rows = training.rows_per_group * static_cast<double>(shard.keys().size());
  double share = 0;
  for (SizeClass& own : classes) {
    Index rows = 0;
    for (const Index group : own.groups) rows += totals(group).rows;
    const std::vector<Index> sums = shard.ranks().sum(
        shard.team().is_root() ? std::vector<Index>{rows, std::ssize(own.groups)} : std::vector<Index>(2));
    own.rows_per_group = static_cast<double>(sums[0]) / static_cast<double>(sums[1]);
    own.share = static_cast<double>(sums[0]) / all_rows;
    own.share_before = std::exchange(share, share + own.share);
  }
  return classes;
}

}  // namespace tamarack::internal
