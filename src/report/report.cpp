#include "report/report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <tamarack/error.hpp>

#include "core/text.hpp"
#include "explain/units.hpp"
#include "model/status_counts.hpp"
#include "report/page.hpp"
#include "report/report_rows.hpp"
#include "report/summary.hpp"

namespace tamarack::internal {
namespace {

constexpr Index most_drawn_terms = 24;
constexpr Index most_overlaid = 30;
constexpr Index most_listed = 10;
constexpr Index worst_drawn = 3;
constexpr double reported_interval = 0.9;

std::string misfit_name(const Family& family) { return family.reweights() ? "mean deviance" : "sigma"; }

double misfit_of(const Model& model, Index group) {
  const HostFits& fits = model.fits;
  return model.basis.formula().family.reweights() ? fits.deviance(group) / static_cast<double>(fits.rows(group))
                                                  : fits.sigma(group);
}

std::string describe_scale(const Formula& formula) {
  const Family& family = formula.family;
  const std::string name = family.reweights() ? "The family is " + family.name() + ". " : "";
  if (family.link == Link::logit) return name + "Terms add to the log-odds.";
  return name + (family.is_linear() ? "" : "Terms add to the logarithm, so an effect of 0.1 is about 10% more.");
}

/// What the root knows of all groups.
struct Overview {
  Overview() = default;
  explicit Overview(const ModelFile& file) {
    file.for_parts([&](const Model& part) {
      counts.add(part);
      for (Index group = 0; group < part.held.size(); ++group) {
        misfits.push_back(misfit_of(part, group));
        if (part.fits.status(group) == Status::ok) fitted.push_back(part.held.begin + group);
      }
    });
    ranking = fitted;
    std::ranges::stable_sort(ranking, std::greater(),
                             [&](Index group) { return std::isnan(misfits[group]) ? -1 : misfits[group]; });
  }

  StatusCounts counts;
  std::vector<double> misfits;
  std::vector<Index> fitted;
  std::vector<Index> ranking;  ///< the worst first
};

/// The stated or the median group, and then the worst.
std::vector<Index> groups_to_draw(const ModelFile& file, const Overview& overview,
                                  const std::optional<std::string>& only, std::vector<std::string>& notes) {
  const std::vector<Index>& ranking = overview.ranking;
  if (only) {
    const Index group = file.find_group(*only, notes);
    if (!std::ranges::binary_search(overview.fitted, group))
      throw Error("group " + in_quotes(file.outline().keys.name(group)) + " has no fit to draw");
    return {group};
  }
  if (ranking.empty()) return {};
  std::vector<Index> groups{ranking[ranking.size() / 2]};
  std::copy_if(ranking.begin(), ranking.begin() + std::min(worst_drawn, std::ssize(ranking)),
               std::back_inserter(groups), [median = groups[0]](Index group) { return group != median; });
  return groups;
}

class Report {
 public:
  /// `scores` is null where there is no data.
  Report(const ModelFile& file, const Overview& overview, const Scores* scores)
      : file_(file),
        outline_(file.outline()),
        formula_(outline_.basis.formula()),
        overview_(overview),
        scores_(scores),
        time_encoding_(input_encoding(outline_)),
        page_("A model of " + shortened(formula_.target, 80)) {}

