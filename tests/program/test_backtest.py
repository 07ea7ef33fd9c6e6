import json

import numpy as np
import pytest
from harness import fit, numbers, predict, read_csv, read_hdf5, run, write_csv
from numpy.testing import assert_allclose, assert_array_equal
from series import WAYS, dated_columns, rows_of

LAGGED = "y ~ s(x, k=4) + l(lag(y, '5h')) + l(lag(y, '1d')) + l(ewm(lag(y, '7h'), 0.2))"
OPTIONS = ["--time", "t", "--ap=-3"]


def backtest(formula, *extra, output="out.h5", **options):
    return run(
        "backtest", "data.csv", "--formula", formula, "--group", "site", *OPTIONS, "-o", output, *extra, **options
    )


@WAYS
@pytest.mark.parametrize("window", [[], ["--window", "6d"]])
@pytest.mark.parametrize("formula", [LAGGED, "y ~ s(x, k=4) + c(sky) + f(hour(t), m=2, cyclic=True)"])
def test_each_origin_gives_what_its_own_fit_does(formula, window, extra, ranks):
    columns = dated_columns()
    # One group's range grows, so its Gram matrix is summed anew while the other's is kept.
    columns["x"][(columns["site"] == "b") & (columns["t"] >= "2024-10-26")] += 1
    write_csv("data.csv", columns)
    span = ["--from", "2024-10-22", "--until", "2024-10-30", "--every", "3d", "--one-step", "--json"]
    scores = json.loads(backtest(formula, *span, *window, *extra, output="all.h5", ranks=ranks).stdout)
    found = read_hdf5("all.h5")
    for day, end in (22, 25), (25, 28), (28, 30):
        origin = f"2024-10-{day}"
        fit(
            "data.csv",
            *OPTIONS,
            "--until",
            origin,
            *(["--from", f"2024-10-{day - 6}"] if window else []),
            formula=formula,
        )
        expected = predict("data.csv", "--from", origin, "--until", f"2024-10-{end}")
        own = found["origin"] == origin.encode()
        assert_array_equal(found["t"][own], expected["t"])
        assert_allclose(found["prediction"][own], expected["prediction"], atol=1e-9)
    assert_allclose(scores["rmse"], np.sqrt(np.nanmean((found["prediction"] - found["actual"]) ** 2)))


@WAYS
def test_short_lags_read_the_forecasts(extra, ranks):
    columns = dated_columns(gaps=0)
    write_csv("data.csv", columns)
    backtest(
        LAGGED, "--from", "2024-10-26", "--until", "2024-10-28", "--every", "1w", *extra, output="all.h5", ranks=ranks
    )
    # Under these rules predict has no recursion of its own.
    fit("data.csv", *OPTIONS, "--until", "2024-10-26", "--rules", 2, formula=LAGGED)
    columns = rows_of(columns, columns["t"] < "2024-10-28")
    hidden = columns["t"] >= "2024-10-26"
    columns["y"][hidden] = np.nan
    for _ in range(10):
        write_csv("fed.csv", columns)
        columns["y"][hidden] = predict("fed.csv")["prediction"][hidden]
    assert np.isfinite(columns["y"]).all()
    assert_allclose(read_hdf5("all.h5")["prediction"], columns["y"][hidden], atol=1e-9)


def test_no_fit_sees_its_future():
    columns = dated_columns(gaps=0)

    def forecasts():
        write_csv("data.csv", columns)
        backtest(LAGGED + " + c(sky) + pid(x)", "--from", "2024-10-20", "--every", "4d")
        found = read_hdf5("out.h5")
        return found["prediction"][found["t"] < b"2024-10-28"], found["prediction"]

    early, whole = forecasts()
    columns["y"][columns["t"] >= "2024-10-24"] *= -1e6
    columns["x"][columns["t"] >= "2024-10-28"] += 1e3
    columns["sky"][columns["t"] >= "2024-10-28"] = "hail"
    corrupt_early, corrupt_whole = forecasts()
    assert np.isfinite(early).all()
    assert_array_equal(corrupt_early, early)
    assert not np.array_equal(corrupt_whole, whole, equal_nan=True)


