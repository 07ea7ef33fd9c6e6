"""coefficients and curves as tables, against least squares, mgcv and the model's own predictions."""

import math
from pathlib import Path

import numpy as np
import pytest
from harness import MPIRUN, fit, numbers, predict, read_csv, read_hdf5, run, summary, write_csv
from numpy.testing import assert_allclose, assert_array_equal

TESTS = Path(__file__).parents[1]
TEXTS = {"site", "term", "parameter", "label", "label2"}


def table(command, *extra, model="model.h5", **options):
    run(command, model, "-o", "table.csv", *extra, **options)
    return {name: np.array(cells) if name in TEXTS else numbers(cells) for name, cells in read_csv("table.csv").items()}


def rows_of(columns, **wanted):
    chosen = np.all([columns[name] == value for name, value in wanted.items()], axis=0)
    assert chosen.any()
    return {name: values[chosen] for name, values in columns.items()}


def estimates(found):
    return np.column_stack([found["estimate"], found["se"], found["p"]])


def student_p(t, freedom):
    """Two-sided, by integrating the density over the angle atan(t / sqrt(freedom))."""
    start = math.atan(abs(t) / math.sqrt(freedom))
    nodes, weights = np.polynomial.legendre.leggauss(200)
    half = (math.pi / 2 - start) / 2
    area = half * weights @ np.cos(start + half * (nodes + 1)) ** (freedom - 1)
    return 2 * area * math.exp(math.lgamma((freedom + 1) / 2) - math.lgamma(freedom / 2)) / math.sqrt(math.pi)


class LeastSquares:
    def __init__(self, columns, y, w):
        design = np.column_stack(columns) * np.sqrt(w)[:, None]
        inverse = np.linalg.pinv(design)
        self.theta = inverse @ (y * np.sqrt(w))
        self.freedom = len(y) - design.shape[1]
        self.rss = np.sum((y * np.sqrt(w) - design @ self.theta) ** 2)
        self.covariance = inverse @ inverse.T * self.rss / self.freedom

    def contrast(self, weights):
        weights = np.pad(weights, (0, len(self.theta) - len(weights)))
        value, se = weights @ self.theta, np.sqrt(weights @ self.covariance @ weights)
        return value, se, student_p(value / se, self.freedom)


@pytest.mark.parametrize("seed", range(3))
def test_slopes_levels_and_harmonics_are_those_of_least_squares(seed):
    random, rows = np.random.default_rng(seed), 90
    x = random.normal(random.normal(0, 100), 10 ** random.uniform(-2, 2), rows)
    z, hour, w = random.normal(size=rows), random.uniform(0, 24, rows), random.uniform(0.5, 2, rows)
    day = random.choice(["mon", "tue", "wed"], rows)
    waves = [wave(2 * np.pi * j * hour / 24) for j in (1, 2) for wave in (np.cos, np.sin)]
    days = [1.0 * (day == level) for level in ("mon", "tue", "wed")]
    columns = [*days, x - x.mean(), *(z * own for own in days), *waves]
    y = np.column_stack(columns) @ random.normal(0, 0.5, 11) + random.normal(size=rows) / np.sqrt(w)
    z_middle = (z.min() + z.max()) / 2  # where the lines of a te cross
    columns[4:7] = [(z - z_middle) * own for own in days]
    write_csv("data.csv", {"x": x, "z": z, "hour": hour, "day": day, "w": w, "y": y})
    formula = "y ~ c(day) + l(x, scaled=-2) + te(l(z), c(day)) + f(hour, m=2, period=24)"
    fit("data.csv", "--ap=-30", "--weights", "w", "--covariance", formula=formula, group=None)
    found = table("coefficients")
    assert list(found) == ["term", "parameter", "estimate", "se", "p"]
    names = "mean mon tue wed slope slope:mon slope:tue slope:wed amplitude_1 peak_1 amplitude_2 peak_2"
    assert " ".join(found["parameter"]) == names

    exact, unit = LeastSquares(columns, y, w), np.eye(11)
    means = np.average(columns, axis=1, weights=w)
    expected = [exact.contrast(means)]
    expected += [exact.contrast(unit[i, :3] - means[:3]) for i in range(3)]
    expected += [exact.contrast(unit[i]) for i in range(3, 7)]
    for j, at in (1, 7), (2, 9):
        a, b = exact.theta[at : at + 2]
        amplitude, period = np.hypot(a, b), 24 / j
        without = LeastSquares(columns[:at] + columns[at + 2 :], y, w)
        along = exact.contrast((a * unit[at] + b * unit[at + 1]) / amplitude)
        across = exact.contrast((a * unit[at + 1] - b * unit[at]) / amplitude**2 * period / (2 * np.pi))
        expected.append((amplitude, along[1], (exact.rss / without.rss) ** (exact.freedom / 2)))  # the F test
        expected.append((np.arctan2(b, a) / (2 * np.pi) % 1 * period, across[1], np.nan))
    assert_allclose(estimates(found), expected, rtol=1e-6, atol=1e-200)


