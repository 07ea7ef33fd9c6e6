#include "workflow/stored_parts.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <tamarack/config.h>
#include <tamarack/error.hpp>
#include <unistd.h>

namespace tamarack::internal {

using hdf5::Object;
using hdf5::OutputGroup;

std::string stored_path(const std::string& path, const std::string& kind) {
  if (hdf5::is_hdf5(path)) return path;
  if (access(path.c_str(), R_OK) != 0) throw_system_error("read", describe_path(path));
  throw Error(describe_path(path) + " is not a Tamarack " + kind + ": it is not an HDF5 file");
}

void check_version(const Object& root, const std::string& kind, const std::string& attribute, int version) {
  if (!root.has_attribute(attribute))
    throw Error(root.name() + " is not a Tamarack " + kind + ": it has no " + attribute);
  if (const auto stored = root.attribute(attribute).number<double>(); stored != version) {
    throw Error(fmt::format("{} has {} {}, and Tamarack {} reads {}", root.name(), attribute, stored, TAMARACK_VERSION,
                            version));
  }
}

void require(bool sound, const Object& object, std::string_view flaw) {
  if (!sound) throw Error(fmt::format("the file is damaged: {} {}", object.name(), flaw));
}

Object member_of_shape(const Object& group, const std::string& name, const std::vector<Index>& shape) {
  Object dataset = group.member(name);
  require(dataset.shape() == shape, dataset, fmt::format("must have the shape {}", shape));
  return dataset;
}

void save_options(const OutputGroup& group, const FitOptions& options) {
  group.add("group", options.group);
  group.set("time", options.time);
  group.set("weights", options.weights);
  if (options.ap) group.set("ap", *options.ap);
  group.set("jitter", options.jitter);
  group.set("gamma", options.gamma);
  group.set("pool", std::int32_t{options.pool ? 1 : 0});
  group.set("covariance", std::int32_t{options.covariance ? 1 : 0});
}

FitOptions load_options(const Object& group) {
  FitOptions options;
  options.group = group.member("group").texts();
  options.time = group.attribute("time").text();
  options.weights = group.attribute("weights").text();
  if (group.has_attribute("ap")) options.ap = group.attribute("ap").number<double>();
  options.jitter = group.attribute("jitter").number<double>();
  options.gamma = group.attribute("gamma").number<double>();
  options.pool = group.attribute("pool").number<std::int32_t>() != 0;
  options.covariance = group.attribute("covariance").number<std::int32_t>() != 0;
  return options;
}

}  // namespace tamarack::internal
