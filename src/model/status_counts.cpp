#include "model/status_counts.hpp"

#include <fmt/format.h>

#include "core/text.hpp"

namespace tamarack::internal {
namespace {

constexpr Index most_named = 3;

/// Unsigned, so that a damaged file's counts cannot overflow.
Index plus(Index total, Index count) {
  return static_cast<Index>(static_cast<std::uint64_t>(total) + static_cast<std::uint64_t>(count));
}

}  // namespace

StatusCounts::StatusCounts(const Model& model, const Communicator& ranks) {
  if (!model.is_replica) add(model);
  lacking_.resize(model.fits.lacking.extent(1));
  lacking_ = ranks.sum(lacking_);
  examples_ = ranks.gather_all(examples_);
  for (const Counts& own : ranks.gather_all(std::vector{std::exchange(counts_, {})})) {
    for (std::size_t status = 0; status < statuses; ++status) counts_.groups.at(status) += own.groups.at(status);
    counts_.rows += own.rows;
    counts_.dropped += own.dropped;
    for (std::size_t i = 0; i < advice_texts.size(); ++i) {
      if (counts_.advised.at(i) == 0) counts_.first_advised.at(i) = own.first_advised.at(i);
      counts_.advised.at(i) += own.advised.at(i);
    }
  }
}

void StatusCounts::add(const Model& model) {
  const auto& fits = model.fits;
  lacking_.resize(fits.lacking.extent(1));
  for (std::size_t i = 0; i < fits.lacking.size(); ++i)
    lacking_[i % lacking_.size()] |= fits.lacking.data()[i] > 0 ? 1 : 0;
  for (Index group = 0; group < model.held.size(); ++group) {
    const Status status = fits.status(group);
    if (++counts_.groups.at(static_cast<std::size_t>(status)) <= most_named && status != Status::ok) {
      examples_.push_back({model.held.begin + group, status, fits.residual(group), fits.iterations(group)});
    }
    counts_.rows = plus(counts_.rows, fits.rows(group));
    counts_.dropped = plus(counts_.dropped, fits.dropped(group));
    for (std::size_t i = 0; fits.advice(group) != 0 && i < advice_texts.size(); ++i) {
      const bool applies = (static_cast<std::uint64_t>(fits.advice(group)) >> i & 1U) != 0;
      if (applies && counts_.advised.at(i)++ == 0) counts_.first_advised.at(i) = model.held.begin + group;
    }
  }
}

Index StatusCounts::failed() const {
  Index count = 0;
  for (std::size_t status = 0; status < statuses; ++status) {
    count += has_failed(static_cast<Status>(status)) ? counts_.groups.at(status) : 0;
  }
  return count;
}

std::string StatusCounts::first_names(const GroupKeys& keys, Status status) const {
  std::string names;
  Index named = 0;
  for (const Example& example : examples_) {
    if (example.status != status || named == most_named) continue;
    names += (named++ == 0 ? "" : ", ") + in_quotes(keys.name(example.group));
    if (status == Status::not_converged && example.iterations > 0) {
      names +=
          fmt::format(" with residual {:.2g} after {}", example.residual, counted(example.iterations, "iteration"));
    }
  }
  return names + (with(status) > named ? ", ..." : "");
}

std::vector<std::string> StatusCounts::lacking_columns(const Model& model) const {
  const Formula& formula = model.basis.formula();
  std::vector<std::string> all(formula.inputs.size());
  std::ranges::transform(formula.inputs, all.begin(), [](const Input& input) { return input.name(); });
  all.insert(all.end(), {formula.target, model.options.weights});
  std::vector<std::string> names;
  for (std::size_t i = 0; i < lacking_.size(); ++i) {
    if (lacking_[i] > 0 && std::ranges::count(names, all[i]) == 0) names.push_back(all[i]);
  }
  return names;
}

std::vector<std::string> StatusCounts::describe_omissions(const Model& model) const {
  std::vector<std::string> lines;
  if (counts_.dropped > 0) {
    lines.push_back(counted(counts_.dropped, "row") + " dropped: a missing target, input or weight, or a weight of 0" +
                    in_columns(lacking_columns(model)));
  }
  if (model.rows_without_key > 0) {
    lines.push_back(counted(model.rows_without_key, "row") + " dropped: a missing group key" +
                    in_columns(model.keys.columns));
  }
  if (model.rows_without_time > 0)
    lines.push_back(counted(model.rows_without_time, "row") + " dropped: a missing time" +
                    in_columns({model.options.time}));
  if (model.repeated_rows > 0)
    lines.push_back(counted(model.repeated_rows, "row") + " dropped: an exact repeat of an earlier row");
  for (std::size_t code = 0; code < statuses; ++code) {
    const auto status = static_cast<Status>(code);
    if (status == Status::ok || with(status) == 0) continue;
    lines.push_back(fmt::format("{} {} ({}): {}", counted(with(status), "group"), status_name(status),
                                first_names(model.keys, status), status_reasons.at(code)));
  }
  return lines;
}

std::vector<std::string> StatusCounts::describe_advice(const Model& model) const {
  std::vector<std::string> lines;
  for (std::size_t i = 0; i < advice_texts.size(); ++i) {
    const Index groups = counts_.advised.at(i);
    if (groups == 0) continue;
    const std::string place =
        fmt::format("in {} ({}{}), ", counted(groups, "group"), in_quotes(model.keys.name(counts_.first_advised.at(i))),
                    groups > 1 ? ", ..." : "");
    lines.push_back((model.groups() > 1 ? place : "") + std::string(advice_texts.at(i)));
  }
  return lines;
}

}  // namespace tamarack::internal
