"""Intervals and quantiles of new rows: from each family, from a transformed target, and from a model of the scale."""

import math

import numpy as np
import pytest
from harness import fit, predict, read_hdf5, run, summary, write_hdf5
from numpy.testing import assert_allclose, assert_array_equal

LEVELS = [0.05, 0.5, 0.95]
QUANTILES = ["--quantiles", "0.05,0.5,0.95"]
DRAWS = {
    "poisson": lambda random, mean: random.poisson(mean),
    "negbin": lambda random, mean: random.negative_binomial(2, 2 / (2 + mean)),
    "binomial": lambda random, mean: random.binomial(20, mean / (5 + mean)) / 20,
    "gamma": lambda random, mean: random.gamma(3, mean / 3),
    "tweedie": lambda random, mean: random.gamma(random.poisson(np.sqrt(mean)), np.sqrt(mean)),
    "huber": lambda random, mean: random.normal(np.log(mean), 0.5),
    "student": lambda random, mean: np.log(mean) + random.standard_t(4, len(mean)) / 2,
    "gaussian": lambda random, mean: random.normal(np.log(mean), 0.5),
}


def fit_rows(columns, formula, *options):
    write_hdf5("data.h5", columns)
    return fit("data.h5", "--covariance", *options, formula=formula, group=None)


@pytest.mark.parametrize("family", DRAWS)
def test_quantiles_are_those_of_new_rows(family):
    random = np.random.default_rng(3)
    x = random.uniform(size=6000)
    trials = ["--weights", "w"] if family == "binomial" else []
    fit_rows(
        {"x": x, "y": DRAWS[family](random, np.exp(7 * x - 1)), "w": 20 + 0 * x},
        "y ~ l(x)",
        "--family",
        family,
        *trials,
    )
    write_hdf5("new.h5", {"x": [0.1, 0.5, 0.95]})
    found = predict("new.h5", "--interval", "0.9", *QUANTILES)
    assert_allclose([found["lower"], found["upper"]], [found["q0.05"], found["q0.95"]])
    for row, place in enumerate([0.1, 0.5, 0.95]):
        new = DRAWS[family](random, np.full(40_000, np.exp(7 * place - 1)))
        for level in LEVELS:
            quantile, slack = found[f"q{level}"][row], 0.06 * math.sqrt(level * (1 - level))
            assert np.mean(new < quantile) - slack < level < np.mean(new <= quantile) + slack
    if family in ("poisson", "negbin"):
        assert_array_equal([found["lower"] % 1, found["upper"] % 1, found["lower"] < 0], 0)


@pytest.mark.parametrize("mean", [3, 190, 210, 5000])
def test_counts_get_exact_quantiles(mean):
    fit_rows({"y": np.full(10, mean), "w": np.full(10, 1e12)}, "y ~ 1", "--family", "poisson", "--weights", "w")
    found = predict("data.h5", *QUANTILES)
    below = np.cumsum([math.exp(k * math.log(mean) - mean - math.lgamma(k + 1)) for k in range(3 * mean)])
    assert [found[f"q{level}"][0] for level in LEVELS] == list(np.searchsorted(below, LEVELS))


@pytest.mark.parametrize(("name", "there", "back"), [("log", np.log, np.exp), ("log1p", np.log1p, np.expm1)])
def test_a_transformed_target_comes_back_by_smearing(name, there, back):
    random = np.random.default_rng(4)
    x = random.uniform(size=500)
    rows = {"x": x, "y": np.exp(4 + np.sin(5 * x) + random.normal(0, 0.7, 500))}
    fit_rows(rows | {"z": there(rows["y"])}, "z ~ s(x)")
    plain = predict("data.h5", "--interval", "0.9")
    fit_rows(rows, f"{name}(y) ~ s(x)")
    found = predict("data.h5", "--interval", "0.9", "--terms")
    residuals = there(rows["y"]) - plain["prediction"]
    assert_allclose(found["link"], plain["prediction"], rtol=1e-8)
    assert_allclose(found["prediction"], back(plain["prediction"][:, None] + residuals).mean(axis=1), rtol=1e-8)
    assert_allclose([found["lower"], found["upper"]], back([plain["lower"], plain["upper"]]), rtol=1e-8)
    assert_allclose(predict("data.h5")["prediction"], found["prediction"])
    write_hdf5("data.h5", {"x": [1, 2, 3], "y": [1, -1, 2]})
    assert f"-1 in row 2, but {name}()" in fit("data.h5", formula=f"{name}(y) ~ l(x)", group=None, status=1).stderr


def test_a_gaussian_offset_is_taken_off_the_target():
    random = np.random.default_rng(5)
    x, base = random.uniform(size=300), 1e7 * random.uniform(size=300)
    rest = np.sin(5 * x) + random.normal(0, 0.1, 300)
    fit_rows({"x": x, "y": rest}, "y ~ s(x)")
    expected = predict("data.h5")["prediction"]
    fit_rows({"x": x, "y": base + rest, "base": base}, "y ~ s(x) + offset(base)")
    assert_allclose(predict("data.h5")["prediction"] - base, expected, atol=1e-6)


def test_a_model_of_the_scale_covers_everywhere():
    random = np.random.default_rng(6)
    x, hour = random.uniform(size=(2, 6000))
    truth, sigma = np.sin(5 * x), 50 * np.exp(1.5 * np.cos(2 * np.pi * hour) - 5)
    rows = {"x": x, "hour": hour, "y": truth + random.normal(0, sigma)}
    fit_rows(rows, "y ~ s(x)")
    even = predict("data.h5")["prediction"]
    fit_rows(rows, "y ~ s(x)", "--scale", "~ s(hour)")
    found = predict("data.h5", "--interval", "0.9")
    assert_allclose(found["sigma"], sigma, rtol=0.15)
    covered = (found["lower"] < rows["y"]) & (rows["y"] < found["upper"])
    assert_allclose([covered[sigma < 0.2].mean(), covered[sigma > 1].mean()], 0.9, atol=0.02)
    assert np.linalg.norm(found["prediction"] - truth) < 0.5 * np.linalg.norm(even - truth)
    # The mean is the weighted fit that its own sigma asks for.
    run("design", "model.h5", "data.h5", "-o", "design.h5")
    stored, weights = read_hdf5("design.h5"), (summary()["groups"][0]["sigma"] / found["sigma"]) ** 2
    pull = stored["design"].T @ (weights * (rows["y"] - found["prediction"]))
    assert_allclose(pull, 6000 * stored["penalty"] @ stored["coefficients"], atol=1e-6)


@pytest.mark.parametrize(
    ("levels", "cause"), [("0.5,0.5", "twice"), ("1", "between 0 and 1"), ("a", "between 0 and 1")]
)
def test_bad_levels(sample, levels, cause):
    fit("data.csv", "--covariance")
    assert cause in run("predict", "model.h5", "data.csv", "--quantiles", levels, "-o", "out.h5", status=2).stderr