def test_plain_lines_have_a_regressions_intercept(sample):
    fit("data.csv", "--covariance", formula="y ~ l(x, min=-50, max=3) + l(hour)")
    own = sample["site"] == "south"
    exact = LeastSquares([np.ones(own.sum()), sample["x"][own], sample["hour"][own]], sample["y"][own], own[own])
    found = rows_of(table("coefficients"), site="south")
    assert list(found["parameter"]) == ["mean", "at_zero", "slope", "slope"]
    assert_allclose(estimates(found)[1:], [exact.contrast(row) for row in np.eye(3)], rtol=1e-4)


def test_estimates_that_tuning_has_shrunk_are_reported():
    write_csv("data.csv", {"x": range(6), "k": [0, 0, 1, 1, 2, 2], "y": [0, 1, 1, 0, 0, 1]})
    for formula, is_shrunk in ("y ~ l(x)", True), ("y ~ c(k)", True), ("y ~ l(x, ap=-9) + c(k, ap=-9)", False):
        fit(formula=formula, group=None)
        assert (
            "1 group with estimates and their se shrunk" in run("coefficients", "model.h5", "-o", "-").stderr
        ) == is_shrunk


def test_a_tuned_fit_has_mgcvs_effects_and_errors():
    formula = "y ~ s(a, knots='even') + s(b, knots='even') + l(c) + c(level)"
    fit(TESTS / "engine/mgcv/reml.csv", "--covariance", formula=formula, group="g")
    mgcv = read_csv(TESTS / "engine/mgcv/effects.csv")
    mgcv = {name: np.array(cells) if name == "term" else numbers(cells) for name, cells in mgcv.items()}
    coefficients, curves = table("coefficients"), table("curves", "--points", 6)
    for found, value, term in (
        (coefficients, "estimate", "l(c)"),
        (coefficients, "estimate", "c(level)"),
        (curves, "effect", "s(a)"),
        (curves, "effect", "c(level)"),
    ):
        own, expected = rows_of(found, term=term), rows_of(mgcv, term=term)
        assert_allclose((own[value] - expected["estimate"]) / expected["se"], 0, atol=5e-3)
        assert_allclose(own["se"], expected["se"], rtol=5e-3)
    assert_allclose(rows_of(coefficients, term="l(c)")["p"], rows_of(mgcv, term="l(c)")["p"], rtol=2e-2)


def test_dates_have_slopes_per_year_and_labels():
    days = np.arange(731)
    t = np.datetime64("2020-01-01") + days
    month = t.astype("datetime64[M]").astype(int) % 12 + 1
    write_csv("data.csv", {"t": t.astype(str), "y": 3 * days / 365.25 + 2 * np.cos(2 * np.pi * (month - 12.5) / 12)})
    fit("data.csv", "--time", "t", "--ap=-30", formula="y ~ l(t) + f(month(t), m=1, cyclic=True)", group=None)
    assert "without --covariance" in run("coefficients", "model.h5", "-o", "-").stderr
    found = table("coefficients")
    assert_allclose(found["estimate"][1:], [3, 2, 12.5])
    assert np.isnan(found["se"]).all()
    assert np.isnan(found["p"]).all()
    curve = rows_of(table("curves", "--points", 5), term="l(t)")
    assert list(curve["label"][:3]) == ["2020-01-01", "2020-07-01T12:00:00", "2020-12-31"]
    assert curve["x"][0] == 1577836800
    assert_allclose(curve["effect"], 3 * np.linspace(-365, 365, 5) / 365.25, atol=1e-9)


def test_each_term_has_its_own_allowance_for_correlated_noise():
    random, t = np.random.default_rng(1), np.arange(600)
    noise = np.convolve(random.normal(size=699), 0.8 ** np.arange(100), "valid")
    x = random.normal(size=600)
    write_csv("data.csv", {"t": t, "x": x, "y": t / 20 + x + noise})
    fit("data.csv", "--time", "t", "--covariance", formula="y ~ l(t) + l(x)", group=None)
    rho, exact = summary()["groups"][0]["rho"], LeastSquares([t**0, t, x], t / 20 + x + noise, t**0)
    assert rho > 0.7
    r = np.array([1 - np.sum(np.diff(own) ** 2) / (2 * np.sum((own - own.mean()) ** 2)) for own in (t, x)])
    expected = np.sqrt(np.diag(exact.covariance)[1:] * np.maximum(1, (1 + rho * r) / (1 - rho * r)))
    assert_allclose(rows_of(table("coefficients"), parameter="slope")["se"], expected, rtol=1e-3)
    assert_allclose(table("curves", "--points", 2)["se"][1], expected[0] * 299.5, rtol=1e-3)


