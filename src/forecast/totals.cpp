#include "forecast/totals.hpp"

#include <bit>
#include <set>

#include <tamarack/error.hpp>

#include "core/text.hpp"
#include "shard/series_map.hpp"

namespace tamarack::internal {
namespace {

/// The group with these codes, or -1.
Index group_with(const GroupKeys& keys, const std::vector<std::int32_t>& codes) {
  for (Span range{0, keys.size()}; range.size() > 0;) {
    const Index middle = range.begin + range.size() / 2;
    std::size_t key = 0;
    while (key < codes.size() && keys.codes[key][middle] == codes[key]) ++key;
    if (key == codes.size()) return middle;
    keys.codes[key][middle] < codes[key] ? range.begin = middle + 1 : range.end = middle;
  }
  return -1;
}

/// A forecast on the rank that has its time.
struct SentForecast : TimedForecast {
  Index rank;
  Index place;
};

/// One time's sums, as pairs of places: a total, and one of its parts.
class SumSystem {
 public:
  SumSystem(const Hierarchy& hierarchy, std::span<SentForecast> forecasts)
      : forecasts_(forecasts), found_(forecasts.size()) {
    for (Index part = 0; part < std::ssize(forecasts); ++part) {
      if (part > 0 && forecasts[part - 1].group == forecasts[part].group) continue;
      for (const Index group : hierarchy.totals_of(forecasts[part].group)) {
        const auto total =
            std::ranges::lower_bound(forecasts, group, {}, [](const SentForecast& own) { return own.group; });
        if (total == forecasts.end() || total->group != group) continue;
        pairs_.emplace_back(total - forecasts.begin(), part);
        ++found_[total - forecasts.begin()];
      }
    }
    double largest = 0;
    for (Index i = 0; i < std::ssize(forecasts); ++i) {
      const bool is_repeat = i > 0 && forecasts[i - 1].group == forecasts[i].group;
      if (found_[i] < hierarchy.parts_of(forecasts[i].group)) {
        found_[i] = 0;
        unreconciled_ += is_repeat ? 0 : 1;
      }
      if (forecasts[i].variance < infinity) largest = std::max(largest, forecasts[i].variance);
    }
    std::erase_if(pairs_, [&](const auto& pair) { return found_[pair.first] == 0; });
    // A group with no variance of its own gives way as the most doubtful does.
    for (const SentForecast& own : forecasts)
      variances_.push_back(own.variance < infinity && largest > 0 ? std::max(own.variance / largest, 1e-12) : 1);
  }

  [[nodiscard]] Index unreconciled() const { return unreconciled_; }

  void solve() {
    const std::vector<double> moves = spread(multipliers());
    for (std::size_t i = 0; i < moves.size(); ++i)
      forecasts_[i].value = found_[i] > 0 ? 0 : forecasts_[i].value - moves[i];
    for (const auto& [total, part] : pairs_) forecasts_[total].value += forecasts_[part].value;
    for (std::size_t i = 1; i < moves.size(); ++i) {
      if (forecasts_[i - 1].group == forecasts_[i].group) forecasts_[i].value = forecasts_[i - 1].value;
    }
  }

 private:
  using Vector = std::vector<double>;

  /// How far each total is below the sum of its parts.
  [[nodiscard]] Vector gaps(const Vector& values) const {
    Vector sums(values.size());
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i] = found_[i] > 0 ? -values[i] : 0;
    for (const auto& [total, part] : pairs_) sums[total] += values[part];
    return sums;
  }

  /// The transpose of that, times the variances.
  [[nodiscard]] Vector spread(const Vector& by_total) const {
    Vector moves(by_total.size());
    for (const auto& [total, part] : pairs_) moves[part] += by_total[total];
    for (std::size_t i = 0; i < moves.size(); ++i) moves[i] = variances_[i] * (moves[i] - by_total[i]);
    return moves;
  }

  /// Lagrange's, by conjugate gradients, since a shop's products can make thousands of totals.
  [[nodiscard]] Vector multipliers() const {
    const std::size_t size = forecasts_.size();
    const auto dot = [](const Vector& a, const Vector& b) {
      return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
    };
    Vector diagonal = variances_;
    for (const auto& [total, part] : pairs_) diagonal[total] += variances_[part];
    Vector scaled(size);
    std::ranges::transform(forecasts_, scaled.begin(), [](const SentForecast& own) { return own.value; });
    Vector residual = gaps(scaled);
    Vector solution(size);
    Vector direction(size);
    double first = 0;
    double before = infinity;
    for (std::size_t step = 0; step < 100 + 10 * size; ++step) {
      std::ranges::transform(residual, diagonal, scaled.begin(), std::divides());
      const double now = dot(residual, scaled);
      if (step == 0) first = now;
      if (!(now > 1e-26 * first)) break;
      for (std::size_t i = 0; i < size; ++i) direction[i] = scaled[i] + now / before * direction[i];
      const Vector image = gaps(spread(direction));
      const double length = now / dot(direction, image);
      for (std::size_t i = 0; i < size; ++i) {
        solution[i] += length * direction[i];
        residual[i] -= length * image[i];
      }
      before = now;
    }
    return solution;
  }