  void introduce(const std::vector<std::string>& notes) {
    const StatusCounts& counts = overview_.counts;
    std::string formula = formula_.text;
    std::ranges::replace_if(formula, [](unsigned char byte) { return byte < ' '; }, ' ');
    page_.code(shortened(formula, 4000));
    const std::string keys = fmt::format("{}", fmt::join(outline_.keys.columns, ", "));
    page_.paragraph(fmt::format("{}{}: {} ok, {} empty, {} failed. {} each, from {} in all.",
                                counted(outline_.groups(), "group"), keys.empty() ? "" : " by " + keys,
                                counts.with(Status::ok), counts.with(Status::empty), counts.failed(),
                                counted(outline_.basis.full().size(), "coefficient"), counted(counts.rows(), "row")));
    if (const std::string scale = describe_scale(formula_); !scale.empty()) page_.paragraph(scale);
    if (outline_.options.adapt)
      page_.paragraph("Each forecast adapts to " + describe_horizon(outline_.options.horizon) +
                      ". The curves are those of the fit.");
    for (const std::string& line : counts.describe_advice(outline_)) page_.paragraph("Advice: " + line + ".");
    for (const std::string& line : counts.describe_omissions(outline_)) page_.paragraph("In the fit, " + line + ".");
    for (const std::string& line : notes) page_.paragraph("In this table, " + line + ".");
    if (std::ssize(formula_.terms) > drawn_terms())
      page_.paragraph(fmt::format("The first {} terms are drawn.", drawn_terms()));
    if (!outline_.options.covariance)
      page_.paragraph("The curves have no bands, since the model was fitted without --covariance.");
    if (scores_ != nullptr) page_.table({score_header(""), score_cells("All groups", scores_->total())});
  }

  /// `rows` is null where there is no data.
  void draw_group(Index group, const std::string& role, bool open, const FittedRows* rows) {
    const Model model = file_.load({group, group + 1}, true);
    page_.begin_part(outline_.groups() == 1 ? "The fit" : role + shortened(outline_.keys.name(group), 80), open);
    page_.paragraph(fmt::format("{} fitted, with edf {} and {} {}. Terms are centred{}.",
                                counted(model.fits.rows(0), "row"), brief(model.fits.edf(0)),
                                misfit_name(formula_.family), brief(misfit_of(model, 0)),
                                model.options.covariance ? ", and have 95% bands" : ""));
    TermTracer tracer(ExecutionSpace(), model);
    std::string figures;
    for (Index term = 0; term < drawn_terms(); ++term)
      figures += term_chart(formula_.terms[term].label, tracer.trace(term), time_encoding_);
    page_.figures(figures);
    if (rows != nullptr && !rows->actual.empty()) {
      if (std::ssize(rows->actual) == most_drawn_rows)
        page_.paragraph(fmt::format("These charts show the last {} rows.", most_drawn_rows));
      page_.figures(fit_charts(*rows, formula_) + series_charts(*rows, formula_) +
                    forecast_charts(*rows, formula_, reported_interval));
    }
    page_.end_part();
  }

  void compare_groups(const FittedRows& sample) {
    const Index fitted = std::ssize(overview_.fitted);
    if (fitted < 2) return;
    const Index count = std::min(most_overlaid, fitted);
    std::vector<std::vector<TermCurve>> curves(drawn_terms());
    for (Index i = 0; i < count; ++i) {
      const Index group = overview_.fitted[i * (fitted - 1) / (count - 1)];
      const Model model = file_.load({group, group + 1});
      TermTracer tracer(ExecutionSpace(), model);
      for (Index term = 0; term < drawn_terms(); ++term) {
        if (i == 0 || curves[term][0].dimensions.size() == 1) curves[term].push_back(tracer.trace(term));
      }
    }
    std::string figures;
    for (Index term = 0; term < drawn_terms(); ++term) {
      if (curves[term].size() > 1) figures += overlay_chart(formula_.terms[term].label, curves[term], time_encoding_);
    }
    page_.heading("Across groups");
    page_.paragraph(fmt::format("The curves of {} of the {} fitted groups{}.", count, fitted,
                                scores_ != nullptr ? ", and a sample of the rows of all" : ""));
    page_.figures(figures + (scores_ != nullptr ? fit_charts(sample, formula_) : ""));
  }

