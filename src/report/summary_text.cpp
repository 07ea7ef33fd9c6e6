#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/text.hpp"
#include "model/status_counts.hpp"
#include "report/formats.hpp"
#include "report/summary.hpp"

namespace tamarack::internal {
namespace {

constexpr Index most_groups = 5;

/// The least and the greatest value of each column of a field.
class Ranges {
 public:
  void add(const HostMatrix<double>& by_group) {
    ends_.resize(by_group.extent(1), {missing, missing});
    for (std::size_t group = 0; group < by_group.extent(0); ++group) {
      for (std::size_t column = 0; column < ends_.size(); ++column) {
        auto& [least, greatest] = ends_[column];
        least = std::fmin(least, by_group(group, column));
        greatest = std::fmax(greatest, by_group(group, column));
      }
    }
  }

  [[nodiscard]] std::string describe(Index column, bool in_hundredths = true) const {
    const auto rounded = [=](double value) {
      return brief(in_hundredths ? std::round(100 * value) / 100 + 0.0 : value);
    };
    const auto [least, greatest] = ends_[column];
    return rounded(least) == rounded(greatest) ? rounded(least) : rounded(least) + " to " + rounded(greatest);
  }

 private:
  std::vector<std::pair<double, double>> ends_;
};

/// All that the screen says of all groups.
struct Digest {
  StatusCounts counts;
  Ranges ap;
  Ranges term_edf;
  std::array<Index, solver_names.size()> groups{};  ///< by solver, as are the most iterations
  std::array<Index, solver_names.size()> iterations{};
  Ranges gamma;
  Ranges dispersion;
  std::map<Index, Index> uneven;  ///< groups with quantile knots, by margin

