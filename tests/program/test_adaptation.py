"""--adapt and --horizon."""

import json
from pathlib import Path

import h5py
import numpy as np
import pytest
from harness import fit, predict, read_hdf5, run, summary, write_csv, write_hdf5
from numpy.testing import assert_allclose, assert_array_equal
from series import WAYS, dated_columns, panel, rmse

ADAPT = ["--time", "t", "--adapt"]


def score(*extra):
    return json.loads(run("score", "model.h5", *extra, "--json").stdout)


def drifting(groups=20, rows=600):
    """After 300 rows the level jumps, a slope doubles and the noise grows."""
    random = np.random.default_rng(7)
    x, late = random.uniform(-1, 1, (groups, rows)), np.arange(rows) >= 300
    mean = 10 + (2 + 2 * late) * x + 3 * late
    return panel(np.arange(rows), x=x, mean=mean, y=mean + (0.3 + 0.3 * late) * random.standard_t(5, x.shape))


def test_it_follows_a_change_and_its_intervals_cover():
    columns = drifting()
    write_hdf5("data.h5", columns)
    fit("data.h5", *ADAPT, "--until", 300, formula="y ~ s(x, k=5)", group="g")
    found = predict("data.h5", "--terms", "--quantiles", "0.0005,0.02,0.3,0.31,0.5,0.97")
    late = columns["t"] >= 340
    assert rmse(found["prediction"][late], columns["mean"][late]) < 0.45  # the noise is 0.77, the change 3.2
    assert_allclose(found["intercept"] + found["term:s(x)"] + found["adaptation"], found["prediction"], atol=1e-12)
    quantiles = np.array([found[f"q{level}"] for level in (0.0005, 0.02, 0.3, 0.31, 0.5, 0.97)])
    assert (np.diff(quantiles, axis=0) >= 0).all()
    assert_allclose((columns["y"] <= quantiles)[:, late].mean(axis=1), [0, 0.02, 0.3, 0.31, 0.5, 0.97], atol=0.02)
    assert_allclose(score("data.h5", "--from", 300, "--interval", 0.9)["coverage"], 0.9, atol=0.02)


def test_it_costs_little_where_nothing_changes():
    columns = drifting()
    write_hdf5("data.h5", columns)
    errors = []
    for extra in ADAPT, ADAPT[:2]:
        fit("data.h5", *extra, "--until", 200, formula="y ~ l(x)", group="g")
        errors.append(score("data.h5", "--from", 200, "--until", 300)["rmse"])
    assert errors[0] < 1.03 * errors[1]


@pytest.mark.parametrize(
    ("formula", "stated", "horizon", "hours"),
    [
        ("y ~ s(x)", [], None, 1),
        ("y ~ s(x)", ["--horizon", "5h"], "5h", 5),
        ("y ~ l(lag(y, '2d')) + s(ewm(lag(y, '1d'), 0.3))", [], "1d", 25),  # the clocks go back in between
        ("y ~ l(lag(lag(y, '2h'), '1h')) + l(lag(y, '9h'))", ["--horizon", "2h"], "2h", 2),
        ("y ~ l(lag(lag(y, '2h'), '1h'))", [], "3h", 3),
    ],
)
def test_no_forecast_changes_with_a_target_inside_its_horizon(formula, stated, horizon, hours):
    columns = dated_columns(gaps=0)
    write_csv("data.csv", columns)
    fit("data.csv", *ADAPT, *stated, "--ap=-3", "--until", "2024-10-24", formula=formula)
    assert score("data.csv")["horizon"] == horizon
    before = predict("data.csv", "--interval", 0.9)
    times = sorted(set(columns["t"]), key=lambda text: np.datetime64(text[:19]) - np.timedelta64(int(text[20:22]), "h"))
    first = times.index("2024-10-26T12:00:00+02:00")
    columns["y"][np.isin(columns["t"], times[first:])] += 0.2
    write_csv("data.csv", columns)
    after = predict("data.csv", "--interval", 0.9)
    early, due = np.isin(columns["t"], times[: first + hours]), columns["t"] == times[first + hours]
    for name in "prediction", "lower", "upper":
        assert_array_equal(after[name][early], before[name][early])
        assert (after[name][due] != before[name][due]).all()


def test_rows_of_one_time_do_not_teach_each_other():
    random = np.random.default_rng(8)
    t = np.repeat(np.arange(80), 5)
    columns = {"t": t, "y": random.normal(size=400) + np.sin(t / 9)}
    write_csv("data.csv", columns)
    fit("data.csv", *ADAPT, "--until", 60, formula="y ~ 1", group=None)
    found = predict()["prediction"].reshape(80, 5)
    assert (found == found[:, :1]).all()
    assert len(set(found[60:, 0])) == 20


