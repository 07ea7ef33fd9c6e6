#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <type_traits>
#include <variant>
#include <vector>

#include <Kokkos_Core.hpp>

namespace tamarack {

using ExecutionSpace = Kokkos::DefaultExecutionSpace;

namespace internal {
struct Access;
}

/// Named columns of one length, in the caller's memory. Each use reads the values that they have then.
/// Numbers are `double`, `float`, `std::int32_t` or `std::int64_t`, and NaN is missing.
class Table {
 public:
  /// A View of rank 1, in any memory space. It is copied at each use only if it is strided, or if it is on the host
  /// and the kernels are not.
  template <class View, class = typename View::memory_space>
  Table& add(const std::string& name, const View& view) {
    static_assert(View::rank == 1, "a column is a View of rank 1; take a subview of any other");
    using T = typename View::non_const_value_type;
    using Memory = typename View::memory_space;
    require_number<T>();
    return add_column(name, static_cast<std::int64_t>(view.extent(0)), [view](const ExecutionSpace& space) -> Values {
      constexpr bool on_device = !std::is_same_v<Memory, Kokkos::HostSpace>;
      space.fence();
      if (view.stride(0) == 1) return {static_cast<const T*>(view.data()), nullptr, on_device};
      const Kokkos::View<T*, Memory> packed(Kokkos::view_alloc(Kokkos::WithoutInitializing, "tamarack::column"),
                                            view.extent(0));
      Kokkos::deep_copy(space, packed, view);
      space.fence();
      return {static_cast<const T*>(packed.data()), std::make_shared<decltype(packed)>(packed), on_device};
    });
  }

  /// An array on the host. It must outlive the table, unless `owner` keeps it.
  template <class T>
  Table& add(const std::string& name, const T* values, std::int64_t rows, std::shared_ptr<const void> owner = nullptr) {
    require_number<T>();
    require_values(name, values, rows);
    return add_column(name, rows,
                      [own = Values{values, std::move(owner)}](const ExecutionSpace& /*space*/) { return own; });
  }

  /// Text, which is copied. An empty one is a level in a category of text, and missing elsewhere.
  Table& add(const std::string& name, const std::vector<std::string>& texts);

  /// Text as codes into a dictionary, which are copied. A negative code is missing.
  Table& add(const std::string& name, const std::int32_t* codes, std::int64_t rows,
             const std::vector<std::string>& dictionary);

  /// Makes a column's numbers dates, in the CF conventions' terms. An Arrow timestamp in microseconds has the units
  /// "microseconds since 1970-01-01".
  Table& set_time_units(const std::string& name, const std::string& units,
                        const std::string& calendar = "proleptic_gregorian");

  /// An Arrow validity bitmap on the host: row i is missing unless bit i % 8 of byte i / 8 is set. It must outlive the
  /// table. A column that has missing rows is copied at each use.
  Table& set_validity(const std::string& name, const std::uint8_t* bits);

  [[nodiscard]] std::int64_t rows() const { return rows_; }

 private:
  friend struct internal::Access;

  struct Values {
    std::variant<const double*, const float*, const std::int32_t*, const std::int64_t*> numbers;
    std::shared_ptr<const void> owner;
    bool on_device = false;
    bool is_text = false;  ///< and then `owner` is the column
  };
  using Reader = std::function<Values(const ExecutionSpace&)>;

  template <class T>
  static constexpr void require_number() {
    static_assert(std::is_same_v<T, double> || std::is_same_v<T, float> || std::is_same_v<T, std::int32_t> ||
                      std::is_same_v<T, std::int64_t>,
                  "a column holds double, float, std::int32_t or std::int64_t");
  }

  static void require_values(const std::string& name, const void* values, std::int64_t rows);
  Table& add_column(const std::string& name, std::int64_t rows, Reader reader);
  /// A row with a null text is missing.
  Table& add_texts(const std::string& name, std::int64_t rows,
                   const std::function<const std::string*(std::int64_t)>& text_in);

  struct Entry {
    std::string name;
    Reader read;
    const std::uint8_t* validity = nullptr;
    std::string time_units{};
    std::string calendar{};
  };

  Entry& entry(const std::string& name);

  std::vector<Entry> columns_;
  std::int64_t rows_ = 0;
};

}  // namespace tamarack