  void add(const Model& part) {
    counts.add(part);
    ap.add(part.fits.ap);
    term_edf.add(part.fits.term_edf);
    gamma.add(HostMatrix<double>(part.fits.gamma.data(), part.held.size(), 1));
    dispersion.add(HostMatrix<double>(part.fits.dispersion.data(), part.held.size(), 1));
    for (Index group = 0; group < part.held.size(); ++group) {
      for (Index margin = 0; part.basis.state_size() > 0 && margin < std::ssize(part.basis.formula().margins);
           ++margin) {
        if (part.basis.has_quantile_knots(margin, row_of(part.fits.state, group))) ++uneven[margin];
      }
      const auto solver = static_cast<std::size_t>(part.fits.solver(group));
      ++groups.at(solver);
      iterations.at(solver) = std::max(iterations.at(solver), part.fits.iterations(group));
    }
  }
};

std::string describe_ap(const Model& model, const Digest& digest, Index margin) {
  const bool tuned = penalty_source(model.basis.formula().penalties[margin], model.options) == PenaltySource::tuned;
  const char* criterion = model.options.criterion == Criterion::reml ? " (REML)" : " (GCV)";
  return digest.ap.describe(margin) + (tuned ? criterion : "");
}

std::string describe_inputs(const Basis& basis) {
  std::vector<std::string> periods;
  std::vector<std::string> levels;
  for (std::size_t input = 0; input < basis.levels_and_periods().size(); ++input) {
    const Input& use = basis.formula().inputs[input];
    const LevelsAndPeriod& levels_and_periods = basis.levels_and_periods()[input];
    if (use.kind == Input::Kind::cycle)
      periods.push_back(fmt::format("{} {:.10g}", use.name(), levels_and_periods.period));
    if (use.has_levels()) levels.push_back(fmt::format("{} {}", use.name(), levels_and_periods.levels.size()));
    if (levels_and_periods.levels.has_blank()) levels.back() += " (one is the blank \"\")";
  }
  const auto line = [](const std::string& title, const std::vector<std::string>& items) {
    return items.empty() ? "" : title + shortened(fmt::format("{}", fmt::join(items, ", ")), 150) + "\n";
  };
  return line("periods  ", periods) + line("levels   ", levels);
}

std::string describe_knots(const Basis& basis, const Digest& digest) {
  std::vector<std::string> parts;
  parts.reserve(digest.uneven.size());
  for (const auto& [margin, groups] : digest.uneven)
    parts.push_back(basis.formula().terms[basis.penalty_blocks()[margin].term].label + " in " +
                    counted(groups, "group"));
  return parts.empty()
             ? ""
             : "knots    at quantiles for " + shortened(fmt::format("{}", fmt::join(parts, ", ")), 150) + "\n";
}

std::string describe_solvers(const Digest& digest) {
  const auto& groups = digest.groups;
  const auto& iterations = digest.iterations;
  std::vector<std::string> parts;
  for (auto solver = static_cast<std::size_t>(Solver::direct); solver < groups.size(); ++solver) {
    if (groups.at(solver) == 0) continue;
    parts.push_back(fmt::format("{} for {}", solver_names.at(solver), counted(groups.at(solver), "group")));
    if (iterations.at(solver) > 0) parts.back() += ", in up to " + counted(iterations.at(solver), "iteration");
  }
  return parts.empty() ? "" : fmt::format("solver   {}\n", fmt::join(parts, "; "));
}

std::string term_table(const Model& model, const Digest& digest) {
  const std::vector<Term>& terms = model.basis.formula().terms;
  std::string text = fmt::format("{} {:>7} {:>16}  ap\n", label_cell("term"), "columns", "edf");
  for (Index index = 0; index < std::ssize(terms); ++index) {
    const Term& term = terms[index];
    std::vector<std::string> ap;
    for (int margin = term.has_by ? 1 : 0; margin < term.margins; ++margin)
      ap.push_back(describe_ap(model, digest, term.first_margin + margin));
    text += fmt::format("{} {:>7} {:>16}  {}\n", label_cell(term.label), model.basis.full().columns(index).size(),
                        digest.term_edf.describe(index), fmt::join(ap, ", "));
  }
  return text;
}

std::string group_table(const Model& model) {
  std::vector<std::string> lines{label_cell("group") + " status"};
  const Index shown = std::min(model.held.size(), most_groups);
  for (Index group = 0; group < shown; ++group)
    lines.push_back(fmt::format("{} {:<6}", label_cell(model.keys.name(group)), status_name(model.fits.status(group))));
  std::map<int, std::vector<std::string>> columns;
  const auto add_column = [&]<class View>(const ResultField& field, const View& view) {
    if (field.screen_column == 0) return;
    std::vector<std::string>& cells = columns[field.screen_column] = {field.name};
    for (const auto value : values_of(view, {0, shown}))
      cells.push_back(std::is_floating_point_v<decltype(value)> ? brief(static_cast<double>(value))
                                                                : std::to_string(static_cast<Index>(value)));
  };
  for_each_result(add_column, model.fits);
  for (const auto& [place, cells] : columns) {
    for (std::size_t line = 0; line < lines.size(); ++line) lines[line] += fmt::format(" {:>10}", cells[line]);
  }
  const std::string text = fmt::format("{}\n", fmt::join(lines, "\n"));
  return text + and_more(model.groups(), most_groups, "more group");
}

/// `model` holds at least the groups that are shown.
std::string describe_model(const Model& model, const Digest& digest) {
  const StatusCounts& counts = digest.counts;
  const std::string keys = fmt::format("{}", fmt::join(model.keys.columns, ","));
  std::string text = "formula  " + shortened(model.basis.formula().text, 230) + "\n";
  if (const Family& family = model.basis.formula().family; family.reweights()) {
    text += "family   " + family.name();
    if (const std::string found = digest.dispersion.describe(0, false); found != brief(missing))
      text += ", with dispersion " + found;
    text += "\n";
  }
  if (!model.options.scale.empty()) text += "scale    " + shortened(model.options.scale, 230) + "\n";
  if (model.options.adapt) text += "adapts   to " + describe_horizon(model.options.horizon) + "\n";
  text += fmt::format("groups   {}{}: {} ok, {} empty, {} failed\n", model.groups(),
                      keys.empty() ? "" : " by " + shortened(keys, label_width), counts.with(Status::ok),
                      counts.with(Status::empty), counts.failed());
  text += fmt::format("size     {} per group, {} used\n", counted(model.basis.full().size(), "coefficient"),
                      counted(counts.rows(), "row"));
  text += describe_solvers(digest) + describe_inputs(model.basis) + describe_knots(model.basis, digest);
  if (const std::string gamma = digest.gamma.describe(0); gamma != "1" && counts.with(Status::ok) > 0)
    text += "gamma    " + gamma + " rows count as one\n";
  for (const std::string& line : counts.describe_omissions(model)) text += "note     " + line + "\n";
  for (const std::string& line : counts.describe_advice(model)) text += "advice   " + line + "\n";
  return text + "\n" + term_table(model, digest) + "\n" + group_table(model);
}

}  // namespace

std::string summary_text(const ModelFile& stored) {
  Digest digest;
  stored.for_parts([&](const Model& part) { digest.add(part); });
  return describe_model(stored.load({0, std::min(stored.outline().groups(), most_groups)}), digest);
}

std::string summary_text(const Model& model) {
  Digest digest;
  digest.add(model);
  return describe_model(model, digest);
}

}  // namespace tamarack::internal
