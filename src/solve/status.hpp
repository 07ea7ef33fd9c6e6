#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace tamarack::internal {

/// How a group's fit ended. Model files store these numbers, so new ones go at the end.
enum class Status : std::int8_t {
  ok,
  empty,
  overflow,
  unsettled,
  outside_range,
  not_converged,
  too_stiff,
  irls_not_converged
};

/// How a group's system was solved. Model files store these numbers too.
enum class Solver : std::int8_t { none, direct, banded, cg };

inline constexpr std::array<std::string_view, 4> solver_names{"none", "direct", "banded", "cg"};

/// Why a group is not `ok`, by Status.
inline constexpr std::array<std::string_view, 8> status_reasons{
    "",
    "no usable row",
    "its values or weights are too large for double precision",
    "the system is too ill-conditioned to solve exactly; raise ap, drop a nearly collinear term or set --jitter",
    "an input lies wholly on the wrong side of its min= or max=",
    "conjugate gradients did not converge; raise --max-iterations or ap, or use --solver direct",
    "a penalty is too stiff for an iterative solve; lower ap or use a smaller basis",
    "the family's reweighted solves did not converge; raise ap, or use fewer terms",
};

constexpr bool has_failed(Status status) { return status != Status::ok && status != Status::empty; }

constexpr std::string_view status_name(Status status) {
  if (has_failed(status)) return "failed";
  return status == Status::ok ? "ok" : "empty";
}

}  // namespace tamarack::internal
