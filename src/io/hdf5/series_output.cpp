#include "io/hdf5/series_output.hpp"

#include <algorithm>

namespace tamarack::internal::hdf5 {

void SeriesOutput::describe(const OutputGroup& root, const std::vector<std::string>& copied,
                            const std::vector<std::string>& results, Index rows) const {
  const std::string& dimension = source.dimension();
  const auto copy_attribute = [&](const char* attribute, const std::string& from, const std::string& to) {
    const std::string text =
        source.group().has_member(from) ? source.group().member(from).text_attribute(attribute) : "";
    const std::string owner = dataset_name(to);
    if (!text.empty() && H5Aexists(root.open(owner).id(), attribute) == 0) root.set(attribute, text, owner);
  };
  std::ranges::count(copied, dimension) > 0 ? root.make_dimension(dimension) : root.add_dimension(dimension, rows);
  for (const std::string& name : copied) {
    if (name != dimension) root.attach(dataset_name(name), 0, dimension);
    if (name != dimension && std::ranges::count(source.names(), name) == 0) continue;
    for (const char* attribute : {"units", "calendar", "standard_name", "long_name", "axis"})
      copy_attribute(attribute, name, name);
  }
  for (const std::string& name : results) {
    root.attach(dataset_name(name), 0, dimension);
    if (has_units(name)) copy_attribute("units", like, name);
    if (time != dimension && std::ranges::count(copied, time) > 0) root.set("coordinates", time, dataset_name(name));
  }
}

}  // namespace tamarack::internal::hdf5
