#include <array>
#include <cstdio>
#include <new>
#include <string>

#include <tamarack/error.hpp>

#include "command_line.hpp"
#include "io/hdf5_handle.hpp"
#include "process.hpp"
#include "workflow/root_output.hpp"

namespace tamarack {
namespace {

enum ExitStatus : std::uint8_t { done, failed_run, bad_command, some_groups_failed };

void tell(const Communicator& ranks, const char* message) {
  if (ranks.is_root()) std::fprintf(stderr, "tamarack: %s\n", message);
}

Outcome execute(const Reply& reply, const Communicator& ranks) {
  RootOutput(std::string(standard_stream), {}, ranks).write([&](const OutputFile& file) {
    file.write_stream([&](const Descriptor& stream) { stream.write(reply.text); });
  });
  return {};
}

template <class Job>
Outcome execute(const Job& job, const Communicator& ranks) {
  share_cores(ranks);
  // Kokkos would take options such as --help for its own, so it never sees the user's.
  std::string program = "tamarack";
  std::string quiet = "--kokkos-disable-warnings";
  std::array<char*, 3> arguments{program.data(), quiet.data(), nullptr};
  int count = 2;
  const Kokkos::ScopeGuard kokkos(count, arguments.data());
  return run(job, ranks);
}

ExitStatus run_program(int count, const char* const* arguments, const Communicator& ranks) {
  try {
    const Command command = parse_command_line(count, arguments);
    const Outcome outcome = std::visit([&](const auto& job) { return execute(job, ranks); }, command);
    for (const std::string& note : outcome.notes) tell(ranks, note.c_str());
    return outcome.some_groups_failed ? some_groups_failed : done;
  } catch (const UsageError& error) {
    tell(ranks, error.what());
    return bad_command;
  } catch (const std::bad_alloc&) {
    tell(ranks, "out of memory");
  } catch (const std::exception& error) {
    tell(ranks, error.what());
  }
  return failed_run;
}

}  // namespace
}  // namespace tamarack

int main(int argc, char** argv) {
  tamarack::handle_signals();
  tamarack::hdf5::start_for_whole_process();
  const tamarack::LaunchedRanks launched;
  return tamarack::run_program(argc, argv, launched.world());
}
