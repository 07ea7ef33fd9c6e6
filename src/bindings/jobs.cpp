#include <tamarack/jobs.hpp>

#include "bindings/access.hpp"

#if TAMARACK_HAS_HDF5
#include "workflow/jobs.hpp"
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

}  // namespace tamarack
