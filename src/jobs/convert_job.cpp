#include "jobs/jobs.hpp"
#include "jobs/result_file.hpp"

namespace tamarack::internal {

Outcome run_job(const ConvertJob& job, const Communicator& ranks) {
  DataFile data(job.data);
  if (!data.is_csv()) throw Error(describe_path(data.path()) + " is HDF5 already");
  const RootOutput output(job.output, {data.path()}, ranks);
  DataRequest request{{}, job.time, job.memory};
  if (!job.time.empty()) request.columns.push_back({job.time, ColumnRequest::Use::times});
  const Source source = data.dataset(job.text, true)(request, ranks);
  ResultFile{source, source.columns}.write_hdf5(output, true);
  return {};
}

}  // namespace tamarack::internal
