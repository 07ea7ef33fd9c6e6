#include "checkpoint/progress_line.hpp"

#include <algorithm>
#include <cstdio>
#include <string>

#include <fmt/format.h>
#include <unistd.h>

#include "core/index.hpp"

namespace tamarack::internal {
namespace {

std::string describe_time(double seconds) {
  if (seconds < 100) return fmt::format("{:.0f} s", seconds);
  return seconds < 6000 ? fmt::format("{:.0f} min", seconds / 60) : fmt::format("{:.1f} h", seconds / 3600);
}

void draw_bar(const std::string& bar) {
  if (ProgressLine::draw != nullptr) return ProgressLine::draw(bar);
  std::fputs(("\r" + bar + "\x1b[K").c_str(), stderr);
}

}  // namespace

ProgressLine::ProgressLine(bool is_shown)
    : start_(std::chrono::steady_clock::now()),
      on_terminal_(draw != nullptr || isatty(STDERR_FILENO) == 1),
      next_(on_terminal_ ? 0.5 : 10) {
  if (!is_shown) next_ = infinity;
}

double ProgressLine::seconds() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
}

void ProgressLine::show(double share) {
  constexpr int width = 30;
  const double now = seconds();
  if (now < next_ || !(share < 1)) return;
  next_ = now + (on_terminal_ ? 0.2 : std::min(now, 300.0));
  std::string text = fmt::format("{}% after {}", static_cast<int>(100 * share), describe_time(now));
  if (share > 0) text += fmt::format(", about {} left", describe_time(now * (1 - share) / share));
  has_bar_ = on_terminal_;
  if (has_bar_) {
    draw_bar(fmt::format("[{:<{}}] {}", std::string(static_cast<std::size_t>(width * share), '#'), width, text));
  } else {
    std::fputs(fmt::format("tamarack: fitted {}\n", text).c_str(), stderr);
  }
}

void ProgressLine::end() {
  if (has_bar_) draw_bar("");
  has_bar_ = false;
}

}  // namespace tamarack::internal
