#include "forecast/unpredicted.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace tamarack::internal {

void Unpredicted::add(Cause cause, Index rows, const std::vector<std::string>& columns) {
  if (rows == 0) return;
  rows_.at(cause) += rows;
  std::vector<std::string>& known = columns_.at(cause);
  for (const std::string& name : columns) {
    if (const auto place = std::ranges::lower_bound(known, name); place == known.end() || *place != name)
      known.insert(place, name);
  }
}

void Unpredicted::add(const Unpredicted& more) {
  for (std::size_t cause = 0; cause < causes; ++cause)
    add(static_cast<Cause>(cause), more.rows_.at(cause), more.columns_.at(cause));
}

void Unpredicted::pack_into(Packer& packer) const {
  for (std::size_t cause = 0; cause < causes; ++cause) {
    packer.put(rows_.at(cause));
    packer.put(columns_.at(cause));
  }
}

void Unpredicted::add_packed(Unpacker& unpacker) {
  for (std::size_t cause = 0; cause < causes; ++cause) {
    const auto rows = unpacker.get<Index>();
    add(static_cast<Cause>(cause), rows, unpacker.get<std::vector<std::string>>());
  }
}

Unpredicted Unpredicted::summed_over(const Communicator& ranks) const {
  Packer packer;
  pack_into(packer);
  Unpacker all(ranks.gather_all(std::move(packer).finish()));
  Unpredicted total;
  while (!all.at_end()) total.add_packed(all);
  return total;
}

std::vector<std::string> Unpredicted::describe() const {
  constexpr std::array<const char*, causes> fates{
      " predicted as NaN: a missing input or group key",
      " predicted as NaN: a level never seen in training",
      " predicted as NaN: an input far past its training range",
      " predicted as NaN: an unknown group",
      " predicted as NaN: a group that is empty or failed",
      " left out: a missing time",
      " extrapolated: an input outside its training range",
      " predicted below 0, as no training target is; --family poisson or "
      "negbin suits counts, and 'tweedie(1.5)' amounts",
      " counted once: an exact repeat of an earlier row",
      " not adapted: the model has learnt from later targets, or the time is missing",
      " not reconciled: a total with a part that has no forecast at that time"};
  std::vector<std::string> lines;
  for (std::size_t cause = 0; cause < causes; ++cause) {
    if (rows_.at(cause) > 0)
      lines.push_back(counted(rows_.at(cause), "row") + fates.at(cause) + in_columns(columns_.at(cause)));
  }
  return lines;
}

}  // namespace tamarack::internal
