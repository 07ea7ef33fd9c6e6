#include "report/page.hpp"

#include <fmt/format.h>

#include "report/plot.hpp"

namespace tamarack::internal {
namespace {

constexpr std::string_view page_head = R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
body { margin: 0; font: 15px/1.45 system-ui, sans-serif; color: #1d2733; background: #fff }
main { max-width: 1100px; margin: auto; padding: 8px 20px 40px; overflow-wrap: anywhere }
h1 { font-size: 24px; margin: 16px 0 8px }
h2, summary { font-size: 18px; font-weight: 600; margin: 22px 0 6px; padding-top: 10px; border-top: 1px solid #dde3ea }
summary { cursor: pointer }
p { margin: 6px 0; color: #46525f }
pre { margin: 0; padding: 8px 12px; white-space: pre-wrap; background: #f3f6f9; border-radius: 4px }
table { margin: 10px 0; border-collapse: collapse; font-variant-numeric: tabular-nums }
td, th { padding: 2px 0 2px 22px; text-align: right; border-bottom: 1px solid #e8ecf1 }
td:first-child, th:first-child { padding-left: 0; text-align: left }
.figures { display: grid; grid-template-columns: repeat(auto-fill, minmax(300px, 1fr)); gap: 6px 14px; align-items: end }
figure { margin: 6px 0 0 } figure.wide { grid-column: 1 / -1 }
figcaption { font-size: 13px; font-weight: 600 } small { font-weight: 400; color: #5b6875 }
text { font-size: 10px; fill: #46525f; text-anchor: middle } text.end { text-anchor: end }
path[class] { fill: none; stroke: #1769aa; stroke-linejoin: round }
path.grid { stroke: #e8ecf1 } path.rule { stroke: #c2452d } path.band { fill: #1769aa2e; stroke: none }
path.fit { stroke-width: 2 } path.thin { stroke-opacity: .8 } path.faint { stroke-opacity: .35 }
path.actual { stroke: #98a3ae } path.bar { stroke-width: 5.5 } path.stem { stroke-width: 2.5 }
path.range { stroke: #1769aa55; stroke-width: 4 } path.level { stroke-width: 6; stroke-linecap: round }
path.dot { stroke-width: 2.5; stroke-linecap: round; stroke-opacity: .55 }
</style>
)";

}  // namespace

Page::Page(const std::string& title) : html_(page_head) {
  element("title", title);
  html_ += "</head><body><main>\n";
  element("h1", title);
}

void Page::element(std::string_view tag, const std::string& text) {
  html_ += fmt::format("<{0}>{1}</{0}>\n", tag, escaped(text));
}

void Page::heading(const std::string& text) { element("h2", text); }
void Page::paragraph(const std::string& text) { element("p", text); }
void Page::code(const std::string& text) { element("pre", text); }
void Page::figures(const std::string& html) { html_ += "<div class=\"figures\">\n" + html + "</div>\n"; }

void Page::table(const std::vector<std::vector<std::string>>& rows) {
  html_ += "<table>";
  for (const std::vector<std::string>& cells : rows) {
    html_ += "<tr>";
    for (const std::string& cell : cells) element(&cells == rows.data() ? "th" : "td", cell);
    html_ += "</tr>";
  }
  html_ += "</table>\n";
}

void Page::begin_part(const std::string& title, bool open) {
  html_ += open ? "<details open>" : "<details>";
  element("summary", title);
}

void Page::end_part() { html_ += "</details>\n"; }

}  // namespace tamarack::internal
