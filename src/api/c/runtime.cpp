// Starting, stopping and errors.
#include <array>

#include "api/c/calls.hpp"
#include "core/text.hpp"

namespace tamarack::internal {
namespace {

/// Of a fixed size, so that reporting cannot fail.
thread_local std::array<char, 1024> last_message{};

std::mutex start_mutex;
int starts = 0;
bool owns_kokkos = false;

void start() {
  const std::lock_guard lock(start_mutex);
  if (!Kokkos::is_initialized()) {
    if (owns_kokkos || has_finalized()) throw UsageError("Kokkos has been stopped, and cannot start again");
    // A library must not print.
    std::array<std::string, 2> words{"tamarack", "--kokkos-disable-warnings"};
    std::array<char*, 3> arguments{words[0].data(), words[1].data()};
    int count = 2;
    Kokkos::initialize(count, arguments.data());
    owns_kokkos = true;
  }
  ++starts;
}

void stop() {
  const std::lock_guard lock(start_mutex);
  if (starts == 0) throw NotStarted("there is no tamarack_start to match this tamarack_stop");
  if (starts == 1 && owns_kokkos && Kokkos::is_initialized()) {
    if (HoldsViews::alive > 0) throw UsageError("free every model and accumulator before the last tamarack_stop");
    Kokkos::finalize();
  }
  --starts;
}

/// Once Kokkos has stopped, freeing its memory would abort.
template <class Handle>
void release(Handle* handle) {
  if (Kokkos::is_initialized()) std::default_delete<Handle>()(handle);
}

}  // namespace

tamarack_status report(tamarack_status status, const char* message) noexcept {
  last_message.at(std::string_view(message).copy(last_message.data(), last_message.size() - 1)) = '\0';
  return status;
}

tamarack_status report_exception() noexcept {
  try {
    throw;
  } catch (const NotStarted& error) {
    return report(TAMARACK_NOT_STARTED, error.what());
  } catch (const UsageError& error) {
    return report(TAMARACK_BAD_CALL, error.what());
  } catch (const std::bad_alloc&) {
    return report(TAMARACK_OUT_OF_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return report(TAMARACK_BAD_DATA, error.what());
  } catch (...) {
    return report(TAMARACK_BAD_DATA, "an unknown error");
  }
}

void check_length(const void* values, Index length, Index needed, const char* name) {
  if (length != needed) {
    throw UsageError(std::string("the ") + name + " must have " + counted(needed, "value") + ", not " +
                     std::to_string(length));
  }
  if (needed > 0) given(values, name);
}

tamarack_status deliver(tamarack::Model model, tamarack_model** place) {
  const Index failed = model.failed_groups();
  const std::string message = counted(failed, "group") + " failed";
  *place = new tamarack_model{std::move(model)};
  return failed == 0 ? TAMARACK_OK : report(TAMARACK_GROUPS_FAILED, message.c_str());
}

}  // namespace tamarack::internal

namespace internal = tamarack::internal;

tamarack_status tamarack_start() { return internal::guarded(internal::start); }
tamarack_status tamarack_stop() { return internal::guarded(internal::stop); }
const char* tamarack_message() { return internal::last_message.data(); }

void tamarack_table_free(tamarack_table* table) { delete table; }
void tamarack_options_free(tamarack_options* options) { delete options; }
void tamarack_model_free(tamarack_model* model) { internal::release(model); }
void tamarack_accumulator_free(tamarack_accumulator* accumulator) { internal::release(accumulator); }
