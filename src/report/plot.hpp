// Charts as inline SVG, which report/page.cpp styles by class.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "time/calendar.hpp"

namespace tamarack::internal {

/// Users' text as HTML shows it, and nothing more.
std::string escaped(std::string_view text);

using Series = std::span<const double>;

struct PlotAxis {
  /// Widens the range to the finite ones.
  PlotAxis& cover(Series values);

  std::string title;
  std::vector<std::string> levels{};  ///< the names of 0, 1, ...
  std::optional<Calendar> dates{};    ///< if the values are seconds since 1970
  double low = infinity;
  double high = -infinity;
};

/// Points that are not finite are left out. `style` is a class of the page.
class Plot {
 public:
  Plot(PlotAxis x, PlotAxis y, bool wide = false);

  /// Where points outnumber pixels, it keeps each pixel's highest and lowest.
  void line(Series x, Series y, std::string_view style);
  void band(Series x, Series low, Series high);
  void dots(Series x, Series y, std::string_view style);
  void stems(Series x, Series from, Series to, std::string_view style);

  /// A surface over even steps, of which `x` run fastest. Returns the value that has the deepest colour.
  double cells(Series x, Series y, Series values);

  [[nodiscard]] std::string figure(const std::string& title, const std::string& remark = "") const;

 private:
  [[nodiscard]] double across(double x) const;
  [[nodiscard]] double down(double y) const;
  [[nodiscard]] std::string point(char command, double x, double y) const;
  void add_path(const std::string& steps, std::string_view style);
  void draw_axes();

  PlotAxis x_;
  PlotAxis y_;
  double width_;
  std::string body_;
};

struct Tick {
  double value;
  std::string label;
};

/// About `count` round numbers or dates, or the levels' names.
std::vector<Tick> ticks_of(const PlotAxis& axis, int count);

}  // namespace tamarack::internal
