#include <cstdio>
#include <new>
#include <string>

#include <tamarack/error.hpp>

#include "command_line.hpp"
#include "core/kokkos.hpp"
#include "io/hdf5_handle.hpp"
#include "io/root_output.hpp"
#include "process.hpp"

namespace tamarack::internal {
namespace {

enum ExitStatus : std::uint8_t { done, failed_run, bad_command, some_groups_failed };

void tell(const Communicator& ranks, const char* message) {
  if (ranks.is_root()) std::fprintf(stderr, "tamarack: %s\n", message);
}

Outcome execute(const Reply& reply, const Communicator& ranks) {
  RootOutput(std::string(standard_stream), {}, ranks).write_text(reply.text);
  return {};
}

Outcome execute(const Job& job, const Communicator& ranks) {
  if (const std::string hint = share_cores(ranks); !hint.empty()) tell(ranks, hint.c_str());
  // Kokkos would take options such as --help for its own, so it never sees the user's.
  start_kokkos(kokkos_arguments(ranks));
  const std::shared_ptr<void> stopper(nullptr, [](void* /*nothing*/) { Kokkos::finalize(); });
#if TAMARACK_HAS_MPI
  if (ranks.uses_mpi()) return run(job, MPI_COMM_WORLD);
#endif
  return run(job);
}

ExitStatus fail(const LaunchedRanks& launched, const char* message, ExitStatus status) {
  if (launched.all_have_failed()) {
    tell(launched.world(), message);
    return status;
  }
  std::fprintf(stderr, "tamarack: on rank %d: %s\n", launched.world().rank(), message);
  launched.abort(status);
}

ExitStatus run_program(int count, const char* const* arguments, const LaunchedRanks& launched) {
  const Communicator& ranks = launched.world();
  try {
    const Command command = parse_command_line(count, arguments);
    const Outcome outcome = std::visit([&](const auto& job) { return execute(job, ranks); }, command);
    for (const std::string& note : outcome.notes) tell(ranks, note.c_str());
    return outcome.some_groups_failed ? some_groups_failed : done;
  } catch (const UsageError& error) {
    return fail(launched, error.what(), bad_command);
  } catch (const std::bad_alloc&) {
    return fail(launched, "out of memory", failed_run);
  } catch (const std::exception& error) {
    return fail(launched, error.what(), failed_run);
  }
}

}  // namespace
}  // namespace tamarack::internal

int main(int argc, char** argv) {
  tamarack::internal::handle_signals();
  tamarack::internal::hdf5::start_for_whole_process();
  const tamarack::internal::LaunchedRanks launched;
  return tamarack::internal::run_program(argc, argv, launched);
}
