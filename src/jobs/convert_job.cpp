#include "jobs/jobs.hpp"
#include "jobs/result_file.hpp"

namespace tamarack::internal {

Outcome run_job(const ConvertJob& job, const Communicator& ranks) {
  if (!job.text.wide.empty()) throw UsageError("convert keeps a table's columns; give --wide when you fit it");
  DataFile data(job.data, job.more_data);
  const RootOutput output(job.output, data.paths(), ranks);
  std::string time = job.time;
  const FileLayout layout{job.text, FileLayout::take_time_parts(time)};
  DataRequest request{{}, time, job.memory};
  if (!time.empty()) request.columns.push_back({time, ColumnRequest::Use::times});
  request.listed.add(job.missing);
  Source source = data.dataset(layout, true)(request, ranks);
  source.change_columns([&](const std::string& name, const Column& stored) {
    const Column column = request.listed.applied_to(stored);
    return column.is_text() && name != time ? with_text_fill(column) : column;
  });
  ResultFile file{source, source.columns};
  file.kept_as_text = source.columns;
  std::erase(file.kept_as_text, time);
  file.has_text_fill = true;
  file.write_hdf5(output, true);
  return data.with_notes({});
}

}  // namespace tamarack::internal
