#include "jobs/csv_sources.hpp"

#include <filesystem>
#include <unordered_set>

#include <tamarack/error.hpp>

#include "core/text.hpp"
#include "data/labels.hpp"
#include "io/csv/reader.hpp"
#include "jobs/spooled_rows.hpp"

namespace tamarack::internal {
namespace {

constexpr Index most_compared = 1 << 20;

Labels unite_some(Labels a, Labels b) {
  return a.size() > most_compared ? std::move(a) : unite(std::move(a), std::move(b));
}

/// Whether a column of numbers as they were written loses nothing as numbers: no two texts are one number, and it is
/// not all blanks, which may be a level. Each rank gives its own texts.
bool survives_as_numbers(const Labels& own, const Communicator& ranks) {
  const auto unpacked = [](Bytes bytes) {
    return Labels{{}, Unpacker(std::move(bytes)).get<std::vector<std::string>>()};
  };
  Labels texts = unpacked(ranks.merge_all(pack(own.texts), [&](Bytes earlier, Bytes later) {
    return pack(unite_some(unpacked(std::move(earlier)), unpacked(std::move(later))).texts);
  }));
  if (texts.size() > most_compared || (texts.size() == 1 && texts.has_blank())) return false;
  std::erase(texts.texts, "");
  // Numbers past 2^53 are no labels.
  return read_numerals(texts, Numerals::any).is_text() ||
         !read_numerals(texts, Numerals::any, Spellings::apart).is_text();
}

void read_numerals_as_numbers(std::vector<Source>& sources, const CsvContents& contents, const Communicator& ranks) {
  const auto numerals = std::make_shared<std::unordered_set<std::string>>();
  std::vector<std::string> doubtful;
  for (const CsvContents::Found& found : contents.columns) {
    if (found.use != ColumnRequest::Use::spellings) continue;
    if (found.styles.are_mixed() || !found.styles.has_numbers()) {
      doubtful.push_back(found.name);
    } else {
      numerals->insert(found.name);
    }
  }
  std::vector<Labels> texts(doubtful.size());
  ranks.collective_try([&] {
    for (const Source& source : sources) {
      for (std::size_t chunk = 0; chunk < source.chunks.size() && !doubtful.empty(); ++chunk) {
        const Table table = source.read(source.chunks[chunk], doubtful);
        for (std::size_t i = 0; i < doubtful.size(); ++i)
          texts[i] = unite_some(std::move(texts[i]), {{}, table[doubtful[i]].texts()});
      }
    }
  });
  for (std::size_t i = 0; i < doubtful.size(); ++i) {
    if (survives_as_numbers(texts[i], ranks)) numerals->insert(doubtful[i]);
  }
  if (numerals->empty()) return;
  for (Source& source : sources) {
    source.change_columns([numerals](const std::string& name, const Column& column) {
      return numerals->contains(name) ? column.as_numbers(name) : column;
    });
  }
}

/// Its rows join those in the spool.
Source spool_csv(const std::function<CsvContents(const CsvChunks&)>& read_file, const std::shared_ptr<Spool>& spool,
                 const RowBudget& budget, const Communicator& ranks, CsvContents& contents) {
  SpooledRows rows(spool);
  const auto take = [&](const Table& table) { rows.add(table); };
  contents = read_file({ranks.size() == 1 ? budget.block_rows() : budget.chunk_rows(), budget.chunk_rows(), take});
  return rows.source(contents.names(), budget, ranks);
}

/// Asks anew for the columns that began as numbers and did not go on alike. False if there are none.
bool correct_request(DataRequest& request, const CsvContents& contents, const std::vector<std::string>& paths) {
  const std::size_t before = request.columns.size();
  for (const CsvContents::Found& found : contents.columns) {
    const std::optional<ColumnRequest::Use> use = found.better_use();
    if (!use) continue;
    if (std::ranges::any_of(paths, is_stream)) {
      throw Error("column " + in_quotes(found.name) + " starts with numbers and goes on with " +
                  (use >= ColumnRequest::Use::labels ? "text" : "some that are written in another way") +
                  ", which takes a second reading; save the data to a file");
    }
    request.columns.push_back({found.name, *use});
  }
  return request.columns.size() > before;
}

void require_same_columns(const Source& first, const Source& other) {
  const std::vector<std::string> ours = sorted_distinct({{}, first.columns}).texts;
  const std::vector<std::string> theirs = sorted_distinct({{}, other.columns}).texts;
  std::vector<std::string> odd;
  std::ranges::set_symmetric_difference(ours, theirs, std::back_inserter(odd));
  if (!odd.empty())
    throw Error("only one of " + first.name + " and " + other.name + " has the column " + in_quotes(odd[0]));
}

}  // namespace

bool is_stream(const std::string& path) {
  std::error_code absent;
  return path == standard_stream || std::filesystem::is_other(path, absent);
}

std::vector<Source> open_csv(const std::vector<std::string>& paths, DataRequest request, const TextOptions& text,
                             bool all_columns, const Communicator& ranks, std::vector<std::string>& notes) {
  constexpr double unknown_columns = 200;
  RowBudget budget = request.budget(ranks);
  budget.row_bytes += all_columns ? unknown_columns : 0;
  for (const ColumnRequest& column : request.columns)
    budget.row_bytes += column.use >= ColumnRequest::Use::labels ? 60 : 8;
  while (true) {
    const auto spool = std::make_shared<Spool>(budget.spool_bytes());
    std::vector<Source> sources;
    CsvContents all;
    for (const std::string& path : paths) {
      const auto read_file = [&](const CsvChunks& chunks) {
        return read_csv(path, request.columns, all_columns, text, chunks, ranks, request.listed);
      };
      CsvContents own;
      sources.push_back(spool_csv(read_file, spool, budget, ranks, sources.empty() ? all : own));
      sources.back().name = path == standard_stream ? "standard input" : describe_path(path);
      all.add(own);
      if (all_columns) require_same_columns(sources[0], sources.back());
    }
    if (correct_request(request, all, paths)) continue;
    read_numerals_as_numbers(sources, all, ranks);
    notes = all.notes;
    return sources;
  }
}

}  // namespace tamarack::internal
