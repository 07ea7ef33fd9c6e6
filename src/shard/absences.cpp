#include "shard/absences.hpp"

#include "core/text.hpp"
#include "data/labels.hpp"

namespace tamarack::internal {
namespace {

bool is_word(const std::string& text) {
  return !text.empty() && !parse_boolean(text) && read_numerals({{}, {text}}, Numerals::plain).is_text();
}

/// Whether this rank has a text in the column that is no number.
bool holds_words(const Source& source, const std::string& name) {
  std::vector<Span> parts = source.chunks;
  // The first rows nearly always tell.
  constexpr Index few = 4096;
  if (source.reads_any_rows && !parts.empty() && parts[0].size() > few)
    parts.insert(parts.begin(), {parts[0].begin, parts[0].begin + few});
  for (const Span& rows : parts) {
    const Column column = source.read(rows, {name})[name];
    if (!column.is_text()) return false;
    if (std::ranges::any_of(column.texts(), is_word)) return true;
  }
  return false;
}

}  // namespace

void mark_listed(Source& source, const MissingValues& listed) {
  std::vector<std::string> axes(source.cell_axes.size());
  std::ranges::transform(source.cell_axes, axes.begin(), &CellAxis::name);
  if (!axes.empty()) axes.push_back(source.time_encoding.time);
  source.change_columns([listed, axes](const std::string& name, const Column& column) {
    return std::ranges::count(axes, name) > 0 ? column : listed.applied_to(column);
  });
}

std::vector<std::string> mark_blanks(Source& source, const std::vector<ColumnRequest>& requests,
                                     const std::vector<std::string>& others, const Communicator& ranks) {
  using Blanks = ColumnRequest::Blanks;
  std::vector<std::string> kept;
  std::vector<std::string> open;
  for (const ColumnRequest& request : requests) {
    if (request.blanks == Blanks::absent || !source.has(request.name) || std::ranges::count(others, request.name) > 0)
      continue;
    std::vector<std::string>& names = request.blanks == Blanks::level ? kept : open;
    if (std::ranges::count(names, request.name) == 0) names.push_back(request.name);
  }
  if (!open.empty()) {
    std::vector<Index> words(open.size());
    ranks.collective_try([&] {
      for (std::size_t i = 0; i < open.size(); ++i) words[i] = holds_words(source, open[i]) ? 1 : 0;
    });
    words = ranks.sum(words);
    for (std::size_t i = 0; i < open.size(); ++i) {
      if (words[i] > 0) kept.push_back(open[i]);
    }
  }
  source.change_columns([kept](const std::string& name, const Column& column) {
    return std::ranges::count(kept, name) > 0 ? column : without_blanks(column);
  });
  return kept;
}

}  // namespace tamarack::internal
