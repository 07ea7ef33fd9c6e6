#include "report/plot.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>

#include "core/text.hpp"

namespace tamarack::internal {
namespace {

constexpr double plot_height = 230;
constexpr double left_margin = 56;
constexpr double right_margin = 14;
constexpr double top_margin = 8;
constexpr double bottom_margin = 38;

/// With room at its ends, even for one value or none.
PlotAxis padded(PlotAxis axis, double share) {
  if (axis.low > axis.high) axis.low = axis.high = 0;
  double room = axis.levels.empty() ? share * axis.high - share * axis.low : 0.5;
  const double size = std::max(std::fabs(axis.low), std::fabs(axis.high));
  if (axis.levels.empty() && axis.high - axis.low <= 1e-12 * size) room = size > 1e-290 ? 0.01 * size : 1;
  axis.low = std::max(axis.low - room, -1e307);
  axis.high = std::min(axis.high + room, 1e307);
  return axis;
}

double share_of(const PlotAxis& axis, double value) {
  return std::clamp((value - axis.low) / (axis.high - axis.low), -0.02, 1.02);
}

}  // namespace

std::string escaped(std::string_view text) {
  std::string safe;
  for (const char letter : printable(text)) {
    const bool special = std::string_view("&<>\"'").find(letter) != std::string_view::npos;
    safe += special ? fmt::format("&#{};", static_cast<int>(letter)) : std::string(1, letter);
  }
  return safe;
}

PlotAxis& PlotAxis::cover(Series values) {
  for (const double value : values) {
    if (!std::isfinite(value)) continue;
    low = std::min(low, value);
    high = std::max(high, value);
  }
  return *this;
}

Plot::Plot(PlotAxis x, PlotAxis y, bool wide)
    : x_(padded(std::move(x), 0.02)), y_(padded(std::move(y), 0.04)), width_(wide ? 1080 : 350) {
  draw_axes();
}

double Plot::across(double x) const { return left_margin + share_of(x_, x) * (width_ - left_margin - right_margin); }
double Plot::down(double y) const {
  return top_margin + (1 - share_of(y_, y)) * (plot_height - top_margin - bottom_margin);
}

std::string Plot::point(char command, double x, double y) const {
  return fmt::format("{}{:.1f} {:.1f}", command, across(x), down(y));
}

void Plot::add_path(const std::string& steps, std::string_view style) {
  if (!steps.empty()) body_ += fmt::format(R"(<path class="{}" d="{}"/>)", style, steps);
}

void Plot::draw_axes() {
  std::string lines;
  for (const Tick& tick : ticks_of(x_, width_ > 400 ? 10 : 5)) {
    lines += point('M', tick.value, y_.low) + point('L', tick.value, y_.high);
    body_ += fmt::format(R"(<text x="{:.1f}" y="{}">{}</text>)", across(tick.value), plot_height - bottom_margin + 14,
                         escaped(tick.label));
  }
  for (const Tick& tick : ticks_of(y_, 5)) {
    lines += point('M', x_.low, tick.value) + point('L', x_.high, tick.value);
    body_ += fmt::format(R"(<text class="end" x="{}" y="{:.1f}">{}</text>)", left_margin - 5, down(tick.value) + 3,
                         escaped(tick.label));
  }
  add_path(lines, "grid");
  body_ += fmt::format(R"-(<text x="{}" y="{}">{}</text><text transform="translate(9 {})rotate(-90)">{}</text>)-",
                       (left_margin + width_ - right_margin) / 2, plot_height - 6, escaped(shortened(x_.title, 50)),
                       (plot_height - bottom_margin) / 2, escaped(shortened(y_.title, 32)));
}

void Plot::line(Series x, Series y, std::string_view style) {
  std::string steps;
  char command = 'M';
  for (std::size_t first = 0, last = 0; first < x.size(); first = last) {
    std::optional<std::size_t> lowest;
    std::size_t highest = 0;
    for (last = first; last < x.size() && (last == first || std::fabs(across(x[last]) - across(x[first])) < 1);
         ++last) {
      if (!std::isfinite(x[last] + y[last])) continue;
      if (!lowest || y[last] > y[highest]) highest = last;
      if (!lowest || y[last] < y[*lowest]) lowest = last;
    }
    if (lowest) steps += point(command, x[first], y[std::min(*lowest, highest)]);
    if (lowest && *lowest != highest) steps += point('L', x[first], y[std::max(*lowest, highest)]);
    command = lowest ? 'L' : 'M';
  }
  add_path(steps, style);
}

void Plot::band(Series x, Series low, Series high) {
  std::string steps;
  for (std::size_t i = 0; i < 2 * x.size(); ++i) {
    const std::size_t at = i < x.size() ? i : 2 * x.size() - 1 - i;
    const double y = i < x.size() ? low[at] : high[at];
    if (std::isfinite(x[at] + y)) steps += point(steps.empty() ? 'M' : 'L', x[at], y);
  }
  add_path(steps, "band");
}

void Plot::dots(Series x, Series y, std::string_view style) {
  std::string steps;
  for (std::size_t i = 0; i < x.size(); ++i) {
    if (std::isfinite(x[i] + y[i])) steps += point('M', x[i], y[i]) + "h0";
  }
  add_path(steps, style);
}

void Plot::stems(Series x, Series from, Series to, std::string_view style) {
  std::string steps;
  for (std::size_t i = 0; i < x.size(); ++i) {
    if (std::isfinite(x[i] + from[i] + to[i])) steps += point('M', x[i], from[i]) + point('L', x[i], to[i]);
  }
  add_path(steps, style);
}

double Plot::cells(Series x, Series y, Series values) {
  constexpr int shades = 10;
  const PlotAxis range = PlotAxis().cover(values);
  const double deepest = std::max({-range.low, range.high, 1e-300});
  const auto half = [](Series steps) { return steps.size() > 1 ? (steps[1] - steps[0]) / 2 : 0.5; };
  std::array<std::string, 2 * shades + 1> paths;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!std::isfinite(values[i])) continue;
    const double own_x = x[i % x.size()];
    const double own_y = y[i / x.size()];
    paths.at(static_cast<std::size_t>(std::lround(shades * (1 + values[i] / deepest)))) +=
        fmt::format("M{:.0f} {:.0f}H{:.0f}V{:.0f}H{:.0f}z", across(own_x - half(x)), down(own_y - half(y)),
                    across(own_x + half(x)), down(own_y + half(y)), across(own_x - half(x)));
  }
  for (int shade = -shades; shade <= shades; ++shade) {
    const std::string& steps = paths.at(shade + shades);
    if (!steps.empty())
      body_ += fmt::format(R"-(<path fill="hsl({} 65% {}%)" d="{}"/>)-", shade < 0 ? 212 : 12, 97 - 6 * std::abs(shade),
                           steps);
  }
  return deepest;
}

std::string Plot::figure(const std::string& title, const std::string& remark) const {
  return fmt::format(
             R"(<figure{}><figcaption>{} <small>{}</small></figcaption><svg role="img" viewBox="0 0 {} {}">{}</svg></figure>)",
             width_ > 400 ? R"( class="wide")" : "", escaped(shortened(title, 120)), escaped(shortened(remark, 200)),
             width_, plot_height, body_) +
         "\n";
}

}  // namespace tamarack::internal
