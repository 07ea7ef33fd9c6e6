"""REML's allowance for residuals that are correlated in time, against plain NumPy and known truths."""

import h5py
import numpy as np
import pytest
from harness import fit, predict, read_hdf5, run, summary, write_hdf5
from numpy.testing import assert_allclose
from series import WAYS, autoregressive, panel, rmse, rows_of


def fit_panel(columns, formula, *extra, **options):
    write_hdf5("data.h5", columns)
    return fit("data.h5", "--time", "t", *extra, formula=formula, group="g", **options)


def forecast(columns, *extra):
    write_hdf5("new.h5", columns)
    return predict("new.h5", *extra)


def stored(name):
    with h5py.File("model.h5") as model:
        return model["fits"][name][()]


def by_time(times, weights, values):
    """Each time's weighted sum, and its weight."""
    places = np.unique(times, return_inverse=True)[1]
    return np.bincount(places, weights * values), np.bincount(places, weights)


@WAYS
@pytest.mark.parametrize("rows_per_time", [1, 7])
def test_gamma_follows_its_definition(extra, ranks, rows_per_time):
    random = np.random.default_rng(1)
    t = np.arange(28_000) // rows_per_time
    x, w = random.normal(size=t.size), random.uniform(0.5, 2, t.size)
    y = x + t / 900 + autoregressive(random, (1, t[-1] + 1), 0.6)[0, t] + random.normal(size=t.size)
    y[random.random(t.size) < 1e-3] = np.nan
    columns = rows_of({"g": 0 * t, "t": t, "x": x, "w": w, "y": y}, random.permutation(t.size))
    fit_panel(columns, "y ~ l(t) + l(x)", "--weights", "w", "--covariance", *extra, ranks=ranks)

    t, x, w, y = (values[np.isfinite(y)] for values in (t, x, w, y))
    design = np.column_stack([np.ones(t.size), t, x])
    errors = y - design @ np.linalg.solve(design.T * w @ design, design.T * w @ y)
    sums, weights = by_time(t, w, errors)
    z = sums / np.sqrt(weights)
    rho = z[1:] @ z[:-1] / (z @ z)
    shared = 1 + (sums @ sums - (w * errors) @ (w * errors)) / (w.mean() * (w * errors) @ errors)
    group = summary()["groups"][0]
    assert_allclose([group["rho"], group["gamma"]], [rho, shared * (1 + rho) / (1 - rho)], rtol=1e-6)
    for term, values in enumerate([t, x]):
        centred = values - np.average(values, weights=w)
        f = by_time(t, w, centred)[0] / np.sqrt(weights)
        r, between = 1 - np.sum(np.diff(f) ** 2) / (2 * f @ f), f @ f / (w @ centred**2)
        expected = max(1, between * shared * (1 + rho * r) / (1 - rho * r) + 1 - between)
        assert_allclose(stored("term_gamma")[0, term], expected, rtol=1e-6)


def trend_coverage(columns, last):
    """The share of groups whose 95% band holds the true, flat line at its end."""
    fit_panel(columns, "y ~ l(t)", "--covariance")
    groups = columns["g"].max() + 1
    out = forecast(panel([last / 2, last], y=np.zeros((groups, 2))), "--interval", 0.95)
    rise, variance = (np.diff(values.reshape(-1, 2)) for values in (out["prediction"], out["se"] ** 2))
    return np.mean(rise**2 < 1.96**2 * variance)


@pytest.mark.parametrize("rho", [0, 0.3, 0.7, 0.9])
def test_the_band_of_a_trend_covers_in_correlated_noise(rho):
    y = autoregressive(np.random.default_rng(2), (1500, 600), rho)
    assert 0.9 < trend_coverage(panel(np.arange(600), y=y), 599) < 0.98


def test_the_band_of_a_trend_covers_when_rows_share_shocks():
    random = np.random.default_rng(3)
    y = np.repeat(random.normal(0, 0.5, (400, 101)), 20, 1) + random.normal(size=(400, 2020))
    assert 0.9 < trend_coverage(panel(np.repeat(np.arange(101), 20), y=y), 100) < 0.98


