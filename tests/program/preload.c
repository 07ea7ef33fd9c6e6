// Loaded into the program under test, so that what happens to it depends on its progress, not on the machine.
//
// Its steady clock stands still, except for TAMARACK_TICK seconds at each event. An event is a write, or a rename, to a
// file whose path within the checkpoint folder matches the pattern TAMARACK_EVENT_FILES. If that is `draft`, it is a
// write to the draft of the output, or the rename that publishes it.
//
//   TAMARACK_SIGNAL      is raised just after the event numbered TAMARACK_SIGNAL_AFTER, from 1
//   TAMARACK_WRITE_ERROR is the errno with which all such writes fail
//   TAMARACK_LOCK_ERROR  is the errno with which every flock fails
//
// While the path TAMARACK_FULL_WHILE exists, the disk has no room for a draft of the output.

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

static _Atomic int events;

// NOLINTNEXTLINE(concurrency-mt-unsafe): nothing changes the environment once the program has started
static const char* setting(const char* name) { return getenv(name); }

/// 0 if it is not set.
static int number(const char* name) {
  const char* text = setting(name);
  return text == NULL ? 0 : (int)strtol(text, NULL, 10);
}

static bool is_watched(const char* path) {
  static const char folder[] = ".checkpoint/";
  const char* pattern = setting("TAMARACK_EVENT_FILES");
  if (pattern != NULL && strcmp(pattern, "draft") == 0) return strstr(path, ".tamarack-") != NULL;
  const char* found = strstr(path, folder);
  return pattern != NULL && found != NULL && fnmatch(pattern, found + strlen(folder), FNM_PATHNAME) == 0;
}

static bool lacks_room(const char* path) {
  const char* cause = setting("TAMARACK_FULL_WHILE");
  return cause != NULL && strstr(path, "/.tamarack-") != NULL && access(cause, F_OK) == 0;
}

static bool is_open_on(int descriptor, bool (*is_wanted)(const char*)) {
  char link[32];
  char path[PATH_MAX] = {0};
  // NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.DeprecatedOrUnsafeBufferHandling): glibc has no snprintf_s
  snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
  return readlink(link, path, sizeof path - 1) > 0 && is_wanted(path);
}

static void count_event(void) {
  if (++events == number("TAMARACK_SIGNAL_AFTER")) raise(number("TAMARACK_SIGNAL"));
}

// libstdc++'s std::chrono::steady_clock::now. MPI and OpenMP call clock_gettime for their own waits, which stays real.
int64_t steady_nanoseconds(void) __asm__("_ZNSt6chrono3_V212steady_clock3nowEv");
int64_t steady_nanoseconds(void) { return INT64_C(1000000000) * events * number("TAMARACK_TICK"); }

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved
ssize_t write(int descriptor, const void* data, size_t bytes) {
  static ssize_t (*_Atomic next)(int, const void*, size_t);
  if (next == NULL) next = (ssize_t(*)(int, const void*, size_t))dlsym(RTLD_NEXT, "write");
  if (is_open_on(descriptor, lacks_room)) {
    errno = ENOSPC;
    return -1;
  }
  if (!is_open_on(descriptor, is_watched)) return next(descriptor, data, bytes);
  const int error = number("TAMARACK_WRITE_ERROR");
  if (error != 0) {
    errno = error;
    return -1;
  }
  const ssize_t written = next(descriptor, data, bytes);
  if (written > 0) count_event();
  return written;
}

int flock(int descriptor, int operation) {
  const int error = number("TAMARACK_LOCK_ERROR");
  if (error == 0) return ((int (*)(int, int))dlsym(RTLD_NEXT, "flock"))(descriptor, operation);
  errno = error;
  return -1;
}

ssize_t pwrite(int descriptor, const void* data, size_t bytes, off_t offset) {
  static ssize_t (*_Atomic next)(int, const void*, size_t, off_t);
  if (next == NULL) next = (ssize_t(*)(int, const void*, size_t, off_t))dlsym(RTLD_NEXT, "pwrite");
  if (is_open_on(descriptor, lacks_room)) {
    errno = ENOSPC;
    return -1;
  }
  const ssize_t written = next(descriptor, data, bytes, offset);
  if (written > 0 && is_open_on(descriptor, is_watched)) count_event();
  return written;
}

int rename(const char* from, const char* to) {
  const int result = renameat(AT_FDCWD, from, AT_FDCWD, to);
  if (result == 0 && (is_watched(to) || (strstr(from, ".checkpoint/") == NULL && is_watched(from)))) count_event();
  return result;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
