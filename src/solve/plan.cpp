#include "solve/plan.hpp"

#include <algorithm>

#include <tamarack/error.hpp>

#include "core/text.hpp"
#include "design/gram.hpp"

namespace tamarack {

void require_memory(const char* what, double bytes, double memory) {
  if (bytes <= memory) return;
  throw Error(std::string(what) + " needs " + describe_bytes(bytes) + " of memory, but only " + describe_bytes(memory) +
              " can be used");
}

Plan make_plan(Index groups, int coefficients, int workers, double memory) {
  constexpr double cache_per_worker = device_is_host ? 1e6 : 1e5;
  constexpr int largest_side = 40'000;  // its square is still an int, as LAPACK needs
  const double side = gram_side(coefficients);
  const double matrix = 8 * side * side;
  const double results = 8.0 * static_cast<double>(groups) * coefficients;
  const std::string job = "the model is too large: solving " + counted(groups, "group") + " of " +
                          counted(coefficients, "coefficient") + " each";
  // A group has its Gram matrix and its factor, and a worker up to two more.
  require_memory(job.c_str(), results + 4 * matrix, memory);
  if (side > largest_side) throw Error(job + " is past the limit of " + counted(largest_side, "coefficient"));

  const double free = memory - results;
  const bool small = 16 * matrix <= cache_per_worker * 8;
  const double wanted = std::max(cache_per_worker / (2 * matrix), small ? 16.0 : 1.0) * workers;
  const double spare = workers == 1 ? 0 : (small ? 4.0 : 1.0) * workers;
  Plan plan;
  plan.batch_groups =
      std::clamp(static_cast<Index>(std::min(wanted, free / (8 * matrix))), Index{1}, std::max<Index>(groups, 1));
  plan.spare_segments = static_cast<Index>(std::min(spare, (free - 4 * matrix) / (8 * matrix)));
  plan.worker_memory = free / 4;
  return plan;
}

}  // namespace tamarack
