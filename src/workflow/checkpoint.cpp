#include "workflow/checkpoint.hpp"

#include <span>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <tamarack/config.h>
#include <tamarack/error.hpp>
#include <unistd.h>

#include "core/bytes.hpp"
#include "core/text.hpp"

namespace tamarack::internal {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view extension = ".fits";

/// Before each record. One that a crash cut short, or that never reached the disk, fails its checksum.
struct Header {
  Index bytes;
  std::uint64_t checksum;
};

/// A name is OPTIONS-DATA-FIRST-END-RUN.fits.
struct Name {
  explicit Name(const fs::path& file) : parts(split(file.stem().string(), '-')) {}

  [[nodiscard]] bool overlaps(Span groups) const {
    return parse_number(parts[2]) < static_cast<double>(groups.end) &&
           parse_number(parts[3]) > static_cast<double>(groups.begin);
  }

  std::vector<std::string> parts;
};

Bytes pack_fits(const Model& model, std::span<const Index> groups) {
  Packer packer;
  for (const Index group : groups) {
    packer.put(model.held.begin + group);
    const auto put = [&](auto, Index columns, const auto& field) {
      packer.put_array(field.data() + group * std::abs(columns), std::abs(columns));
    };
    for_each_field(model.basis, model.options, put, model.fits);
  }
  return std::move(packer).finish();
}

void unpack_fits(Bytes record, const Model& model, std::vector<bool>& restored) {
  for (Unpacker unpacker(std::move(record)); !unpacker.at_end();) {
    const auto group = unpacker.get<Index>();
    const auto get = [&]<class View>(auto, Index columns, const View& field) {
      const auto* values = unpacker.view_array<typename View::value_type>(std::abs(columns));
      if (model.held.holds(group))
        std::copy_n(values, std::abs(columns), field.data() + (group - model.held.begin) * std::abs(columns));
    };
    for_each_field(model.basis, model.options, get, model.fits);
    if (model.held.holds(group)) restored[group - model.held.begin] = true;
  }
}

void read_records(const fs::path& path, const Model& model, std::vector<bool>& restored) {
  const Descriptor file = Descriptor::to_read(path);
  auto left = static_cast<Index>(fs::file_size(path));
  for (Header header{}; file.read(reinterpret_cast<char*>(&header), sizeof header) == sizeof header;) {
    left -= sizeof header;
    if (header.bytes < 0 || header.bytes > left) return;
    left -= header.bytes;
    Bytes record(header.bytes);
    if (file.read(record.data(), record.size()) < record.size() || checksum(record) != header.checksum) return;
    unpack_fits(std::move(record), model, restored);
  }
}

}  // namespace

Checkpoint::Checkpoint(const std::string& model_path, double seconds)
    : folder_(model_path + ".checkpoint"), interval_(seconds) {}

void Checkpoint::identify(const Model& model, std::uint64_t checksum) {
  const FitOptions& options = model.options;
  const SolverSettings& solving = options.solving;
  const Bytes chosen = pack(std::string(TAMARACK_VERSION), model.basis.formula().text, options.group, options.time,
                            options.weights, options.ap.value_or(infinity), options.jitter, options.gamma, options.pool,
                            options.covariance, solving.solver, solving.preconditioner, solving.tolerance,
                            solving.max_iterations, options.from, options.until);
  options_mark_ = fmt::format("{:016x}", internal::checksum(chosen));
  checksum += internal::checksum(pack(model.keys.codes));
  for (const Labels& labels : model.keys.labels) checksum += internal::checksum(pack(labels.numbers, labels.texts));
  data_mark_ = fmt::format("{:016x}", checksum);
  last_write_ = std::chrono::steady_clock::now();
}

std::vector<fs::path> Checkpoint::files() const {
  std::vector<fs::path> found;
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_, absent)) {
    if (entry.path().extension() == extension && Name(entry.path()).parts.size() == 5) found.push_back(entry.path());
  }
  return found;
}

void Checkpoint::restore(const Model& model, std::vector<Index>& pending) const {
  const std::vector<fs::path> all = files();
  bool same_options = false;
  bool same_data = false;
  std::vector<bool> restored(model.held.size());
  for (const fs::path& file : all) {
    const Name name(file);
    if (name.parts[0] != options_mark_) continue;
    same_options = true;
    if (name.parts[1] != data_mark_) continue;
    same_data = true;
    if (!pending.empty() && name.overlaps(model.held)) read_records(file, model, restored);
  }
  if (!all.empty() && !same_data) {
    throw Error(fmt::format("the checkpoint {} is from {}; leave out --resume to start again", describe_path(folder_),
                            same_options ? "other data" : "another formula, other options or another version"));
  }
  std::erase_if(pending, [&](Index group) { return restored[group]; });
}

void Checkpoint::add(const Model& model, const std::vector<Index>& groups) {
  unwritten_.insert(unwritten_.end(), groups.begin(), groups.end());
  if (std::chrono::steady_clock::now() - last_write_ >= interval_) flush(model);
}

void Checkpoint::flush(const Model& model) {
  constexpr Index values_per_record = 1 << 18;
  const std::vector<Index> groups = std::exchange(unwritten_, {});
  if (groups.empty() || !trouble_.empty()) return;
  try {
    if (!file_) {
      mkdir(folder_.c_str(), S_IRWXU);
      const fs::path path =
          folder_ / fmt::format("{}-{}-{}-{}-{:x}{}", options_mark_, data_mark_, model.held.begin, model.held.end,
                                std::chrono::system_clock::now().time_since_epoch().count(), extension);
      file_.emplace(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR),
                    "the checkpoint " + describe_path(folder_), "write");
    }
    const auto step =
        static_cast<std::size_t>(1 + values_per_record / (model.basis.size() + model.fits.covariance.extent(1)));
    for (std::size_t first = 0; first < groups.size(); first += step) {
      const Bytes record = pack_fits(model, std::span(groups).subspan(first, std::min(step, groups.size() - first)));
      const Header header{std::ssize(record), checksum(record)};
      file_->write({reinterpret_cast<const char*>(&header), sizeof header});
      file_->write({record.data(), record.size()});
    }
  } catch (const Error& error) {
    trouble_ = error.what();
  }
  last_write_ = std::chrono::steady_clock::now();
}

void Checkpoint::remove() const {
  std::error_code ignored;
  for (const fs::path& file : files()) fs::remove(file, ignored);
  rmdir(folder_.c_str());
}

}  // namespace tamarack::internal
