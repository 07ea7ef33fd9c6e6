#include "store/checksums.hpp"

#include <bit>

#include "data/missing_values.hpp"
#include "series/tails.hpp"
#include "store/stored_parts.hpp"

namespace tamarack::internal {
namespace {

constexpr const char* checksum_name = "checksum";

/// One to one in each argument, so that no change within one word goes unnoticed. Stored files depend on it.
constexpr std::uint64_t with_word(std::uint64_t sum, std::uint64_t word) {
  const std::uint64_t product = (sum ^ word) * 0x9e3779b97f4a7c15U;
  return (product ^ product >> 32U) + 1;
}

template <class T>
std::uint64_t with_number(std::uint64_t sum, T number) {
  if constexpr (std::is_same_v<T, double>) {
    return with_word(sum, std::bit_cast<std::uint64_t>(number));
  } else {
    return with_word(sum, static_cast<std::uint64_t>(number));
  }
}

std::uint64_t with_text(std::uint64_t sum, std::string_view text) {
  text = text.substr(0, text.find('\0'));  // as it reads back
  for (std::size_t first = 0; first < text.size(); first += 8) {
    std::uint64_t word = 0;
    for (const char letter : text.substr(first, 8)) word = word << 8U | static_cast<unsigned char>(letter);
    sum = with_word(sum, word);
  }
  return with_word(sum, text.size());
}

/// A dataset's or an attribute's, whatever their stored type.
std::uint64_t with_values(std::uint64_t sum, const hdf5::Object& stored) {
  if (stored.is_text()) {
    stored.for_each_text([&](std::string_view text) { sum = with_text(sum, text); });
    return sum;
  }
  constexpr Index values_per_part = 1 << 18;
  const Index count = stored.count(0);
  const bool is_cut = count > values_per_part && H5Iget_type(stored.id()) == H5I_DATASET;
  const Index rows = is_cut ? stored.shape().at(0) : 1;
  const Index parts = std::min(rows, divide_up(count, values_per_part));
  for (Index part = 0; part < parts; ++part) {
    const auto own = is_cut ? hdf5::Object::Rows(Span{0, rows}.part(part, parts)) : hdf5::Object::Rows();
    for (const double number : stored.numbers<double>(own)) sum = with_number(sum, number);
  }
  return sum;
}

/// In any order.
std::uint64_t attributes_checksum(const hdf5::Object& group) {
  std::uint64_t sum = 0;
  for (const std::string& name : group.attributes()) {
    if (name != checksum_name) sum += with_values(with_text(0, name), group.attribute(name));
  }
  return sum;
}

/// Calls `visit(path, dataset)` for those in the root and in its groups, and returns the attributes' checksum.
template <class Visitor>
std::uint64_t visit_sealed(const hdf5::Object& root, const std::vector<std::string>& unsealed, const Visitor& visit) {
  std::uint64_t sum = attributes_checksum(root);
  for (const std::string& name : root.members()) {
    if (std::ranges::count(unsealed, name) > 0) continue;
    const hdf5::Object member = root.member(name);
    if (!member.is_group()) {
      visit(name, member);
      continue;
    }
    sum += attributes_checksum(member);
    const std::string folder = name + '/';
    for (const std::string& inner : member.members()) visit(folder + inner, member.member(inner));
  }
  return sum;
}

std::uint64_t with_rows(std::uint64_t sum, const Column& column, Span rows) {
  for (Index row = rows.begin; row < rows.end; ++row) {
    const double value = column.value(row);
    if (!column.is_text()) {
      sum = with_number(sum, value);
    } else {
      sum = with_text(
          sum, std::isnan(value) ? std::string_view(text_fill) : column.texts()[static_cast<std::size_t>(value)]);
    }
  }
  return sum;
}

}  // namespace

void seal(const hdf5::OutputGroup& root) {
  const hdf5::Object written(H5Oopen(root.open(".").id(), ".", H5P_DEFAULT), "the file that is being written");
  const std::uint64_t attributes = visit_sealed(written, {}, [&](const std::string& path, const hdf5::Object& dataset) {
    const std::uint64_t sum = with_values(0, dataset);
    root.add_attribute(path, checksum_name, hdf5::native_type<std::uint64_t>(), &sum);
  });
  root.set(checksum_name, attributes);
}

bool is_sealed(const hdf5::Object& root) { return root.has_attribute(checksum_name); }

void verify_seal(const hdf5::Object& root, const std::vector<std::string>& unsealed) {
  if (!is_sealed(root)) return;
  const auto stored_in = [](const hdf5::Object& owner) {
    return owner.attribute(checksum_name).number<std::uint64_t>();
  };
  const std::uint64_t attributes =
      visit_sealed(root, unsealed, [&](const std::string& /*path*/, const hdf5::Object& dataset) {
        require(is_sealed(dataset) && with_values(0, dataset) == stored_in(dataset), dataset,
                "does not match its checksum");
      });
  require(attributes == stored_in(root), root, "has attributes that do not match their checksum");
}

HostMatrix<std::uint64_t> group_checksums(const Model& model, const Table& history, const HostMatrix<double>& states,
                                          int version) {
  const auto sums = allocate<HostMatrix<std::uint64_t>>("checksums", model.held.size(), int{group_parts});
  const auto sum_groups = [&](Span groups) {
    for (Index group = groups.begin; group < groups.end; ++group)
      std::fill_n(row_of(sums, group), int{group_parts}, with_number(0, model.held.begin + group));
    const auto add = [&](const ResultField& field, const auto& view) {
      for (Index group = groups.begin; field.since <= version && group < groups.end; ++group) {
        std::uint64_t& sum = row_of(sums, group)[field.needs_covariance ? covariance_part : results_part];
        for (const auto number : values_of(view, {group, group + 1})) sum = with_number(sum, number);
      }
    };
    for_each_result(add, model.fits);
    for (Index group = groups.begin; states.size() > 0 && group < groups.end; ++group) {
      std::uint64_t& sum = row_of(sums, group)[history_part];
      for (const double number : values_of(states, {group, group + 1})) sum = with_number(sum, number);
    }
    if (history.rows() == 0) return;
    const Column& owners = history["group"];
    Span rows = rows_of_groups(history, {model.held.begin + groups.begin, model.held.begin + groups.end});
    rows.end = rows.begin;
    for (Index group = groups.begin; group < groups.end; ++group) {
      rows.begin = rows.end;
      while (rows.end < owners.size() && owners.value(rows.end) < static_cast<double>(model.held.begin + group + 1))
        ++rows.end;
      std::uint64_t& sum = row_of(sums, group)[history_part];
      for (const auto& entry : history.columns()) sum = with_rows(sum, entry.second, rows);
    }
  };
  // So many that their rows stay in the cache from one result to the next.
  constexpr Index batch = 256;
  for_host_parts("checksums", model.held.size(), [&](int /*part*/, Span groups) {
    for (Index first = groups.begin; first < groups.end; first += batch)
      sum_groups({first, std::min(first + batch, groups.end)});
  });
  return sums;
}

}  // namespace tamarack::internal
