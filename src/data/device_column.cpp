#include "data/device_column.hpp"

#include <bit>

#include "core/vector_math.hpp"
#include "core/vectors.hpp"

namespace tamarack::internal {
namespace {

/// Counts the changes in a piece of the rows or, given the place of its first, lists them.
template <class T>
struct ChangeFinder {
  static constexpr Index piece = 512;
  const T* values;
  Index rows;
  Index* places;
  Index* changes;  ///< null while counting

  KOKKOS_INLINE_FUNCTION void operator()(Index item) const {
    Index next = changes == nullptr ? 0 : places[item];
    for (auto row = greater<Index>(1, item * piece); row < lesser(rows, (item + 1) * piece); ++row) {
      if (values[row] == values[row - 1]) continue;
      if (changes != nullptr) changes[next] = row;
      ++next;
    }
    places[item] = next;
  }
};

template <class T>
struct RowGatherer {
  const T* values;
  const Index* rows;
  T* result;

  KOKKOS_INLINE_FUNCTION void operator()(Index i) const { result[i] = values[rows[i]]; }
};

constexpr std::uint64_t vacant = ~std::uint64_t{0};

/// Puts a row's value in a hash table of 2^bits slots. It gives 1 if there is no room nearby.
struct ValueCollector {
  ColumnView column;
  const std::uint8_t* flags;
  std::uint64_t* slots;
  unsigned bits;

  KOKKOS_INLINE_FUNCTION double operator()(Index row) const {
    constexpr std::uint64_t most_probes = 64;
    if (flags[row] == 0) return 0;
    const std::uint64_t value = bits_of(column.value(row) + 0.0);
    const std::uint64_t home = (value ^ value >> 32U) * 0x9e3779b97f4a7c15U >> (64 - bits);
    for (std::uint64_t probe = 0; probe < most_probes; ++probe) {
      std::uint64_t* slot = slots + ((home + probe) & ((std::uint64_t{1} << bits) - 1));
      if (*slot == value) return 0;
      const std::uint64_t found = Kokkos::atomic_compare_exchange(slot, +vacant, value);
      if (found == vacant || found == value) return 0;
    }
    return 1;
  }
};

}  // namespace

std::vector<Index> find_changes(const Column& column) {
  const ExecutionSpace& space = column.space();
  Workers workers(space);
  std::vector<Index> found;
  column.device_view().visit([&]<class T>(const T* values) {
    const Index pieces = divide_up(column.size(), ChangeFinder<T>::piece);
    const auto places = allocate<Array<Index>>("change_places", pieces);
    for_entries(workers, "count_changes", pieces, ChangeFinder<T>{values, column.size(), places.data(), nullptr});
    std::vector<Index> counts = download(space, places.data(), pieces);
    Index total = 0;
    for (Index& count : counts) total += std::exchange(count, total);
    if (total == 0) return;
    copy_to_device(space, counts.data(), pieces, places.data());
    const auto changes = allocate<Array<Index>>("changes", total);
    for_entries(workers, "list_changes", pieces, ChangeFinder<T>{values, column.size(), places.data(), changes.data()});
    found = download(space, changes.data(), total);
  });
  return found;
}

Column fetch_rows(const Column& column, std::span<const Index> rows) {
  const ExecutionSpace& space = column.space();
  Workers workers(space);
  const Array<Index> listed = upload(space, "fetched_rows", rows.data(), std::ssize(rows));
  Column fetched;
  column.device_view().visit([&]<class T>(const T* values) {
    const auto result = allocate<Array<T>>("fetched_values", rows.size());
    for_entries(workers, "fetch_rows", std::ssize(rows), RowGatherer<T>{values, listed.data(), result.data()});
    fetched = Column(download(space, result.data(), std::ssize(rows)), column.device_view().fill);
  });
  return fetched;
}

double largest_magnitude(const Column& column) {
  Workers workers(column.space());
  const ColumnView view = column.device_view();
  return max_entry(
      workers, "largest_magnitude", column.size(), KOKKOS_LAMBDA(Index row) { return math::fabs(view.value(row)); });
}

std::vector<double> find_distinct(const ExecutionSpace& space, const ColumnView& column,
                                  const Array<std::uint8_t>& flags) {
  Workers workers(space);
  for (unsigned bits = 10;; bits += 3) {
    const auto slots = allocate<Array<std::uint64_t>>("distinct_values", Index{1} << bits);
    fill(space, slots, vacant);
    if (max_entry(workers, "find_distinct", static_cast<Index>(flags.size()),
                  ValueCollector{column, flags.data(), slots.data(), bits}) > 0)
      continue;
    std::vector<double> values;
    for (const std::uint64_t slot : download(space, slots.data(), Index{1} << bits)) {
      if (slot != vacant) values.push_back(std::bit_cast<double>(slot));
    }
    return values;
  }
}

}  // namespace tamarack::internal