def test_rows_that_the_state_has_passed_are_not_adapted():
    write_hdf5("data.h5", drifting(2))
    fit("data.h5", *ADAPT, formula="y ~ l(x)", group="g")
    assert "1198 rows not adapted" in run("predict", "model.h5", "data.h5", "--terms", "-o", "out.h5").stderr
    assert not read_hdf5("out.h5")["adaptation"].reshape(2, 600)[:, :-1].any()


@WAYS
@pytest.mark.parametrize("group", ["site", "site,hour(t)"])
def test_gaps_are_survived_alike_however_the_rows_are_cut(group, extra, ranks):
    columns = dated_columns(days=40)
    columns["y"][::7] = np.nan
    columns["y"][(columns["t"] > "2024-11-05") & (columns["t"] < "2024-11-09")] = np.nan
    write_csv("data.csv", columns)
    options = {"formula": "y ~ l(x) + l(ewm(x, '3h'))", "group": group}
    span = [*ADAPT, "--horizon", "1d", "--ap=-2", "--until", "2024-11-01"]
    fit("data.csv", *span, **options)
    expected = predict("data.csv", "--interval", 0.9)
    fit("data.csv", *span, *extra, ranks=ranks, **options)
    found = predict("data.csv", "--interval", 0.9, *extra, ranks=ranks)
    assert_array_equal(np.isfinite(expected["upper"]), np.isfinite(columns["x"]))
    for name in "prediction", "lower", "upper":
        assert_allclose(found[name], expected[name], atol=1e-7)


def test_one_wild_target_does_little_harm_and_a_code_is_refused():
    columns = drifting(4)
    write_hdf5("data.h5", columns)
    fit("data.h5", *ADAPT, "--until", 200, formula="y ~ l(x)", group="g")
    clean = predict("data.h5")["prediction"]
    write_hdf5("wild.h5", columns | {"y": np.where(columns["t"] == 220, 1e7, columns["y"])})
    assert np.abs(predict("wild.h5")["prediction"] - clean)[(columns["t"] > 225) & (columns["t"] < 300)].max() < 0.5
    write_hdf5("coded.h5", columns | {"y": np.where(columns["t"] == 220, -999, columns["y"])})
    assert "--missing=-999" in run("predict", "model.h5", "coded.h5", "-o", "-", status=1).stderr


@pytest.mark.parametrize(
    ("family", "target"),
    [("poisson", "y"), ("negbin", "y"), ("gamma", "y"), ("binomial", "y"), ("huber", "y"), ("gaussian", "log(y)")],
)
def test_with_a_link_the_filters_work_on_the_linear_predictor(family, target):
    random = np.random.default_rng(9)
    x = random.uniform(-1, 1, (10, 600))
    linear = 0.7 * x + (np.arange(600) >= 300)
    mean = {"binomial": 1 / (1 + np.exp(-linear)), "huber": 10 + 3 * linear}.get(family, 30 * np.exp(linear))
    draws = {
        "poisson": lambda: random.poisson(mean),
        "negbin": lambda: random.negative_binomial(20, 20 / (20 + mean)),
        "binomial": lambda: random.binomial(200, mean) / 200,
        "huber": lambda: mean + random.standard_t(3, x.shape),
    }
    y = draws.get(family, lambda: mean * random.gamma(20, 1 / 20, x.shape))()
    write_hdf5("data.h5", panel(np.arange(600), x=x, y=y, w=np.full(x.shape, 200 if family == "binomial" else 1)))
    fit("data.h5", *ADAPT, "--until", 300, "--family", family, "--weights", "w", formula=f"{target} ~ l(x)", group="g")
    found = predict("data.h5", "--from", 400, "--interval", 0.9)
    ratios = found["prediction"] / mean[:, 400:].ravel()
    assert abs(ratios.mean() - 1) < 0.02
    assert ratios.std() < 0.09
    assert_allclose(score("data.h5", "--from", 400, "--interval", 0.9)["coverage"], 0.91, atol=0.035)
    if family in ("poisson", "negbin"):
        assert_array_equal(found["lower"], np.round(found["lower"]))


def test_a_quantile_stays_that_quantile_and_rare_events_keep_their_rate():
    columns = drifting()
    events = np.random.default_rng(10).poisson(np.where(columns["t"] < 300, 0.05, 0.15))
    write_hdf5("data.h5", columns | {"n": events})
    fit("data.h5", *ADAPT, "--until", 300, "--family", "quantile(0.8)", formula="y ~ l(x)", group="g")
    late = columns["t"] >= 400
    assert_allclose((columns["y"] <= predict("data.h5")["prediction"])[late].mean(), 0.8, atol=0.04)
    fit("data.h5", *ADAPT, "--until", 300, "--family", "poisson", formula="n ~ l(x)", group="g")
    assert 0.1 < predict("data.h5")["prediction"][late].mean() < 0.16
    fit("data.h5", *ADAPT, "--until", 200, "--family", "poisson", formula="n ~ 1", group="g")
    assert_allclose(predict("data.h5", "--from", 200, "--until", 300)["prediction"].mean(), 0.05, rtol=0.1)


