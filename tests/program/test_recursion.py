"""Where a lag of the target is not known, predict reads its own forecast."""

import json

import numpy as np
import pytest
from harness import fit, predict, read_hdf5, run, summary, write_csv, write_hdf5
from numpy.testing import assert_allclose, assert_array_equal
from series import WAYS, autoregressive, dated_columns, panel

CHAINS = (
    "y ~ s(x, k=4) + l(lag(y, '5h')) + l(lag(ewm(y, '3h'), '1d')) + l(ewm(lag(y, '7h'), 0.2)) + pid(lag(y, '6h'), w=3)"
    " + te(l(lag(lag(y, '2h'), '4h')), c(sky))"
)
OPTIONS = ["--time", "t", "--ap=-3", "--until", "2024-10-26"]


def with_unknown_future():
    columns = dated_columns(days=17, gaps=0)
    future = columns["t"] >= "2024-10-26"
    return columns | {"y": np.where(future, np.nan, columns["y"])}, future


@pytest.mark.parametrize(
    ("formula", "group"),
    [(CHAINS, "site"), (CHAINS, "site,hour(t)"), ("log(y) ~ l(log(lag(y, '5h'))) + offset(log(lag(y, '1d')))", "site")],
)
def test_each_forecast_is_that_of_a_table_with_the_earlier_ones_in_it(formula, group):
    columns, future = with_unknown_future()
    write_csv("data.csv", columns)
    fit("data.csv", *OPTIONS, formula=formula, group=group)
    found = predict()["prediction"]
    assert np.isfinite(found[future]).all()
    # Every lag is known here, so this needs no recursion.
    write_csv("fed.csv", columns | {"y": np.where(future, found, columns["y"])})
    again = predict("fed.csv")["prediction"]
    held = [np.nanmin(columns["y"][columns["site"] == site]) for site in "ab"]
    held += [np.nanmax(columns["y"][columns["site"] == site]) for site in "ab"]
    free = future & ~np.isclose(found[:, None], held, rtol=0, atol=1e-9).any(axis=1)
    assert free.sum() > 50
    assert_allclose(found[free], again[free], atol=1e-9)


@WAYS
@pytest.mark.parametrize(("group", "kind"), [("site", "--covariance"), ("site,hour(t)", "--adapt")])
def test_predict_and_backtest_agree_however_the_rows_are_cut(group, kind, extra, ranks):
    columns, future = with_unknown_future()
    formula = "y ~ l(x) + l(lag(y, '5h')) + l(ewm(lag(y, '7h'), 0.2)) + pid(lag(y, '1d'), w=2)"
    columns["y"][columns["t"] == "2024-10-25T22:00:00+02:00"] = np.nan
    write_csv("data.csv", columns)
    fit("data.csv", *OPTIONS, kind, formula=formula, group=group)
    expected = predict("data.csv", "--interval", 0.8)
    cut = predict("data.csv", "--interval", 0.8, *extra, ranks=ranks)
    write_csv("known.csv", columns | {"y": np.where(future, 1e3, columns["y"])})
    options = ["--formula", formula, "--group", group, *OPTIONS[:3], kind, "--interval", 0.8, *extra]
    run("backtest", "known.csv", *options, "--from", "2024-10-26", "--every", "1w", "-o", "all.h5", ranks=ranks)
    assert np.isfinite(expected["upper"][future]).all()
    for name in "prediction", "se", "lower", "upper":
        assert_allclose(cut[name], expected[name], atol=1e-9)
        assert_allclose(read_hdf5("all.h5")[name], expected[name][future], atol=1e-6)


def test_the_future_alone_is_enough_and_so_is_a_span_of_it():
    columns, future = with_unknown_future()
    write_csv("data.csv", columns)
    fit("data.csv", *OPTIONS, formula=CHAINS)
    whole = predict()["prediction"]
    write_csv("next.csv", {name: values[future] for name, values in columns.items() if name != "y"})
    assert_allclose(predict("next.csv")["prediction"], whole[future], atol=1e-9)
    assert_allclose(
        predict("next.csv", "--from", "2024-10-28")["prediction"], whole[columns["t"] >= "2024-10-28"], atol=1e-9
    )


