#pragma once

#include <chrono>
#include <map>
#include <string>

#include <fmt/format.h>

#include "core/kokkos.hpp"

namespace tamarack::internal {

/// Times the kernels and the vendor's calls of one step, through Kokkos's hooks for profilers.
class KernelShares {
 public:
  /// The largest shares, as text. Each kernel is waited for, so the step is slower than it is otherwise.
  template <class Step>
  static std::string of(const Step& step) {
    namespace tools = Kokkos::Tools::Experimental;
    KernelShares& own = current() = {};
    own.earlier_ = tools::get_callbacks();
    tools::set_begin_parallel_for_callback([](const char* label, std::uint32_t device, std::uint64_t* id) {
      current().begin(label);
      if (current().earlier_.begin_parallel_for != nullptr) current().earlier_.begin_parallel_for(label, device, id);
    });
    tools::set_end_parallel_for_callback([](std::uint64_t id) {
      if (current().earlier_.end_parallel_for != nullptr) current().earlier_.end_parallel_for(id);
      current().end();
    });
    tools::set_push_region_callback([](const char* label) { current().begin(label); });
    tools::set_pop_region_callback([] { current().end(); });
    const Kokkos::Timer whole;
    step();
    const double total = whole.seconds();
    tools::set_callbacks(own.earlier_);
    return own.describe(total);
  }

 private:
  static KernelShares& current() {
    static KernelShares shares;
    return shares;
  }

  void begin(std::string_view label) {
    if (depth_++ > 0) return;
    constexpr std::string_view prefix = "tamarack::";
    label_ = label.substr(label.starts_with(prefix) ? prefix.size() : 0);
    Kokkos::fence();
    started_ = std::chrono::steady_clock::now();
  }

  void end() {
    if (--depth_ > 0) return;
    Kokkos::fence();
    seconds_[label_] += std::chrono::duration<double>(std::chrono::steady_clock::now() - started_).count();
    ++launches_;
  }

  [[nodiscard]] std::string describe(double total) const {
    std::multimap<double, std::string, std::greater<>> ranked;
    double outside = total;
    for (const auto& [label, seconds] : seconds_) {
      ranked.emplace(seconds, label);
      outside -= seconds;
    }
    ranked.emplace(outside, "outside kernels");
    std::string text;
    for (const auto& [seconds, label] : ranked) {
      if (seconds >= 0.02 * total) text += fmt::format("{} {:.0f}%, ", label, 100 * seconds / total);
    }
    return text + fmt::format("in {} launches", launches_);
  }

  Kokkos::Tools::Experimental::EventSet earlier_{};
  std::map<std::string, double> seconds_;
  std::string label_;
  std::chrono::steady_clock::time_point started_;
  int depth_ = 0;
  Index launches_ = 0;
};

}  // namespace tamarack::internal