def test_a_scale_shapes_the_intervals():
    random = np.random.default_rng(11)
    x = random.uniform(-1, 1, 3000)
    y = np.exp(1.5 * x) * random.normal(size=3000)
    write_hdf5("data.h5", {"t": np.arange(3000), "x": x, "y": y})
    fit("data.h5", *ADAPT, "--until", 1000, "--scale", "~ l(x)", formula="y ~ l(x)", group=None)
    found = predict("data.h5", "--interval", 0.9)
    covered = ((found["lower"] <= y) & (y <= found["upper"]))[1000:]
    assert_allclose([covered[x[1000:] < 0].mean(), covered[x[1000:] > 0].mean()], 0.9, atol=0.04)


@pytest.mark.parametrize("value", [0.0, 5.0])
def test_a_series_that_was_constant_adapts(value):
    t = np.arange(300)
    write_csv("data.csv", {"t": t, "y": np.where(t < 100, value, 7)})
    fit("data.csv", *ADAPT, "--until", 100, formula="y ~ 1", group=None)
    assert_allclose(predict()["prediction"][200:], 7, atol=0.01)


@pytest.mark.parametrize("one_step", [False, True])
def test_a_backtest_freezes_the_state_unless_it_goes_one_step(one_step):
    columns = drifting(3)
    write_hdf5("data.h5", columns)
    options = ["--formula", "y ~ l(x)", "--group", "g", *ADAPT, "--from", 280, "--until", 400, "--every", 60]
    run("backtest", "data.h5", *options, *["--one-step"] * one_step, "-o", "all.h5")
    found = read_hdf5("all.h5")
    for origin in 280, 340:
        fit("data.h5", *ADAPT, "--until", origin, formula="y ~ l(x)", group="g")
        write_hdf5("seen.h5", columns | {"y": np.where(one_step | (columns["t"] < origin), columns["y"], np.nan)})
        expected = predict("seen.h5", "--from", origin, "--until", origin + 60)["prediction"]
        assert_allclose(found["prediction"][found["origin"] == origin], expected, atol=1e-8)


def test_search_judges_the_adapted_forecasts():
    write_hdf5("data.h5", drifting(3))
    options = ["--group", "g", *ADAPT, "--try", "K=4,9", "--validate-from", 280, "-o", "model.h5"]
    log = run("search", "data.h5", "--formula", "y ~ s(x, k=K)", *options).stdout
    assert f"with RMSE {score('data.h5', '--from', 280)['rmse']:.8g}" in log


def test_the_report_shows_coverage_and_the_adaptation():
    write_hdf5("data.h5", drifting(2))
    fit("data.h5", *ADAPT, "--horizon", 2, "--until", 300, formula="y ~ l(x)", group="g")
    run("report", "model.h5", "data.h5", "--from", 300, "-o", "page.html")
    page = Path("page.html").read_text()
    assert f"{100 * score('data.h5', '--from', 300, '--interval', 0.9)['coverage']:.1f}%" in page
    assert all(
        words in page for words in ("How the adaptation moved", "within the interval", "targets at least 2 older")
    )
    assert summary()["options"]["horizon"] == "2"


def test_what_cannot_adapt_is_refused():
    write_hdf5("data.h5", drifting(2))
    options = {"formula": "y ~ l(lag(y, 1))", "group": "g"}
    assert "--adapt needs --time" in fit("data.h5", "--adapt", formula="y ~ l(x)", group="g", status=2).stderr
    assert "inside the --horizon" in fit("data.h5", *ADAPT, "--horizon", 2, status=2, **options).stderr
    assert (
        "--horizon needs dates"
        in fit("data.h5", *ADAPT, "--horizon", "1h", formula="y ~ 1", group="g", status=1).stderr
    )
    fit("data.h5", *ADAPT, formula="y ~ l(x)", group="g")
    write_csv("timeless.csv", {"g": [0], "x": [0]})
    assert "'t'" in run("predict", "model.h5", "timeless.csv", "-o", "-", status=1).stderr


@pytest.mark.parametrize(("column", "value", "cause"), [(11, 9, "more rows waiting"), (40, 0.123, "checksum")])
def test_a_damaged_state_is_named(column, value, cause):
    write_hdf5("data.h5", drifting(2))
    fit("data.h5", *ADAPT, formula="y ~ l(x)", group="g")
    with h5py.File("model.h5", "r+") as model:
        inputs = 2
        assert model["adaptation"].shape == (2, 59 + 17 * inputs + 4 * inputs**2 + 21 + inputs)
        model["adaptation"][1, column] = value
    assert cause in run("predict", "model.h5", "data.h5", "-o", "-", status=1).stderr
