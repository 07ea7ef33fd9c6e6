#include "io/csv/contents.hpp"

namespace tamarack::internal {

std::optional<ColumnRequest::Use> CsvContents::Found::better_use() const {
  using Use = ColumnRequest::Use;
  if (text_cells > 0) return std::max(Use::labels, elsewhere.value_or(use));
  if (!elsewhere && use == Use::as_found && styles.are_mixed()) return Use::spellings;
  return elsewhere;
}

void CsvContents::add(const CsvContents& other) {
  std::unordered_map<std::string, const Found*> others;
  for (const Found& found : other.columns) others[found.name] = &found;
  for (Found& own : columns) {
    const Found* same = others[own.name];
    if (same == nullptr) continue;
    own.text_cells += same->text_cells;
    own.styles.add(same->styles);
    if (same->use != own.use) own.elsewhere = std::max(own.elsewhere.value_or(own.use), same->use);
  }
  notes.insert(notes.end(), other.notes.begin(), other.notes.end());
}

std::vector<std::string> CsvContents::names() const {
  std::vector<std::string> all(columns.size());
  std::ranges::transform(columns, all.begin(), [](const Found& found) { return found.name; });
  return all;
}

}  // namespace tamarack::internal
