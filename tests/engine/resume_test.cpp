// A fit that is stopped after any step ends where an unbroken one does.
#include "engine/fixtures.hpp"

namespace tamarack::internal::test {
namespace {

using Stage = ResumeStore::Stage;

/// Stops a fit each time that it has kept so many steps of one stage.
class Interrupter : public FitMonitor {
 public:
  struct Stop {};

  Interrupter(Stage stage, int every) : stage_(stage), every_(every) {}

  [[nodiscard]] double interval() const override { return 0; }
  [[nodiscard]] bool is_due() const override { return true; }
  [[nodiscard]] bool has(Stage stage, Index group) const override { return kept_.contains({stage, group}); }
  [[nodiscard]] Bytes recall(Stage stage, Index group) override {
    return has(stage, group) ? kept_[{stage, group}] : Bytes();
  }

  void keep(Stage stage, Index group, const Bytes& state) override {
    kept_[{stage, group}] = state;
    if (stage == stage_ && ++count_ % every_ == 0 && ++stops <= most_stops) throw Stop();
  }

  int stops = 0;
  int most_stops = 1000;

 private:
  Stage stage_;
  int every_;
  int count_ = 0;
  std::map<std::pair<Stage, Index>, Bytes> kept_;
};

Model fit_until_done(const Data& data, const std::string& text, const FitOptions& options, Interrupter& interrupter) {
  while (true) {
    try {
      // What `tamarack::fit` and the program call, here with a monitor of our own.
      const internal::Model model =
          internal::fit(ExecutionSpace(), dataset_of(data), Formula::parse(text), options, {}, interrupter);
      return opened(Access::publish(model));
    } catch (const Interrupter::Stop&) {  // NOLINT(bugprone-empty-catch): the next round goes on
    }
  }
}

TEST(Resuming, IterationsThatGoOnDoNotStopEarly) {
  const Data train = sample(1, 600);
  const std::string formula = "y ~ s(x, k=30) + te(s(x, k=6), s(z, k=6)) + c(day)";
  const Values exact = predict(fit(train, formula, with_ap(-6)), train);
  for (const Preconditioning kind : {Preconditioning::automatic, Preconditioning::jacobi}) {
    FitOptions options = with_ap(-6);
    options.solving = {SolverChoice::cg, kind};
    const Index iterations = fit(train, formula, options).fits.iterations(0);
    for (const Index after : {Index{1}, iterations / 2, iterations * 3 / 4, iterations - 1}) {
      Interrupter interrupter(Stage::iteration, static_cast<int>(std::max<Index>(1, after)));
      interrupter.most_stops = 1;
      const Model model = fit_until_done(train, formula, options, interrupter);
      // Teams add in any order, so a run may end before the last of these stops.
      const bool may_end_first = team_threads > 1 && after == iterations - 1;
      EXPECT_GE(interrupter.stops, may_end_first ? 0 : 1) << after;
      EXPECT_EQ(interrupter.stops > 0, model.fits.iterations(0) > after);
      EXPECT_LT(distance(predict(model, train), exact), 1e-4 * deviation(train.at("y"))) << after;
      EXPECT_LT(model.fits.iterations(0), 2 * iterations) << after;
    }
  }
}

TEST(Resuming, APooledSearchTakesTheSamePath) {
  const Data train = sample(2, 900, 6);
  FitOptions options = tuned(grouped());
  options.pool = true;
  Interrupter interrupter(Stage::exact_tuning, 1);
  EXPECT_LT(distance(predict(fit_until_done(train, "y ~ s(x) + s(z)", options, interrupter), train),
                     predict(fit(train, "y ~ s(x) + s(z)", options), train)),
            1e-9);
  EXPECT_GT(interrupter.stops, 3);
}

TEST(Resuming, ALongGroupAmongShortOnesIsSummedInSteps) {
  if (Workers(ExecutionSpace()).count() > 64)
    GTEST_SKIP() << "a group that is long for so many workers is too large here";
  Data train = sample(3, Index{5000} * Workers(ExecutionSpace()).count());
  for (std::size_t row = 0; row < train["g"].size(); ++row)
    train["g"][row] = row < 600 ? 2 * static_cast<double>(row % 2) : 1;
  const std::string formula = "y ~ n(x, others='z', n_neurons=210) + c(day)";
  Interrupter interrupter(Stage::gram, 1);
  EXPECT_LT(distance(predict(fit_until_done(train, formula, weighted(grouped(-3)), interrupter), train),
                     predict(fit(train, formula, weighted(grouped(-3))), train)),
            1e-9);
  EXPECT_GT(interrupter.stops, 1);
}

}  // namespace
}  // namespace tamarack::internal::test
