#include "io/hdf5/ragged.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/format.h>
#include <tamarack/error.hpp>

#include "core/text.hpp"
#include "data/reshape.hpp"
#include "io/hdf5/grid.hpp"

namespace tamarack::internal::hdf5 {
namespace {

/// A 1-D dataset's values at some places, where -1 gives a missing value.
Column read_places(const InputFile& file, const Object& dataset, std::vector<Index> places) {
  Span range{std::numeric_limits<Index>::max(), 0};
  for (const Index place : places) {
    if (place >= 0) range = {std::min(range.begin, place), std::max(range.end, place + 1)};
  }
  if (range.end == 0) return Column(std::vector(places.size(), missing));
  Column stored = read_own_rows(file, dataset, range);
  if (std::ranges::count(places, -1) > 0) {
    stored = stored.as_labels();
    if (!stored.is_text() && stored.storage() > Storage::float32) stored = map_values(stored, std::identity());
  }
  for (Index& place : places) place -= place < 0 ? 0 : range.begin;
  return take_rows(stored, places);
}

/// A missing count is that of a station that is not written yet.
std::vector<Index> ends_of_counts(const InputFile& file, const Object& variable, Index instances, Index samples) {
  const Column counts = read_own_rows(file, variable, {0, instances});
  std::vector<Index> ends;
  Index end = 0;
  for (Index i = 0; i < instances; ++i) {
    const double count = std::isnan(counts.value(i)) ? 0 : counts.value(i);
    if (counts.is_text() || count < 0 || count != std::floor(count) || count > static_cast<double>(samples - end)) {
      throw Error(fmt::format("{} must hold counts of rows that sum to at most {}, the length of its sample_dimension",
                              variable.name(), samples));
    }
    ends.push_back(end += static_cast<Index>(count));
  }
  return ends;
}

/// By the longest variable along each, since netCDF leaves the dataset of an unlimited dimension empty.
std::map<std::string, Index> dimension_lengths(const Object& group) {
  std::map<std::string, Index> lengths;
  for (const std::string& name : group.members()) {
    const Object member = group.member(name);
    if (H5Iget_type(member.id()) != H5I_DATASET) continue;
    for (const ArrayGrid::Axis& axis : dimensions_of(member))
      lengths[axis.name] = std::max(lengths[axis.name], axis.size);
  }
  return lengths;
}

void require_whole_length(const Object& dataset, const std::string& dimension, Index length) {
  if (is_bare_dimension(dataset) || dataset.shape()[0] == length) return;
  throw Error(fmt::format("{} has {}, but its dimension {} has {}", dataset.name(),
                          counted(dataset.shape()[0], "value"), in_quotes(dimension), length));
}

}  // namespace

std::vector<Index> RaggedArray::Link::follow(const InputFile& file, std::vector<Index> samples) const {
  if (counts) {
    for (Index& place : samples) {
      const Index owner = std::ranges::upper_bound(ends, place) - ends.begin();
      place = place < 0 || owner == instances ? -1 : owner;
    }
    return samples;
  }
  const Column indices = read_places(file, *variable, samples).as_numbers(sample);
  for (Index i = 0; i < indices.size(); ++i) {
    const double index = indices.value(i);
    if (!std::isnan(index) && (index < 0 || index >= static_cast<double>(instances) || index != std::floor(index))) {
      throw Error(fmt::format("{} has {} in row {}, but the indices of its instance_dimension go from 0 to {}",
                              variable->name(), format_number(index), samples[i] + 1, instances - 1));
    }
    samples[i] = std::isnan(index) ? -1 : static_cast<Index>(index);
  }
  return samples;
}

std::vector<RaggedArray::Link> RaggedArray::links_in(const Object& group) {
  std::vector<Link> links;
  for (const std::string& name : group.members()) {
    for (const bool counts : {true, false}) {
      const char* attribute = counts ? "sample_dimension" : "instance_dimension";
      if (H5Aexists_by_name(group.id(), group.path_of(name).c_str(), attribute, H5P_DEFAULT) <= 0) continue;
      const auto variable = std::make_shared<const Object>(group.member(name));
      const std::vector<ArrayGrid::Axis> own = dimensions_of(*variable);
      if (own.size() != 1) throw Error(variable->name() + " has a " + attribute + ", so it must have one dimension");
      const std::string other(trim(variable->text_attribute(attribute)));
      links.push_back(counts ? Link{other, own[0].name, variable, true} : Link{own[0].name, other, variable, false});
    }
  }
  return links;
}

std::map<std::string, std::vector<std::size_t>> RaggedArray::paths_from(const std::string& start) const {
  std::map<std::string, std::vector<std::size_t>> paths{{start, {}}};
  for (std::size_t round = 0; round < links_.size(); ++round) {
    for (std::size_t i = 0; i < links_.size(); ++i) {
      if (!paths.contains(links_[i].sample) || paths.contains(links_[i].instance)) continue;
      std::vector<std::size_t> path = paths[links_[i].sample];
      path.push_back(i);
      paths[links_[i].instance] = path;
    }
  }
  return paths;
}

std::optional<RaggedArray> RaggedArray::find(const InputFile& file, const Object& group,
                                             const std::vector<std::string>& names) {
  std::map<std::string, std::vector<ArrayGrid::Axis>> members;
  std::set<std::string> dimensions;
  for (const std::string& name : names) {
    if (!group.has_member(name) || group.member(name).is_group()) continue;
    members[name] = dimensions_of(group.member(name));
    for (const ArrayGrid::Axis& axis : members[name]) dimensions.insert(axis.name);
  }
  dimensions.erase("");
  if (dimensions.size() < 2) return std::nullopt;
  RaggedArray ragged;
  ragged.links_ = links_in(group);
  std::erase_if(dimensions, [&](const std::string& name) {
    return std::ranges::none_of(ragged.links_,
                                [&](const Link& link) { return link.sample == name || link.instance == name; });
  });
  if (dimensions.size() < 2) return std::nullopt;
  for (const std::string& dimension : dimensions) {
    auto paths = ragged.paths_from(dimension);
    if (paths.size() <= ragged.paths_.size()) continue;
    ragged.paths_ = std::move(paths);
    ragged.row_dimension_ = dimension;
  }
  std::map<std::string, Index> lengths = dimension_lengths(group);
  ragged.rows_ = lengths[ragged.row_dimension_];
  for (const auto& [name, axes] : members) {
    if (axes.size() != 1 || !ragged.paths_.contains(axes[0].name)) {
      throw Error(group.member(name).name() + " is no column of the ragged array along " +
                  in_quotes(ragged.row_dimension_) + ": it must have that one dimension, or that of the stations");
    }
    require_whole_length(group.member(name), axes[0].name, lengths[axes[0].name]);
    for (const std::size_t i : ragged.paths_[axes[0].name]) {
      Link& link = ragged.links_[i];
      const std::string& own = link.counts ? link.instance : link.sample;
      require_whole_length(*link.variable, own, lengths[own]);
      link.instances = lengths[link.instance];
      if (link.counts && link.ends.empty())
        link.ends = ends_of_counts(file, *link.variable, link.instances, lengths[link.sample]);
    }
  }
  return ragged;
}

Column RaggedArray::read(const InputFile& file, const Object& dataset, Span rows) const {
  const std::vector<std::size_t>& path = paths_.at(dimensions_of(dataset)[0].name);
  if (path.empty()) return read_own_rows(file, dataset, rows);
  std::vector<Index> places = list_of(rows);
  for (const std::size_t link : path) places = links_[link].follow(file, std::move(places));
  return read_places(file, dataset, std::move(places));
}

}  // namespace tamarack::internal::hdf5
