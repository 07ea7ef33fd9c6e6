#include <cerrno>
#include <cstdio>
#include <new>
#include <string>
#include <system_error>

#include <tamarack/tamarack.h>

#include "command_line.hpp"
#include "process.hpp"

namespace tamarack::program {
namespace {

enum ExitStatus : std::uint8_t { done, failed_run, bad_command, some_groups_failed };

void tell(const Launch& launch, const char* message) {
  if (launch.rank() == 0) std::fprintf(stderr, "tamarack: %s\n", message);
}

Outcome execute(const Reply& reply, const Launch& launch) {
  if (launch.rank() == 0 && (std::fputs(reply.text.c_str(), stdout) < 0 || std::fflush(stdout) != 0))
    throw Error("cannot write standard output: " + std::generic_category().message(errno));
  return {};
}

Outcome execute(const Job& job, const Launch& launch) {
  launch.require_joined();
  if (const std::string hint = share_cores(launch); !hint.empty()) tell(launch, hint.c_str());
  share_devices(launch);
  // Kokkos would take options such as --help for its own, so it never sees the user's.
  if (tamarack_start() != TAMARACK_OK) throw Error(tamarack_message());
  const std::shared_ptr<void> stopper(nullptr, [](void* /*nothing*/) { tamarack_stop(); });
  return run(job, launch.ranks());
}

ExitStatus fail(const Launch& launch, const char* message, ExitStatus status) {
  if (launch.all_have_failed()) {
    tell(launch, message);
    return status;
  }
  std::fprintf(stderr, "tamarack: on rank %d: %s\n", launch.rank(), message);
  launch.abort(status);
}

ExitStatus run_program(int count, const char* const* arguments, const Launch& launch) {
  try {
    const Command command = parse_command_line(count, arguments);
    const Outcome outcome = std::visit([&](const auto& job) { return execute(job, launch); }, command);
    for (const std::string& note : outcome.notes) tell(launch, note.c_str());
    return outcome.some_groups_failed ? some_groups_failed : done;
  } catch (const UsageError& error) {
    return fail(launch, error.what(), bad_command);
  } catch (const std::bad_alloc&) {
    return fail(launch, "out of memory", failed_run);
  } catch (const std::exception& error) {
    return fail(launch, error.what(), failed_run);
  }
}

}  // namespace
}  // namespace tamarack::program

int main(int argc, char** argv) {
  tamarack::program::handle_signals();
  tamarack::take_over_hdf5();
  const tamarack::program::Launch launch;
  return tamarack::program::run_program(argc, argv, launch);
}