  void list_worst() {
    if (overview_.ranking.size() < 2) return;
    std::vector<std::vector<std::string>> rows{scores_ != nullptr ? score_header("group")
                                                                  : std::vector<std::string>{"group"}};
    rows[0].emplace_back(misfit_name(formula_.family) + " of the fit");
    for (Index i = 0; i < std::min(most_listed, std::ssize(overview_.ranking)); ++i) {
      const Index group = overview_.ranking[i];
      const std::string name = shortened(outline_.keys.name(group), 80);
      rows.emplace_back(scores_ != nullptr ? score_cells(name, scores_->of(group)) : std::vector{name})
          .push_back(brief(overview_.misfits[group]));
    }
    page_.heading(scores_ != nullptr ? "The worst groups, by RMSE"
                                     : "The worst groups, by " + misfit_name(formula_.family));
    page_.table(rows);
  }

  [[nodiscard]] std::string finish() const { return page_.finish(); }

 private:
  [[nodiscard]] std::vector<std::string> score_header(const std::string& first) const {
    std::vector<std::string> cells{first, "rows", "RMSE", "MAE", "MAPE %", "bias"};
    if (scores_->columns().has_interval)
      cells.insert(cells.end(), {fmt::format("coverage of {:.0f}% intervals", 100 * reported_interval), "their width"});
    return cells;
  }
  [[nodiscard]] std::vector<std::string> score_cells(const std::string& name, const Errors& own) const {
    std::vector<std::string> cells{shortened(name, 80), std::to_string(own.rows), brief(own.rmse),
                                   brief(own.mae),      brief(own.mape),          brief(own.bias)};
    if (scores_->columns().has_interval)
      cells.insert(cells.end(), {std::isnan(own.coverage) ? brief(missing) : fmt::format("{:.1f}%", 100 * own.coverage),
                                 brief(own.width)});
    return cells;
  }
  [[nodiscard]] Index drawn_terms() const { return std::min(most_drawn_terms, std::ssize(formula_.terms)); }

  const ModelFile& file_;
  const Model& outline_;
  const Formula& formula_;
  const Overview& overview_;
  const Scores* scores_;
  TimeEncoding time_encoding_;
  Page page_;
};

}  // namespace

ForecastOptions options_to_report(const Model& model) {
  const bool has_interval = (model.options.adapt || model.options.covariance) &&
                            model.basis.formula().family.traits().distribution != Distribution::none;
  return {.interval = has_interval ? std::optional(reported_interval) : std::nullopt, .with_adaptation = true};
}

std::string report_page(const ModelFile& file, Forecaster* forecaster, const std::optional<std::string>& only,
                        const Communicator& ranks, Outcome& outcome) {
  const std::string& target = file.outline().basis.formula().target;
  std::unique_ptr<Scores> scores;
  FittedRows sample;
  if (forecaster != nullptr) {
    scores = std::make_unique<Scores>(forecaster->shard(), file.outline().basis.formula(), forecaster->columns());
    sample = score_and_sample(*forecaster, target, *scores);
    outcome.notes = forecaster->unpredicted().describe();
  }
  const std::vector<std::string> table_notes = outcome.notes;
  Overview overview;
  std::vector<Index> drawn;
  ranks.collective_try([&] {
    if (!ranks.is_root()) return;
    overview = Overview(file);
    if (scores) overview.ranking = scores->ranking();
    drawn = groups_to_draw(file, overview, only, outcome.notes);
  });
  ranks.broadcast(drawn);
  const std::vector<FittedRows> rows = scores ? latest_rows(*forecaster, target, drawn) : std::vector<FittedRows>();

  std::string html;
  ranks.collective_try([&] {
    if (!ranks.is_root()) return;
    Report report(file, overview, scores.get());
    const auto draw = [&](std::size_t i, const std::string& role) {
      report.draw_group(drawn[i], role, i == 0, scores ? &rows[i] : nullptr);
    };
    report.introduce(table_notes);
    if (!drawn.empty()) draw(0, only ? "Group " : "The median group: ");
    report.compare_groups(sample);
    report.list_worst();
    for (std::size_t i = 1; i < drawn.size(); ++i) draw(i, "Group ");
    html = report.finish();
  });
  return html;
}

}  // namespace tamarack::internal
