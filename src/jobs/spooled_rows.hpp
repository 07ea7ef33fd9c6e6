#pragma once

#include "shard/dataset.hpp"
#include "shard/spool.hpp"

namespace tamarack::internal {

/// Makes a Source of rows that can be read only once, from start to end.
class SpooledRows {
 public:
  /// Its chunks follow those that are in the spool.
  explicit SpooledRows(std::shared_ptr<Spool> spool) : spool_(std::move(spool)) {}

  void add(const Table& chunk) {
    spooled_before_ = spool_->add(chunk) - std::ssize(chunks_);
    chunks_.push_back({rows_, rows_ + chunk.rows()});
    rows_ += chunk.rows();
  }

  /// Every rank takes part, and its rows follow those of the rank before.
  [[nodiscard]] Source source(std::vector<std::string> columns, const RowBudget& budget,
                              const Communicator& ranks) const {
    const Index first = ranks.sum_before({rows_})[0];
    std::vector<Span> chunks = chunks_;
    for (Span& chunk : chunks) chunk = {first + chunk.begin, first + chunk.end};
    const auto read = [spool = spool_, before = spooled_before_, chunks](Span wanted,
                                                                         const std::vector<std::string>& /*names*/) {
      const Index chunk = std::ranges::lower_bound(chunks, wanted.begin, {}, &Span::begin) - chunks.begin();
      Table table = spool->read(before + chunk);
      table.set_origin({wanted.begin});
      return table;
    };
    return {ranks.sum(rows_), std::move(columns), chunks, read, false, budget};
  }

 private:
  std::shared_ptr<Spool> spool_;
  std::vector<Span> chunks_;
  Index rows_ = 0;
  Index spooled_before_ = 0;
};

}  // namespace tamarack::internal
