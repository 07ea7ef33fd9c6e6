"""Losses other than squared error with no link, and the advice that leads to a family."""

from pathlib import Path

import numpy as np
import pytest
from harness import fit, fitted_values, numbers, predict, read_csv, read_hdf5, run, summary, write_hdf5
from numpy.testing import assert_allclose

QGAM = read_csv(Path(__file__).parent / "mgcv/quantiles.csv")
MODEL = {"formula": "y ~ s(a) + s(b)", "group": None}


def series(first, last):
    """As in mgcv/families.R."""
    i = np.arange(first, last + 1.0)
    a, b, u = i * np.sqrt(2) % 1, i * np.sqrt(3) % 1, i * i * np.sqrt(5) % 1
    return {"a": a, "b": b, "y": np.sin(6 * a) + b - (0.2 + 0.5 * a) * np.log(u)}


def noisy(rows=1000, seed=0):
    random = np.random.default_rng(seed)
    a, b = random.uniform(size=(2, rows))
    truth = np.sin(6 * a) + b * b
    return {"a": a, "b": b, "y": truth + random.normal(0, 0.3, rows)}, truth


@pytest.mark.parametrize(("level", "pinball"), zip(numbers(QGAM["level"]), numbers(QGAM["pinball"]), strict=True))
def test_quantiles_are_as_good_as_qgams(level, pinball):
    write_hdf5("data.h5", series(1, 1000))
    fit("data.h5", "--family", f"quantile({level})", **MODEL)
    new = series(1001, 6000)
    write_hdf5("new.h5", new)
    error = new["y"] - predict("new.h5")["prediction"]
    assert np.mean(error * (level - (error < 0))) < 1.02 * pinball


@pytest.mark.parametrize("family", ["huber", "student(4)"])
@pytest.mark.parametrize("size", [30, 1e8])
def test_wild_targets_barely_move_a_fit(family, size):
    parts = [noisy(seed=seed) for seed in range(8)]
    rows = {name: np.concatenate([part[name] for part, _ in parts]) for name in "aby"}
    rows["site"], truth = np.repeat(np.arange(8), 1000), np.concatenate([truth for _, truth in parts])
    write_hdf5("data.h5", rows)
    clean = fitted_values("data.h5", formula=MODEL["formula"])
    rows["y"][::100] += size * np.linspace(0.5, 1, 80)
    write_hdf5("data.h5", rows)
    found = fitted_values("data.h5", "--family", family, formula=MODEL["formula"])
    assert np.linalg.norm(found - truth) < 1.2 * np.linalg.norm(clean - truth)


@pytest.mark.parametrize("family", ["huber", "student(4)", "expectile(0.9)", "quantile(0.9)"])
def test_stated_penalties_match_plain_reweighting(family):
    rows = series(1, 300)
    write_hdf5("data.h5", rows)
    found = fitted_values("data.h5", "--family", family, "--ap=-3", **MODEL)
    run("design", "model.h5", "data.h5", "-o", "design.h5")
    stored, scale = read_hdf5("design.h5"), summary()["groups"][0]["dispersion"]
    design, linear = stored["design"], np.zeros(300)
    for _ in range(2000 if family.startswith("quantile") else 200):
        residual, shift = rows["y"] - linear, 0
        if family == "huber":
            weights = np.minimum(1, 1.345 * scale / abs(residual))
        elif family == "student(4)":
            weights = 5 / (4 + (residual / scale) ** 2)
        elif family == "expectile(0.9)":
            weights = np.where(residual > 0, 1.8, 0.2)
        else:
            weights, shift = 2 * scale * np.tanh(residual / scale / 2) / residual, 4 * scale * 0.4
        matrix = design.T * weights @ design + 300 * stored["penalty"] + 1e-11 * np.eye(design.shape[1])
        linear = design @ np.linalg.solve(matrix, design.T @ (weights * rows["y"] + shift))
    assert_allclose(found, linear, atol=1e-6)


@pytest.mark.parametrize("family", ["huber", "student", "quantile(0.5)", "quantile(0.9)", "expectile(0.9)"])
def test_ties_and_noiseless_rows_converge(family):
    rows, truth = noisy(400)
    rain = np.maximum(0, rows["y"] - 0.8)
    targets = [rain, np.round(rain), 0 * rain, 1e9 + 2 * rows["a"], truth]
    sites = {"site": np.repeat(np.arange(5), 400), "y": np.concatenate(targets)}
    write_hdf5("data.h5", {name: np.tile(rows[name], 5) for name in "ab"} | sites)
    found = fitted_values("data.h5", "--family", family, formula=MODEL["formula"]).reshape(5, 400)
    assert_allclose(found[2:], targets[2:], atol=0.01, rtol=0)
    assert np.median(np.abs(found[:2, truth < 0]), axis=1).max() < 0.05


def test_a_quantile_has_only_a_standard_error():
    write_hdf5("data.h5", noisy()[0])
    fit("data.h5", "--family", "quantile(0.9)", "--covariance", **MODEL)
    assert "se alone" in run("predict", "model.h5", "data.h5", "--interval", "0.9", "-o", "out.h5").stderr
    found = read_hdf5("out.h5")
    assert set(found) == {"prediction", "se"}
    errors = (found["prediction"] - noisy()[1] - 1.2816 * 0.3) / found["se"]
    assert 0.4 < np.sqrt(np.mean(errors**2)) < 1.8
    refused = run("predict", "model.h5", "data.h5", "--quantiles", "0.5", "-o", "out.h5", status=2)
    assert "no distribution" in refused.stderr


def test_a_search_judges_by_the_familys_loss():
    write_hdf5("data.h5", noisy()[0] | {"t": np.arange(1000)})
    options = ["--family", "quantile(0.9)", "--time", "t", "--validate-from", "500", "--try", "K=1,8"]
    log = run("search", "data.h5", "--formula", "y ~ s(a, k=K)", *options, "-o", "model.h5").stdout
    error = (noisy()[0]["y"] - predict("data.h5")["prediction"])[500:]
    reported = float(log.split("K=8 with deviance ")[1].split()[0])
    assert_allclose(reported, 2 * np.mean(error * (0.9 - (error < 0))), rtol=1e-6)


@pytest.mark.parametrize(
    ("change", "advice"),
    [
        (lambda y: np.floor(np.exp(2 * y)), "poisson or negbin"),
        (lambda y: np.exp(2 * y), "--family gamma"),
        (lambda y: np.maximum(0, 3 * y - 2), "tweedie"),
        (lambda y: 1.0 * (y > 1), "binomial"),
        (lambda y: np.where(np.arange(len(y)) == 5, 40, y), "huber"),
        (lambda y: y + 10, None),
        (lambda y: y, None),
    ],
)
def test_a_gaussian_fit_names_the_family_that_suits(change, advice):
    rows = noisy()[0]
    write_hdf5("data.h5", rows | {"y": change(rows["y"])})
    notes = fit("data.h5", **MODEL).stderr
    assert advice in notes if advice else notes == ""
    below = np.sum(predict("data.h5")["prediction"] < -1e-4 * change(rows["y"]).max())
    notes = run("predict", "model.h5", "data.h5", "-o", "out.h5").stderr
    assert f"{below} rows predicted below 0" in notes if advice not in (None, "huber") else notes == ""