def test_steps_of_months_and_of_plain_numbers():
    days = np.arange("2024-01-01", "2024-06-01", dtype="datetime64[D]")
    write_csv("data.csv", {"site": ["a"] * len(days), "t": days.astype(str), "y": np.arange(len(days))})
    backtest("y ~ l(t)", "--from", "2024-01-31", "--every", "1mo", output="out.csv")
    assert sorted(set(read_csv("out.csv")["origin"])) == [
        f"2024-{day}" for day in ("01-31", "02-29", "03-31", "04-30", "05-31")
    ]
    times = np.array([0, 0.1, 0.2, 0.3, 0.4, 0.7, 1e6])
    write_csv("data.csv", {"site": ["a"] * 7, "t": times, "y": times})
    backtest("y ~ l(t)", "--from", "0.2", "--every", "0.1", output="out.csv")
    assert_array_equal(numbers(read_csv("out.csv")["origin"]), times[2:])
    assert (
        "1 origin had no usable row" in backtest("y ~ l(t)", "--from", "0.2", "--every", "0.1", "--window", "1").stderr
    )
    assert list(np.isnan(read_hdf5("out.h5")["prediction"])) == [False] * 4 + [True]
    assert "at the origin 0: no row" in backtest("y ~ l(t)", "--from", "0", "--every", "1e7", status=1).stderr
    assert "--every needs dates" in backtest("y ~ l(t)", "--from", "1", "--every", "1d", status=1).stderr


def pinball(actual, bounds):
    return np.mean([np.maximum(level * (actual - own), (level - 1) * (actual - own)) for level, own in bounds.items()])


@WAYS
def test_bounds_are_scored_overall_and_by_lead(extra, ranks):
    write_csv("data.csv", dated_columns(gaps=0))
    span = ["--from", "2024-10-28", "--every", "2d", "--interval", 0.8, "--quantiles", "0.3,0.6", "--json"]
    scores = json.loads(backtest(LAGGED, *span, *extra, ranks=ranks).stdout)
    found = read_hdf5("out.h5")
    leads = (found["t"].astype("U19").astype("M8[s]") - found["origin"].astype("U").astype("M8[s]")).astype(int)
    assert [line["lead"] for line in scores["leads"]] == list(range(0, 48 * 3600, 3600))
    for line in scores, scores["leads"][0], scores["leads"][30]:
        own = rows_of(found, leads == line["lead"] if "lead" in line else leads >= 0)
        actual = own["actual"]
        assert_allclose(line["rmse"], np.sqrt(np.mean((own["prediction"] - actual) ** 2)))
        assert_allclose(line["coverage"], np.mean((own["lower"] <= actual) & (actual <= own["upper"])))
        assert_allclose(line["width"], np.mean(own["upper"] - own["lower"]))
        assert_allclose(line["pinball"], pinball(actual, {0.3: own["q0.3"], 0.6: own["q0.6"]}))


def test_score_takes_the_pinball_loss_of_an_interval_at_its_ends():
    columns = dated_columns(gaps=0)
    write_csv("data.csv", columns)
    fit("data.csv", "--covariance", formula="y ~ s(x)")
    found = predict("data.csv", "--interval", 0.8)
    scores = json.loads(run("score", "model.h5", "data.csv", "--interval", 0.8, "--json").stdout)
    assert_allclose(scores["pinball"], pinball(columns["y"], {0.1: found["lower"], 0.9: found["upper"]}))
    assert run("score", "model.h5", "data.csv", "--interval", 0.8).stdout.split()[5:9] == [
        "bias",
        "coverage",
        "width",
        "pinball",
    ]


@WAYS
def test_a_gap_hides_the_targets_before_each_origin(extra, ranks):
    columns = dated_columns(gaps=0)
    write_csv("data.csv", columns)
    span = ["--from", "2024-10-29", "--until", "2024-11-02", "--every", "2d", "--gap", "1d", "--adapt"]
    backtest(LAGGED, *span, *extra, output="all.h5", ranks=ranks)
    found = read_hdf5("all.h5")
    for last, origin, end in ("10-28", "10-29", "10-31"), ("10-30", "10-31", "11-02"):
        write_csv("seen.csv", columns | {"y": np.where(columns["t"] < f"2024-{last}", columns["y"], np.nan)})
        fit("seen.csv", *OPTIONS, "--adapt", "--until", f"2024-{last}", formula=LAGGED)
        expected = predict("seen.csv", "--from", f"2024-{origin}", "--until", f"2024-{end}")["prediction"]
        assert_allclose(found["prediction"][found["origin"] == f"2024-{origin}".encode()], expected, atol=1e-7)
    assert "do not go together" in backtest(LAGGED, *span, "--one-step", status=2).stderr
