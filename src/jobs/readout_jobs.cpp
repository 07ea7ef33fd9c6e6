// The commands that write estimates from a stored model: coefficients and curves.
#include "explain/coefficients.hpp"
#include "explain/curves.hpp"
#include "jobs/jobs.hpp"
#include "jobs/map_file.hpp"
#include "jobs/result_file.hpp"
#include "store/model_file.hpp"

namespace tamarack::internal {
namespace {

/// Takes a model from its file to an output, a few groups at a time. The ranks take such parts in turn.
class ReadoutWriter {
 public:
  ReadoutWriter(const std::string& model, const std::string& path, const Communicator& ranks)
      : path_(path), output_(path, {model}, ranks), ranks_(ranks) {
    ranks.collective_try([&] {
      file_ = std::make_unique<ModelFile>(model);
      part_ = file_->outline();
    });
  }

  [[nodiscard]] const Model& outline() const { return file_->outline(); }
  [[nodiscard]] bool writes_maps() const { return names_netcdf(path_) && outline().grid != nullptr; }

  /// The least and the greatest value of each input, over all fitted groups.
  std::vector<double> joint_ranges() {
    std::vector<double> least(2 * outline().basis.formula().inputs.size(), infinity);
    const auto sign = [](std::size_t end) { return end % 2 == 0 ? 1 : -1; };
    ranks_.collective_try([&] {
      for (const Span& groups : own_parts(bytes_per_group(outline().basis, outline().options))) {
        file_->load_part(part_, groups, false);
        for (Index group = 0; group < groups.size(); ++group) {
          for (std::size_t end = 0; part_.fits.status(group) == Status::ok && end < least.size(); ++end)
            least[end] = std::min(least[end], sign(end) * part_.fits.ranges(group, end));
        }
      }
    });
    for (std::size_t end = 0; end < least.size(); ++end) least[end] = sign(end) * ranks_.least(least[end]);
    return least;
  }

  Outcome write(const std::function<std::unique_ptr<Readout>()>& make) {
    std::unique_ptr<Readout> readout;
    ranks_.collective_try([&] { readout = make(); });
    const std::vector<Span> parts = own_parts(readout->bytes_each());
    if (writes_maps()) {
      write_maps(*readout, parts);
    } else {
      names_hdf5(path_) ? write_hdf5(*readout, parts) : write_csv(*readout, parts);
    }
    Outcome outcome{readout->notes({ranks_.sum(counts_.unfitted), ranks_.sum(counts_.shrunk)})};
    if (names_netcdf(path_) && !writes_maps())
      outcome.notes.emplace_back("the model keeps no grid, so the output is a table");
    return outcome;
  }

 private:
  [[nodiscard]] std::vector<Span> own_parts(double bytes_each) const {
    constexpr double part_bytes = 32e6;
    const Index groups = outline().groups();
    const Index longest = std::min(1 + static_cast<Index>(part_bytes / bytes_each), divide_up(groups, ranks_.size()));
    const std::vector<Span> all = cut_evenly({0, groups}, longest);
    std::vector<Span> own;
    for (std::size_t part = ranks_.rank(); part < all.size(); part += ranks_.size()) own.push_back(all[part]);
    return own;
  }

  const Model& load(const Readout& readout, Span groups) {
    file_->load_part(part_, groups, true);
    readout.count(part_, counts_);
    return part_;
  }

  void write_csv(const Readout& readout, const std::vector<Span>& parts) {
    // Its chunks count groups, and each gives all their rows.
    Source source;
    source.chunks = parts;
    source.read = [&](Span groups, const std::vector<std::string>& /*names*/) {
      return readout.table(ExecutionSpace(), load(readout, groups));
    };
    const Table blank = readout.blank_table();
    for (const auto& entry : blank.columns()) source.columns.push_back(entry.first);
    ResultFile{source, source.columns}.write_csv(output_);
  }

  void write_hdf5(const Readout& readout, const std::vector<Span>& parts) {
    const auto lay_out = [&](const hdf5::OutputGroup& root) {
      const Table blank = readout.blank_table();
      for (const auto& entry : blank.columns())
        root.reserve_column(entry.first, entry.second, outline().groups() * readout.width());
    };
    hdf5::write_file(output_, lay_out, [&](const hdf5::RowWriter& writer) {
      for (const Span& groups : parts) {
        const Table table = readout.table(ExecutionSpace(), load(readout, groups));
        for (Index i = 0; i < std::ssize(table.columns()); ++i)
          writer.write(i, groups.begin * readout.width(), table.columns()[i].second);
      }
    });
  }

  void write_maps(const Readout& readout, const std::vector<Span>& parts) {
    const MapFile maps = ranks_.collective_make([&] { return MapFile(outline(), readout.layers()); });
    hdf5::write_file(
        output_, [&](const hdf5::OutputGroup& root) { maps.lay_out(root); },
        [&](const hdf5::RowWriter& writer) {
          for (const Span& groups : parts)
            maps.write(writer, groups, readout.estimate(ExecutionSpace(), load(readout, groups)));
          if (ranks_.is_root()) maps.fill_gaps(writer);
        });
  }

  std::string path_;
  RootOutput output_;
  Communicator ranks_;
  std::unique_ptr<const ModelFile> file_;
  Model part_;
  GroupCounts counts_;
};

}  // namespace

Outcome run_job(const CoefficientsJob& job, const Communicator& ranks) {
  ReadoutWriter writer(job.model, job.output, ranks);
  return writer.write([&] { return std::make_unique<Coefficients>(writer.outline()); });
}

Outcome run_job(const CurvesJob& job, const Communicator& ranks) {
  ReadoutWriter writer(job.model, job.output, ranks);
  const std::vector<double> ranges = writer.writes_maps() ? writer.joint_ranges() : std::vector<double>();
  return writer.write([&] { return std::make_unique<Curves>(writer.outline(), job.points, ranges); });
}

}  // namespace tamarack::internal
