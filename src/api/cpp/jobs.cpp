#include <tamarack/jobs.hpp>

#include "api/cpp/access.hpp"
#include "checkpoint/stop_request.hpp"
#include "io/output_file.hpp"

#if TAMARACK_HAS_HDF5
#include <hdf5.h>

#include "jobs/jobs.hpp"
#endif

namespace tamarack {

Outcome run([[maybe_unused]] const Job& job, [[maybe_unused]] const Ranks& ranks) {
  internal::require_kokkos();
#if TAMARACK_HAS_HDF5
  const internal::Communicator all = internal::Access::communicator_of(ranks);
  return std::visit([&](const auto& own) { return internal::run_job(own, all); }, job);
#else
  internal::reject_files();
#endif
}

void take_over_hdf5() {
#if TAMARACK_HAS_HDF5
  H5dont_atexit();
  H5open();
#endif
}

bool request_stop() noexcept { return internal::StopRequest::raise(); }
void discard_output() noexcept { internal::remove_unfinished_output(); }

}  // namespace tamarack
