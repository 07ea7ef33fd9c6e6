#include "io/hdf5/handle.hpp"

#include <cerrno>

#include <tamarack/error.hpp>

#include "core/text.hpp"

namespace tamarack::internal::hdf5 {

void throw_last_error(const std::string& failure) {
  std::string cause = "HDF5 gives no reason";
  const H5E_walk2_t keep_innermost = [](unsigned depth, const H5E_error2_t* error, void* kept) -> herr_t {
    if (depth == 0 && error->desc != nullptr) *static_cast<std::string*>(kept) = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_innermost, &cause);
  // A failed system call is described with buffers and offsets, of which only the system's own words help.
  constexpr std::string_view system_says = "error message = '";
  if (const std::size_t found = cause.find(system_says); found != std::string::npos) {
    const bool locking = cause.starts_with("unable to lock");
    const bool held = cause.find("errno = " + std::to_string(EWOULDBLOCK) + ",") != std::string::npos;
    cause.erase(0, found + system_says.size());
    cause = cause.substr(0, cause.find('\''));
    if (locking) {
      cause = held ? "another program has it open for writing"
                   : "it cannot be locked (" + cause + "); set HDF5_USE_FILE_LOCKING=FALSE";
    }
  }
  throw Error(failure + ": " + printable(cause));
}

}  // namespace tamarack::internal::hdf5
