#include "jobs/jobs.hpp"
#include "jobs/result_file.hpp"

namespace tamarack::internal {

Outcome run_job(const ConvertJob& job, const Communicator& ranks) {
  DataFile data(job.data);
  if (!data.is_csv()) throw Error(describe_path(data.path()) + " is HDF5 already");
  const RootOutput output(job.output, {data.path()}, ranks);
  DataRequest request{{}, job.time, job.memory};
  if (!job.time.empty()) request.columns.push_back({job.time, ColumnRequest::Use::times});
  request.listed.add(job.missing);
  Source source = data.dataset(job.text, true)(request, ranks);
  source.change_columns([&](const std::string& name, const Column& stored) {
    const Column column = request.listed.applied_to(stored);
    return column.is_text() && name != job.time ? with_text_fill(column) : column;
  });
  ResultFile file{source, source.columns};
  file.kept_as_text = source.columns;
  std::erase(file.kept_as_text, job.time);
  file.has_text_fill = true;
  file.write_hdf5(output, true);
  return {};
}

}  // namespace tamarack::internal