def test_each_penalty_ends_at_its_fixed_point():
    random = np.random.default_rng(4)
    t = np.arange(900)
    y = 3 * np.sin(t / 120) + 0.4 * (t % 7 > 4) + autoregressive(random, (1, 900), 0.7)
    columns = panel(t, day=t[None] % 7, y=y)
    formula = "y ~ s(t) + c(day)"
    write_hdf5("data.h5", columns)
    fit("data.h5", formula=formula, group="g")
    first = predict("data.h5", "--terms")
    variance = stored("sigma")[0] ** 2
    fit_panel(columns, formula)
    rho = stored("rho")[0]
    run("design", "model.h5", "data.h5", "-o", "design.h5")
    parts = read_hdf5("design.h5")
    penalty, theta = 900 * parts["penalty"], parts["coefficients"]
    inverse = np.linalg.pinv(parts["design"].T @ parts["design"] + penalty, hermitian=True, rcond=1e-12)
    for label, own, rank in ("s(t)", slice(1, 14), 11), ("c(day)", slice(14, 21), 7):
        f = first[f"term:{label}"]
        r = 1 - np.sum(np.diff(f) ** 2) / (2 * f @ f)
        gamma = max(1, (1 - rho**2) / (1 - 2 * rho * r + rho**2))
        freedom = rank - np.trace(inverse[own, own] @ penalty[own, own])
        assert_allclose(theta[own] @ penalty[own, own] @ theta[own], gamma * variance * freedom, rtol=1e-3)


@pytest.mark.parametrize("extra", [[], ["--pool"]])
def test_a_smooth_trend_holds_a_year_ahead(extra):
    t = np.arange(1460)
    truth = 200 + 0.01 * t + 30 * np.sin(2 * np.pi * t / 365)
    columns = panel(t, y=truth + 4 * autoregressive(np.random.default_rng(5), (60, 1460), 0.8))
    fit_panel(rows_of(columns, columns["t"] < 1095), "y ~ s(t) + f(t, period=365)", *extra)
    assert rmse(forecast(rows_of(columns, columns["t"] >= 1095))["prediction"], np.tile(truth[1095:], 60)) < 3.4


def test_nine_months_tell_the_rest_of_a_yearly_cycle():
    t = np.arange(365)
    truth = 200 + 30 * np.sin(2 * np.pi * (t + 245) / 365)
    columns = panel(t, y=truth + 5 * autoregressive(np.random.default_rng(6), (60, 365), 0.7))
    fit_panel(rows_of(columns, columns["t"] < 275), "y ~ f(t, period=365)")
    assert rmse(forecast(rows_of(columns, columns["t"] >= 275))["prediction"], np.tile(truth[275:], 60)) < 6


def test_a_noiseless_curve_stays_sharp():
    t = np.linspace(0, 10, 2000)
    fit_panel(panel(t, y=np.sin(2 * t)[None]), "y ~ s(t, k=20)")
    assert rmse(predict("data.h5")["prediction"], np.sin(2 * t)) < 0.003


@pytest.mark.parametrize("extra", [[], ["--pool"], ["--solver", "cg"]])
def test_fast_effects_survive_slow_noise(extra):
    random = np.random.default_rng(7)
    day, promotion = np.tile(np.arange(730) % 7, (5, 1)), 1 * (random.random((5, 730)) < 0.05)
    truth = 3 * promotion - 2 * (day > 4)
    y = truth + autoregressive(random, (5, 730), 0.95)
    fit_panel(panel(np.arange(730), day=day, promotion=promotion, y=y), "y ~ c(day) + c(promotion)", *extra)
    error = predict("data.h5")["prediction"].reshape(5, 730) - truth
    assert rmse(error, error.mean(1, keepdims=True)) < 0.3


@WAYS
@pytest.mark.parametrize("pool", [[], ["--pool"]])
def test_tuning_does_not_depend_on_order_blocks_or_ranks(extra, ranks, pool):
    random = np.random.default_rng(8)
    t, x = np.arange(12_000), random.uniform(size=(2, 12_000))
    columns = panel(t, x=x, y=np.sin(t / 2000) + np.sin(5 * x) + autoregressive(random, x.shape, 0.8))
    fit_panel(columns, "y ~ s(t) + s(x)", *pool)
    expected = forecast(columns)["prediction"]
    fit_panel(rows_of(columns, random.permutation(x.size)), "y ~ s(t) + s(x)", *pool, *extra, ranks=ranks)
    assert_allclose(forecast(columns)["prediction"], expected, atol=1e-6)


def test_a_stated_gamma_smooths_and_widens_without_looking_at_the_order():
    random = np.random.default_rng(9)
    t = np.arange(500)
    columns = panel(t, y=np.sin(t / 40) + autoregressive(random, (1, 500), 0.5))
    edf, spread = [], []
    for gamma in 1, 9:
        fit_panel(columns, "y ~ s(t)", "--gamma", gamma)
        group = summary()["groups"][0]
        assert (group["rho"], group["gamma"]) == (None, gamma)
        edf.append(group["edf"])
        fit_panel(columns, "y ~ s(t, ap=-3)", "--gamma", gamma, "--covariance")
        spread.append(predict("data.h5", "--interval", 0.9)["se"])
    assert edf[1] < edf[0] - 1
    assert_allclose(spread[1], 3 * spread[0], rtol=1e-9)
