#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace tamarack {

/// How a group's fit ended. Model files store these numbers, so new ones go at the end.
enum class Status : std::int8_t { ok, empty, overflow, unsettled, outside_range };

/// How a group's system was solved. Model files store these numbers too.
enum class Solver : std::int8_t { none, direct };

inline constexpr std::array<std::string_view, 2> solver_names{"none", "direct"};

/// Why a group is not `ok`, by Status.
inline constexpr std::array<std::string_view, 5> status_reasons{
    "",
    "no usable row",
    "its values or weights are too large for double precision",
    "the system is too ill-conditioned to solve exactly; raise ap, drop a nearly collinear term or set --jitter",
    "an input lies wholly on the wrong side of its min= or max=",
};

constexpr bool has_failed(Status status) { return status != Status::ok && status != Status::empty; }

constexpr std::string_view status_name(Status status) {
  if (has_failed(status)) return "failed";
  return status == Status::ok ? "ok" : "empty";
}

}  // namespace tamarack
