#include "api/python/core/given_column.hpp"

#include <nanobind/stl/string.h>
#include <tamarack/error.hpp>
#include <tamarack/text.hpp>

#include "api/python/core/values.hpp"
#include "data/reshape.hpp"

namespace tamarack::internal::python {
namespace {

/// The kind of device whose memory the kernels read, by DLPack's numbers.
#if defined(KOKKOS_ENABLE_CUDA)
constexpr int own_device = nb::device::cuda::value;
#elif defined(KOKKOS_ENABLE_HIP)
constexpr int own_device = nb::device::rocm::value;
#else
constexpr int own_device = nb::device::cpu::value;
#endif

}  // namespace

GivenColumn::GivenColumn(nb::handle column, std::string name)
    : name_(std::move(name)),
      clock_{nb::cast<double>(column.attr("per_second")),
             nb::cast<bool>(column.attr("is_date")),
             from_python(column.attr("zone")),
             {from_python(column.attr("units")), from_python(column.attr("calendar"))}},
      has_gaps_(nb::cast<bool>(column.attr("has_gaps"))) {
  if (const nb::object codes = column.attr("codes"); !codes.is_none()) codes_ = nb::cast<Buffer>(codes, false);
  const nb::object values = column.attr("values");
  if (nb::isinstance<nb::list>(values)) {
    TextColumnBuilder texts;
    for (const nb::handle text : values) text.is_none() ? texts.add_missing() : texts.add(from_python(text));
    texts_ = std::move(texts).finish();
  } else if (nb::hasattr(values, "__arrow_c_stream__") || nb::hasattr(values, "__arrow_c_array__")) {
    ArrowStream& stream = arrow_.emplace(values);
    while (std::shared_ptr<const ArrowArray> chunk = stream.next()) chunks_.push_back(std::move(chunk));
    clock_ = clock_of(stream.schema());
  } else if (!nb::try_cast(values, numbers_, false)) {
    throw Error("column " + in_quotes(name_) + " must be a contiguous array with one dimension");
  }
}

Column GivenColumn::in_place(const Buffer& buffer, bool has_gaps) const {
  const bool is_on_host = buffer.device_type() == nb::device::cpu::value;
  if (!is_on_host && buffer.device_type() != own_device)
    throw Error("column " + in_quotes(name_) +
                " is on a GPU that this build of Tamarack cannot read; copy it to the host");
  std::optional<Column> column;
  const auto take = [&]<class T>(T /*type*/) {
    if (buffer.dtype() != nb::dtype<T>()) return;
    column.emplace(static_cast<const T*>(buffer.data()), static_cast<Index>(buffer.size()),
                   std::make_shared<const Buffer>(buffer), has_gaps ? static_cast<double>(gap<T>()) : missing);
  };
  take(double{});
  take(float{});
  take(std::int64_t{});
  take(std::uint64_t{});
  take(std::int32_t{});
  if (!column) throw Error("column " + in_quotes(name_) + " must hold floats or integers of 32 or 64 bits");
  if (!is_on_host) {
    Kokkos::fence();
    column->mark_on_device(ExecutionSpace());
  }
  return *column;
}

Column GivenColumn::read() const {
  Column values = numbers_.is_valid() ? in_place(numbers_, has_gaps_) : texts_;
  if (arrow_) {
    std::vector<Column> parts;
    parts.reserve(chunks_.size());
    for (const auto& chunk : chunks_)
      parts.push_back(import_arrow(arrow_->schema(), chunk.get(), {0, chunk->length}, chunk, name_));
    values = parts.empty() ? import_arrow(arrow_->schema(), nullptr, {}, nullptr, name_) : concatenate(parts);
  }
  return codes_.is_valid() ? decoded(values, in_place(codes_, false), name_) : values;
}

}  // namespace tamarack::internal::python