  std::span<SentForecast> forecasts_;
  std::vector<Index> found_;  ///< the parts of each total that is to hold
  std::vector<std::pair<Index, Index>> pairs_;
  Vector variances_;
  Index unreconciled_ = 0;
};

/// Sends each forecast to the rank that `destination` names, and returns those that come here.
template <class Destination>
std::vector<SentForecast> send_forecasts(std::vector<SentForecast> own, const Communicator& ranks,
                                         const Destination& destination) {
  if (ranks.size() == 1) return own;
  std::vector<std::vector<SentForecast>> sorted(ranks.size());
  for (const SentForecast& forecast : std::exchange(own, {})) sorted[destination(forecast)].push_back(forecast);
  std::vector<Bytes> parcels;
  parcels.reserve(sorted.size());
  for (auto& some : sorted) parcels.push_back(pack(std::exchange(some, {})));
  ranks.exchange(std::move(parcels), [&](Bytes parcel) {
    std::ranges::copy(Unpacker(std::move(parcel)).get<std::vector<SentForecast>>(), std::back_inserter(own));
  });
  return own;
}

}  // namespace

Hierarchy::Hierarchy(const GroupKeys& keys, const std::string& time, const std::string& label)
    : starts_{0}, parts_(keys.size()) {
  const std::size_t count = keys.columns.size();
  std::vector<std::int32_t> label_codes(count, -1);
  for (std::size_t key = 0; key < count; ++key) {
    if (!calendar_key(keys.columns[key], time)) label_codes[key] = keys.labels[key].locate({{}, {label}})[0];
  }
  // Which keys each kind of total sums over.
  std::set<std::vector<bool>> kinds;
  std::vector<bool> kind(count);
  for (Index group = 0; group < keys.size(); ++group) {
    for (std::size_t key = 0; key < count; ++key) kind[key] = keys.codes[key][group] == label_codes[key];
    kinds.insert(kind);
  }
  std::vector<std::int32_t> codes(count);
  const auto for_totals = [&](Index group, const auto& visit) {
    for (const std::vector<bool>& summed : kinds) {
      bool is_wider = true;
      for (std::size_t key = 0; key < count; ++key) {
        codes[key] = summed[key] ? label_codes[key] : keys.codes[key][group];
        is_wider = is_wider && (summed[key] || codes[key] != label_codes[key]);
      }
      if (const Index total = is_wider ? group_with(keys, codes) : -1; total >= 0 && total != group) visit(total);
    }
  };
  std::vector<bool> is_total(keys.size());
  for (Index group = 0; group < keys.size(); ++group) for_totals(group, [&](Index total) { is_total[total] = true; });
  for (Index group = 0; group < keys.size(); ++group) {
    if (!is_total[group]) for_totals(group, [&](Index total) { ++parts_[totals_.emplace_back(total)]; });
    starts_.push_back(std::ssize(totals_));
  }
  if (totals_.empty())
    throw UsageError("--reconcile finds no total: no group has the key " + in_quotes(label) +
                     " beside others that it would be the sum of");
}

Index reconcile(const Hierarchy& hierarchy, const GroupKeys& keys, const Communicator& ranks,
                std::vector<TimedForecast>& forecasts) {
  std::vector<SentForecast> all(forecasts.size());
  for (Index place = 0; place < std::ssize(all); ++place) all[place] = {forecasts[place], ranks.rank(), place};
  all = send_forecasts(std::move(all), ranks, [&](const SentForecast& own) {
    return (mix_bits(0, std::bit_cast<std::uint64_t>(own.time + 0.0)) >> 32U) % ranks.size();
  });
  std::atomic<Index> unreconciled = 0;
  ranks.collective_try([&] {
    std::ranges::sort(all, {}, [](const SentForecast& own) { return std::pair(own.time, own.group); });
    std::vector<Index> starts;
    for (Index i = 0; i < std::ssize(all); ++i) {
      if (i == 0 || all[i - 1].time != all[i].time) {
        starts.push_back(i);
      } else if (all[i - 1].group == all[i].group && all[i - 1].value != all[i].value) {
        throw Error("--reconcile needs one row for each group and time, by the --time of the fit, and group " +
                    in_quotes(keys.name(all[i].group)) + " has two that differ");
      }
    }
    starts.push_back(std::ssize(all));
    for_host_items("reconcile", std::ssize(starts) - 1, [&](Index time) {
      SumSystem system(hierarchy, std::span(all).subspan(starts[time], starts[time + 1] - starts[time]));
      system.solve();
      unreconciled += system.unreconciled();
    });
  });
  for (const SentForecast& own :
       send_forecasts(std::move(all), ranks, [](const SentForecast& sent) { return sent.rank; }))
    forecasts[own.place].value = own.value;
  return unreconciled;
}

}  // namespace tamarack::internal