def test_a_gap_is_bridged_and_leaves_the_other_rows_as_they_were():
    columns = dated_columns(gaps=0)
    columns["y"][::17] = np.nan
    write_csv("data.csv", columns)
    fit("data.csv", *OPTIONS, "--rules", 2, formula=CHAINS)
    before = predict()["prediction"]
    fit("data.csv", *OPTIONS, formula=CHAINS)
    after = predict()["prediction"]
    late = columns["t"] >= "2024-10-20"
    assert np.isnan(before[late]).sum() > 100
    assert np.isfinite(after[late]).all()
    assert_allclose(after[np.isfinite(before)], before[np.isfinite(before)], atol=1e-4)


def test_a_row_with_no_forecast_ends_only_its_own_chain():
    t = np.arange(60)
    write_csv("data.csv", {"t": t, "x": np.where(t == 52, np.nan, t % 5), "y": np.where(t < 50, np.sin(t), np.nan)})
    fit("data.csv", "--time", "t", formula="y ~ l(x) + l(lag(y, 2))", group=None)
    assert_array_equal(np.isnan(predict()["prediction"][50:]), [t >= 52 and t % 2 == 0 for t in range(50, 60)])


@pytest.mark.parametrize("kind", ["--covariance", "--adapt"])
def test_intervals_of_an_autoregression_cover_at_every_step(kind):
    y = autoregressive(np.random.default_rng(3), (400, 210), 0.8)
    write_hdf5("data.h5", panel(np.arange(210), y=y))
    fit("data.h5", "--time", "t", "--until", 200, kind, formula="y ~ l(lag(y, 1))", group="g")
    write_hdf5("next.h5", {"g": np.repeat(np.arange(400), 10), "t": np.tile(np.arange(200, 210), 400)})
    found = predict("next.h5", "--interval", 0.9)
    lower, upper = found["lower"].reshape(400, 10), found["upper"].reshape(400, 10)
    covered = (lower <= y[:, 200:]) & (y[:, 200:] <= upper)
    assert_allclose(covered.mean(axis=0), 0.9, atol=0.05)
    assert_allclose(covered.mean(), 0.9, atol=0.025)
    assert (np.diff((upper - lower).mean(axis=0)) > 0).all()


def test_widths_are_those_of_theory_past_the_last_lane():
    y = autoregressive(np.random.default_rng(4), (1, 20_600), 0.9)[0]
    write_hdf5("data.h5", {"t": np.arange(20_600), "y": np.where(np.arange(20_600) < 20_000, y, np.nan)})
    fit("data.h5", "--time", "t", "--covariance", "--gamma", 1, formula="y ~ l(lag(y, 1))", group=None)
    found = predict("data.h5", "--from", 20_000, "--interval", 0.9)
    slope = np.polyfit(y[:19_999], y[1:20_000], 1)[0]
    theory = 2 * 1.645 * summary()["groups"][0]["sigma"] * np.sqrt(np.cumsum(slope ** (2 * np.arange(600))))
    assert_allclose(found["upper"] - found["lower"], theory, rtol=0.005)


def test_counts_stay_whole_as_they_spread():
    random = np.random.default_rng(5)
    y = np.full(1020, 20.0)
    for t in range(1, 1020):
        y[t] = random.poisson(20**0.2 * y[t - 1] ** 0.8) + 1
    write_csv("data.csv", {"t": np.arange(1020), "y": np.where(np.arange(1020) < 1000, y, np.nan)})
    fit("data.csv", "--time", "t", "--covariance", "--family", "poisson", formula="y ~ l(log(lag(y, 1)))", group=None)
    found = predict("data.csv", "--from", 1000, "--interval", 0.9)
    assert_array_equal(found["upper"], np.round(found["upper"]))
    assert_allclose([found["lower"][-1], found["upper"][-1]], np.quantile(y, [0.05, 0.95]), atol=4)


def test_search_judges_by_the_same_forecaster():
    t = np.arange(300)
    y = autoregressive(np.random.default_rng(6), (1, 300), 0.9)[0]
    write_csv("data.csv", {"t": t, "y": np.where((t >= 200) & (t % 3 == 0), np.nan, y)})
    options = ["--time", "t", "--try", "A=-9,3", "--validate-from", 200, "-o", "model.h5"]
    log = run("search", "data.csv", "--formula", "y ~ l(lag(y, 1), ap=A)", *options).stdout
    scores = json.loads(run("score", "model.h5", "data.csv", "--from", 200, "--json").stdout)
    assert (scores["rows"], scores["unpredicted"]) == (67, 0)
    assert f"with RMSE {scores['rmse']:.8g}" in log
