#include "passes/shared_inputs.hpp"

#include <cstring>
#include <unordered_set>

#include "core/bytes.hpp"
#include "passes/gram.hpp"

namespace tamarack::internal {

void SharedInputs::finish(const std::vector<Index>& groups, const std::vector<Index>& members, int coefficients,
                          const Matrix<double>& grams) {
  const auto is_deferred = [&](Index member) {
    return member < std::ssize(deferred_) && deferred_[member].group == groups[member];
  };
  if (std::ranges::none_of(members, is_deferred)) return;
  const Index side = gram_side(coefficients);
  const Index y = coefficients;
  for_host_items("finish_grams", std::ssize(members), [&](Index item) {
    if (!is_deferred(members[item])) return;
    const double* shared = std::exchange(deferred_[members[item]], {}).rest;
    double* gram = row_of(grams, members[item]);
    std::copy_n(shared, y * side, gram);
    for (Index i = 0; i < y; ++i) gram[i * side + y] = gram[y * side + i];
    std::fill(gram + y * side + y + 1, gram + side * side, 0.0);
  });
}

#ifndef TAMARACK_TEAM_WORKERS

namespace {

/// The inputs that a group may have for itself: numbers that only offsets and narrow dense terms read.
InputSet inputs_to_own(const Design& design) {
  constexpr Index widest = 4;
  InputSet inputs = ~InputSet{0};
  for (const TermLayout& term : terms_of(design.layout)) {
    if (!term.shape.is_dense() || term.shape.columns > widest) inputs &= ~inputs_of(design.layout, term);
  }
  for (int input = 0; input < design.layout.inputs; ++input) {
    if (design.source.inputs(input).has_levels) inputs &= ~only_input(input);
  }
  return inputs;
}

/// Equal for groups that may share, and seldom for others. It only chooses which groups are compared.
std::uint64_t fingerprint(const Design& design, InputSet ownable, const Segment& rows) {
  std::uint64_t bits = mix_bits(rows.positions.size(), design.totals(rows.group).rows);
  const auto mix = [&](double value) { bits = mix_bits(bits, bits_of(value)); };
  const Index middle = design.source.row(rows.positions.part(1, 2).begin);
  for (int input = 0; input < design.layout.inputs; ++input) {
    if (holds_input(ownable, input)) continue;
    mix(design.ranges(rows.group, 2 * input));
    mix(design.ranges(rows.group, 2 * input + 1));
    mix(design.source.inputs(input).values.value(middle));
  }
  if (design.source.weights.data != nullptr) mix(design.source.weights.value(middle));
  return bits;
}

template <class T>
bool same_bits(const T* a, const T* b, Index count) {
  return count == 0 || std::memcmp(a, b, count * sizeof(T)) == 0;  // NOLINT(bugprone-suspicious-memory-comparison)
}

bool same_values(const RowSource& source, const ColumnView& column, Span a, Span b) {
  bool same = true;
  column.visit([&](const auto* values) {
    if (source.order.size() == 0) {
      same = same_bits(values + a.begin, values + b.begin, a.size());
      return;
    }
    for (Index i = 0; same && i < a.size(); ++i)
      same = same_bits(values + source.order(a.begin + i), values + source.order(b.begin + i), 1);
  });
  return same;
}

/// The inputs that differ in any row or in their range, if all of those are `ownable`.
std::optional<InputSet> differing_inputs(const Design& design, InputSet ownable, const Segment& a, const Segment& b) {
  if (a.positions.size() != b.positions.size() || design.totals(a.group).rows != design.totals(b.group).rows ||
      !same_bits(row_of(design.state, a.group), row_of(design.state, b.group), Index(design.state.extent(1))))
    return std::nullopt;
  InputSet differing = 0;
  for (int input = 0; input < design.layout.inputs; ++input) {
    if (same_bits(&design.ranges(a.group, 2 * input), &design.ranges(b.group, 2 * input), 2) &&
        same_values(design.source, design.source.inputs(input).values, a.positions, b.positions))
      continue;
    if (!holds_input(ownable, input)) return std::nullopt;
    differing |= only_input(input);
  }
  return differing;
}

}  // namespace

std::vector<SharedInputs::Match> SharedInputs::find_matches(const Design& design, const std::vector<Segment>& members) {
  const InputSet ownable = inputs_to_own(design);
  std::vector<std::uint64_t> fingerprints(members.size());
  for_host_items("fingerprints", std::ssize(members), [&](Index member) {
    if (members[member].positions.size() > 0) fingerprints[member] = fingerprint(design, ownable, members[member]);
  });
  std::vector<Match> matches;
  for (const Segment& rows : members) {
    if (rows.positions.size() == 0) continue;
    Reference& reference = references_.try_emplace(fingerprints[rows.member], Reference{rows}).first->second;
    if (reference.rows.group != rows.group || reference.is_summed()) matches.push_back({&reference, 0, rows});
  }
  if (matches.empty()) return matches;
  for_host_items("compare_inputs", std::ssize(matches), [&](Index item) {
    Match& match = matches[item];
    const auto differing = differing_inputs(design, ownable, match.reference->rows, match.rows);
    match.own_inputs = differing.value_or(0);
    if (!differing) match.reference = nullptr;
  });
  std::erase_if(matches, [](const Match& match) { return match.reference == nullptr; });
  return matches;
}

/// Where memory is short, the Gram matrices that these matches do not need make room, and then later matches go.
void SharedInputs::keep_affordable(const Workers& workers, Index entries, std::vector<Match>& matches) {
  constexpr Index ample_entries = 1 << 22;
  const Index most = std::min(workers.round_size(8 * entries * Index{sizeof(double)}) - 1, 2 + ample_entries / entries);
  std::unordered_set<const Reference*> needed;
  std::erase_if(matches, [&](const Match& match) {
    if (std::ssize(needed) < most) needed.insert(match.reference);
    return !needed.contains(match.reference);
  });
  const auto is_new = [](const Reference* reference) { return !reference->is_summed(); };
  if (std::ssize(summed_) + std::ranges::count_if(needed, is_new) <= most) return;
  for (Reference* reference : summed_) {
    if (!needed.contains(reference)) *reference = {reference->rows};
  }
  std::erase_if(summed_, is_new);
}

void SharedInputs::sum_references(Workers& workers, const std::vector<Match>& matches, Index entries, Index spare,
                                  const SumAlone& sum_alone) {
  std::vector<Segment> rows;
  const Index first = std::ssize(summed_);
  for (const Match& match : matches) {
    if (match.reference->is_summed() || (!summed_.empty() && summed_.back() == match.reference)) continue;
    summed_.push_back(match.reference);
    rows.push_back(
        {match.reference->rows.group, std::ssize(rows), std::ssize(rows), match.reference->rows.positions, false});
  }
  if (rows.empty()) return;
  const Segments segments(workers.space(), rows, spare);
  const auto grams = allocate<Matrix<double>>("shared_grams", rows.size() + segments.extras().size(), entries);
  sum_alone(segments, grams);
  for (const Segment& own : rows) {
    Reference& reference = *summed_[first + own.member];
    reference.gram = upload(workers.space(), "shared_gram", row_of(grams, own.member), entries);
  }
}

std::vector<bool> SharedInputs::add(Workers& workers, const Design& design, Index block, const Segments& segments,
                                    const Matrix<double>& grams, const SumAlone& sum_alone) {
  constexpr std::size_t most_references = 1U << 14U;
  const std::vector<Segment>& members = segments.uncut();
  std::vector<bool> is_done(members.size());
  // Working weights are each group's own.
  if (design.totals.size() < 2 || design.layout.family.reweights()) return is_done;
  if (std::exchange(block_, block) != block || references_.size() > most_references) {
    references_.clear();
    summed_.clear();
  }
  for (const Segment& rows : members) {
    if (!designs_.empty() && rows.positions.size() > 0) designs_[rows.group] = -1;
  }

  std::vector<Match> matches = find_matches(design, members);
  const auto terms_for = [&](const Match& match) -> const OwnTerms& {
    return own_terms_.try_emplace(match.own_inputs, workers.space(), design.layout, match.own_inputs).first->second;
  };
  std::erase_if(matches, [&](const Match& match) { return !terms_for(match).saves_work(); });
  if (matches.empty()) return is_done;
  // A new reference in this batch is summed once, and is then like any other group.
  std::unordered_set<const Reference*> joined;
  for (Index i = std::ssize(matches) - 1; i >= 0; --i) {
    Reference* reference = matches[i].reference;
    const auto own = std::ranges::lower_bound(members, reference->rows.group, {}, &Segment::group);
    if (!reference->is_summed() && own != members.end() && own->group == reference->rows.group &&
        joined.insert(reference).second)
      matches.push_back({reference, 0, *own});
  }
  const auto entries = static_cast<Index>(grams.extent(1));
  std::ranges::stable_sort(matches, {},
                           [](const Match& match) { return std::pair(match.reference->rows.group, match.own_inputs); });
  keep_affordable(workers, entries, matches);
  sum_references(workers, matches, entries, std::min(segments.spare(), Index{workers.count()}), sum_alone);

  std::vector<Sharer> sharers(matches.size());
  std::ranges::transform(matches, sharers.begin(), [&](const Match& match) {
    const OwnTerms& terms = terms_for(match);
    return Sharer{match.rows, &match.reference->rows, match.reference->gram.data(), &terms,
                  !deferred_.empty() && terms.count() == 1};
  });
  const std::vector<bool> agrees = complete_grams(workers, design, sharers, grams);
  designs_.resize(design.totals.size(), -1);
  for (std::size_t i = 0; i < sharers.size(); ++i) {
    is_done[sharers[i].rows.member] = agrees[i];
    if (agrees[i] && sharers[i].defers)
      deferred_[sharers[i].rows.member] = {sharers[i].rows.group, sharers[i].reference_gram};
    if (agrees[i] && sharers[i].terms->count() == 1) designs_[sharers[i].rows.group] = sharers[i].reference->group;
  }
  return is_done;
}

#endif

}  // namespace tamarack::internal
