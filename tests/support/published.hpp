#pragma once

#include <tamarack/tamarack.hpp>

#include "data/table.hpp"

namespace tamarack::internal::test {

/// The same columns, as users pass them.
inline tamarack::Table published(const Table& table) {
  tamarack::Table rows;
  for (const auto& entry : table.columns()) {
    const std::string& name = entry.first;
    const auto column = std::make_shared<const Column>(entry.second);
    column->view().visit([&]<class T>(const T* values) {
      if constexpr (std::is_same_v<T, std::int32_t>) {
        column->is_text() ? rows.add(name, values, column->size(), column->texts())
                          : rows.add(name, values, column->size(), column);
      } else if constexpr (!std::is_unsigned_v<T>) {
        rows.add(name, values, column->size(), column);
      }
    });
  }
  return rows;
}

}  // namespace tamarack::internal::test
