// Arrow's C data interface, through which polars, pyarrow and others hand over columns and streams.
#pragma once

#include "api/python/core/columns.hpp"
#include "api/python/core/engine.hpp"

namespace tamarack::internal::python {

// These three have the layout that Arrow's specification fixes.
struct ArrowSchema {
  const char* format;
  const char* name;
  const char* metadata;
  std::int64_t flags;
  std::int64_t n_children;
  ArrowSchema** children;
  ArrowSchema* dictionary;
  void (*release)(ArrowSchema*);
  void* private_data;
};

struct ArrowArray {
  std::int64_t length;
  std::int64_t null_count;
  std::int64_t offset;
  std::int64_t n_buffers;
  std::int64_t n_children;
  const void** buffers;
  ArrowArray** children;
  ArrowArray* dictionary;
  void (*release)(ArrowArray*);
  void* private_data;
};

struct ArrowArrayStream {
  int (*get_schema)(ArrowArrayStream*, ArrowSchema*);
  int (*get_next)(ArrowArrayStream*, ArrowArray*);
  const char* (*get_last_error)(ArrowArrayStream*);
  void (*release)(ArrowArrayStream*);
  void* private_data;
};

/// Arrays of one type, which can be read once: the chunks of a column, or the batches of a table.
class ArrowStream {
 public:
  /// From an object with `__arrow_c_stream__` or `__arrow_c_array__`.
  explicit ArrowStream(nb::handle producer);

  [[nodiscard]] const ArrowSchema& schema() const { return *schema_; }

  /// A table's columns. Throws unless it is one.
  [[nodiscard]] std::vector<const ArrowSchema*> fields() const;

  /// Null at the end. The caller holds the GIL.
  std::shared_ptr<const ArrowArray> next();

 private:
  void check(int status) const;

  std::shared_ptr<ArrowSchema> schema_;
  std::shared_ptr<ArrowArrayStream> stream_;
  std::shared_ptr<ArrowArray> only_;
};

Clock clock_of(const ArrowSchema& field);

/// Some rows of an array, which may be null if there are none. With an `owner` they stay in place where they can.
Column import_arrow(const ArrowSchema& field, const ArrowArray* array, Span rows,
                    const std::shared_ptr<const void>& owner, const std::string& name);

}  // namespace tamarack::internal::python