def test_what_the_data_do_not_tell_has_no_number():
    x = np.arange(30.0)
    columns = {"site": np.repeat(["constant", "empty", "twins"], 30), "a": np.r_[0 * x + 2, x, x], "b": np.tile(x, 3)}
    write_csv("data.csv", columns | {"y": np.r_[x + np.sin(x), x * np.nan, x + np.sin(x)]})
    fit("data.csv", "--ap=-30", "--covariance", formula="y ~ l(a) + l(b)")
    assert "1 group with no estimates" in run("coefficients", "model.h5", "-o", "-").stderr
    slopes = estimates(rows_of(table("coefficients"), parameter="slope"))
    assert_array_equal(np.isnan(slopes).all(axis=1), [True, False, True, True, False, False])
    assert_array_equal(slopes[4:, 1:], [[np.inf, 1]] * 2)
    assert np.isnan(rows_of(table("curves"), site="empty")["effect"]).all()


def test_curves_are_the_terms_of_a_prediction(sample):
    terms = (
        "te(c(day), s(x, k=3)) + te(s(x, k=2), l(t)) + c(hour, topo='fourier') + t(x, n_trees=2) + rbf(t, n_centers=5)"
    )
    fit("data.csv", "--ap=-3", formula="y ~ " + terms)
    found = table("curves", "--points", 7)
    assert list(found) == ["site", "term", "x", "x2", "effect", "se", "label", "label2"]
    assert len(found["x"]) == 3 * (21 + 49 + 24 + 7 + 7)
    own = sample["x"][sample["site"] == "north"]
    assert_allclose(rows_of(found, site="north", term="t(x)")["x"], np.linspace(own.min(), own.max(), 7), atol=1e-14)
    of_x = np.char.find(found["term"], "(x)") > 0
    rows = {
        "site": found["site"],
        "x": np.where(of_x, found["x"], 0),
        "day": np.where(found["label2"] == "", "mon", found["label2"]),
        "t": np.select([found["term"] == "rbf(t)", found["term"] == "te(s(x),l(t))"], [found["x"], found["x2"]], 99),
        "hour": np.where(found["term"] == "c(hour)", found["x"], 0),
    }
    write_csv("rows.csv", rows)
    parts = predict("rows.csv", "--terms")
    assert_allclose(found["effect"], [parts["term:" + term][i] for i, term in enumerate(found["term"])], atol=1e-10)


def test_a_third_numeric_input_is_held_and_a_key_named_x_is_kept(sample):
    write_csv("data.csv", sample | {"x": sample["site"], "z": sample["x"]})
    fit("data.csv", "--ap=-3", formula="y ~ te(l(z), l(t), l(hour, min=0, max=10))", group="x")
    assert "(column 'hour')" in run("curves", "model.h5", "--points", 3, "-o", "out.csv").stderr
    found = read_csv("out.csv")
    assert list(found)[:4] == ["group:x", "term", "x", "x2"]
    assert_allclose(np.ptp(numbers(found["effect"]).reshape(3, 9), axis=1), 0, atol=1e-12)
    for points in "1", "2.5", "many", "1e9":
        assert "--points takes" in run("curves", "model.h5", "--points", points, "-o", "-", status=2).stderr


@pytest.mark.parametrize("command", ["coefficients", "curves"])
def test_hdf5_and_ranks_give_the_same_table(sample, command):
    fit("data.csv", "--covariance")
    expected = table(command)
    ranks = 4 if MPIRUN else None  # more than the groups
    for name, values in table(command, ranks=ranks).items():
        assert_array_equal(values, expected[name])
    run(command, "model.h5", "-o", "table.h5", ranks=ranks)
    stored = read_hdf5("table.h5")
    assert set(stored) == set(expected)
    for name, values in stored.items():
        assert_array_equal(np.char.decode(values, "utf-8") if name in TEXTS else values, expected[name])


def test_a_model_of_format_1_gives_tables():
    model = TESTS / "program/stored/version_1_dates.h5"
    assert np.isfinite(table("coefficients", model=model)["estimate"]).all()
    assert np.isfinite(table("curves", model=model)["effect"]).all()
    assert "is a table" in run("curves", model, "-o", "out.nc").stderr


def test_by_gives_slopes_and_curves_per_level_and_per_unit(sample):
    x, z, day, y = sample["x"], sample["w"], sample["day"], sample["y"]
    formula = "y ~ l(x, by=c(day)) + s(hour, k=1, deg=1, by=w)"
    fit("data.csv", "--ap=-30", "--covariance", formula=formula, group=None)
    lines = [(x - (x.min() + x.max()) / 2) * (day == level) for level in ("mon", "tue", "wed")]
    exact = LeastSquares([*lines, z * (1 - sample["hour"] / 23), z * sample["hour"] / 23, z**0], y, z**0)
    expected = np.array([exact.contrast(row) for row in np.eye(5)])
    slopes = rows_of(table("coefficients"), term="l(x,by=c(day))")
    assert list(slopes["parameter"]) == ["slope:mon", "slope:tue", "slope:wed"]
    assert_allclose(estimates(slopes), expected[:3], rtol=1e-6)
    curve = rows_of(table("curves", "--points", 2), term="s(hour,by=w)")
    assert_allclose(np.column_stack([curve["effect"], curve["se"]]), expected[3:, :2], rtol=1e-6)
