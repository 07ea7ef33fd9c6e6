"""Families with a link: against mgcv, against an independent IRLS, at their edges, and on every route."""

import json
import math
import signal
from pathlib import Path

import numpy as np
import pytest
from harness import (
    MPIRUN,
    PRELOAD,
    fit,
    fitted_values,
    numbers,
    predict,
    read_csv,
    read_hdf5,
    run,
    signal_after,
    summary,
    write_hdf5,
)
from numpy.testing import assert_allclose

ROWS = {name: numbers(cells) for name, cells in read_csv(Path(__file__).parent / "mgcv/families.csv").items()}
TERMS = "s(a) + s(b) + c(level)"
OPTIONS = {"binary": ["binomial"], "binomial": ["binomial", "--weights", "w"]}


def fit_target(target, *extra, terms=TERMS, rows=ROWS, **options):
    write_hdf5("data.h5", rows)
    family = OPTIONS.get(target, [target])
    return fitted_values("data.h5", "--family", *family, *extra, formula=f"{target} ~ {terms}", group=None, **options)


def system():
    run("design", "model.h5", "data.h5", "-o", "design.h5")
    stored = read_hdf5("design.h5")
    return stored["design"], len(stored["design"]) * stored["penalty"]


@pytest.mark.parametrize(
    ("target", "limit"),
    [("poisson", 5e-3), ("binary", 5e-3), ("binomial", 5e-3), ("gamma", 1e-2), ("negbin", 1e-2), ("tweedie", 1e-2)],
)
def test_tuned_fits_match_mgcv(target, limit):
    assert np.sqrt(np.mean((fit_target(target) - ROWS[f"mgcv_{target}"]) ** 2)) < limit * ROWS[target].std()


@pytest.mark.parametrize("target", ["poisson", "binomial", "gamma", "negbin", "tweedie"])
def test_stated_penalties_match_fisher_scoring(target):
    rows = ROWS | {"exposure": 1 + ROWS["b"]}
    found = fit_target(target, "--ap=-3", "--covariance", terms=TERMS + " + offset(log(exposure))", rows=rows)
    (design, penalty), group, y = system(), summary()["groups"][0], ROWS[target]
    variance = {
        "poisson": lambda mean: mean,
        "binomial": lambda mean: mean * (1 - mean) / ROWS["w"],
        "gamma": lambda mean: mean**2,
        "negbin": lambda mean: mean + group["dispersion"] * mean**2,
        "tweedie": lambda mean: mean**1.5,
    }[target]
    linear = np.zeros(len(y))
    for _ in range(60):
        odds = np.exp(linear) * rows["exposure"]
        mean, slope = (odds / (1 + odds), odds / (1 + odds) ** 2) if target == "binomial" else (odds, odds)
        weighted = design.T * slope**2 / variance(mean)
        inverse = np.linalg.pinv(weighted @ design + penalty, rcond=1e-12)
        linear = design @ inverse @ weighted @ (linear + (y - mean) / slope)
    assert_allclose(found, mean, rtol=1e-6)
    if target in ("poisson", "binomial"):
        se = slope * np.sqrt(np.einsum("ij,jk,ik->i", design, inverse, design))
        assert_allclose(predict("data.h5", "--interval", "0.9")["se"], se, rtol=1e-3)


def test_coefficients_are_those_of_a_poisson_regression():
    mean = fit_target("poisson", "--covariance", terms="l(b)")
    design = np.column_stack([np.ones(len(mean)), ROWS["b"]])
    assert_allclose(design.T @ (ROWS["poisson"] - mean), 0, atol=1e-5)
    slope, se = np.polyfit(ROWS["b"], np.log(mean), 1)[0], np.sqrt(np.linalg.inv(design.T * mean @ design)[1, 1])
    run("coefficients", "model.h5", "-o", "table.csv")
    table = read_csv("table.csv")
    found = [float(table[column][table["parameter"].index("slope")]) for column in ("estimate", "se", "p")]
    assert_allclose(found, [slope, se, math.erfc(abs(slope) / se / math.sqrt(2))], rtol=1e-3)


def test_a_shape_holds_at_the_optimum_of_a_family():
    mean = fit_target("poisson", "--ap=-3", terms="s(a, shape='decreasing')")
    design, penalty = system()
    coefficients = read_hdf5("design.h5")["coefficients"]
    falls = -np.diff(coefficients[1:])
    # Each inequality's multiplier is a partial sum of the gradient. It is not negative, and is 0 where there is slack.
    multipliers = np.cumsum((penalty @ coefficients - design.T @ (ROWS["poisson"] - mean))[1:])[:-1]
    assert min(falls.min(), multipliers.min()) > -1e-4
    assert multipliers.max() > 1
    assert_allclose(falls * multipliers, 0, atol=1e-4)


def test_terms_and_the_offset_sum_to_the_link():
    fit_target("poisson", terms="s(a) + offset(b)")
    found = predict("data.h5", "--terms")
    assert_allclose(found["offset"], ROWS["b"])
    assert_allclose(found["intercept"] + found["term:s(a)"] + found["offset"], found["link"], atol=1e-12)
    assert_allclose(np.exp(found["link"]), found["prediction"])


def test_the_deviance_of_the_fit_and_of_a_score():
    mean, y = fit_target("poisson"), ROWS["poisson"]
    deviance = 2 * np.sum(y * np.log(np.maximum(y, 1) / mean) - (y - mean))
    assert summary()["family"] == "poisson"
    assert_allclose(summary()["groups"][0]["deviance"], deviance)
    assert_allclose(json.loads(run("score", "model.h5", "data.h5", "--json").stdout)["deviance"], deviance / len(y))
    assert "deviance" in run("score", "model.h5", "data.h5").stdout
    page = run("report", "model.h5", "data.h5", "-o", "-").stdout
    assert "Calibration" in page
    assert "deviance residual" in page


def test_the_dispersion_of_counts_is_that_of_most_likelihood():
    fit_target("negbin", terms="1")
    alpha, y = summary()["groups"][0]["dispersion"], ROWS["negbin"]

    def likelihood(theta):
        rises = sum(math.lgamma(count + theta) - math.lgamma(theta) for count in y)
        return rises + len(y) * theta * np.log(theta) - np.sum(y + theta) * np.log(theta + y.mean())

    assert likelihood(1 / alpha) > max(likelihood(1.02 / alpha), likelihood(0.98 / alpha))


X = np.linspace(0, 1, 200)


def fit_edge(family, y, terms="s(x)", x=X, **options):
    write_hdf5("data.h5", {"x": x, "y": y})
    return fit("data.h5", "--family", family, "--covariance", formula=f"y ~ {terms}", group=None, **options)


@pytest.mark.parametrize(
    ("family", "y"), [("poisson", 0), ("negbin", 0), ("tweedie", 0), ("binomial", 0), ("binomial", 1)]
)
def test_targets_all_at_an_edge(family, y):
    fit_edge(family, np.full(len(X), y))
    found = predict("data.h5", "--interval", "0.9")
    for column in "prediction", "lower", "upper":
        assert_allclose(found[column], y, atol=1e-9)


@pytest.mark.parametrize("terms", ["l(x)", "s(x)"])
def test_perfect_separation(terms):
    fit_edge("binomial", 1.0 * (X > 0.5), terms)
    found = predict("data.h5", "--terms")
    assert np.isfinite(found["link"]).all()
    assert_allclose(found["prediction"][abs(X - 0.5) > 0.03], (X > 0.5)[abs(X - 0.5) > 0.03], atol=1e-3)


@pytest.mark.parametrize(
    "family", ["poisson", "negbin", "gamma", "tweedie", "huber", "student", "quantile(0.9)", "expectile(0.9)"]
)
def test_one_row(family):
    fit_edge(family, [3.0], x=[1.0])
    assert_allclose(predict("data.h5")["prediction"], 3, rtol=1e-6)


@pytest.mark.parametrize("family", ["poisson", "negbin"])
def test_counts_near_a_billion(family):
    mean = 1e9 * np.exp(X)
    fit_edge(family, np.random.default_rng(0).poisson(mean))
    found = predict("data.h5", "--quantiles", "0.025,0.975")
    assert_allclose(found["prediction"], mean, rtol=3e-5)
    assert_allclose(found["q0.975"] - found["q0.025"], 2 * 1.96 * np.sqrt(mean), rtol=0.15)


@pytest.mark.parametrize(
    ("family", "bad", "rule"),
    [
        ("poisson", 2.5, "whole numbers"),
        ("negbin", -1, "whole numbers"),
        ("binomial", 1.5, "shares from 0 to 1"),
        ("gamma", 0, "above 0"),
        ("tweedie", -0.5, "from 0 up"),
    ],
)
def test_a_target_that_the_family_cannot_have(family, bad, rule):
    message = fit_edge(family, np.where(np.arange(len(X)) == 70, bad, 1), status=1).stderr
    assert f"column 'y' has {bad} in row 71" in message
    assert rule in message


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--family", "posson"], "the families are"),
        (["--family", "quantile"], "as in quantile(0.9)"),
        (["--family", "tweedie(2)"], "above 1 and below 2"),
        (["--family", "poisson(1)"], "takes no number"),
        (["--family", "poisson", "--criterion", "gcv"], "gcv is for the family gaussian"),
        (["--family", "poisson", "--scale", "~ l(x)"], "--scale is for the family gaussian"),
    ],
)
def test_options_that_make_no_sense(sample, options, cause):
    assert cause in fit("data.csv", *options, status=2).stderr


@pytest.mark.parametrize(
    ("size", "options", "cause"),
    [(1, ["--max-iterations", "2"], "did not converge"), (1e200, [], "too large"), (1e-200, [], "double precision")],
)
def test_a_fit_that_does_not_reach_its_end_has_failed(size, options, cause):
    write_hdf5("data.h5", {"x": X, "y": size * np.exp(np.sin(9 * X))})
    assert cause in fit("data.h5", "--family", "gamma", *options, formula="y ~ s(x)", group=None, status=3).stderr
    assert summary()["groups"][0]["status"] == "failed"
    assert np.isnan(predict("data.h5")["prediction"]).all()


def daily_counts(groups=3, rows=1500, rho=0.0):
    random = np.random.default_rng(2)
    t, x = np.tile(np.arange(rows), groups), random.uniform(size=groups * rows)
    noise = np.convolve(random.normal(size=len(t)), rho ** np.arange(60))[: len(t)] * 0.15 * (rho > 0)
    truth = np.exp(4 + np.sin(5 * x))
    return {
        "site": np.repeat(np.arange(groups), rows),
        "t": t,
        "x": x,
        "y": random.poisson(truth * np.exp(noise)),
    }, truth


@pytest.mark.parametrize("options", [["poisson"], ["negbin", "--pool"], ["huber"], ["gaussian", "--scale", "~ l(x)"]])
def test_blocks_and_ranks_change_nothing(options):
    write_hdf5("data.h5", daily_counts(rho=0.8)[0])
    arguments = ["data.h5", "--time", "t", "--family", *options]
    expected = fitted_values(*arguments, formula="y ~ s(x) + s(t)")
    found = fitted_values(*arguments, "--memory", "700k", formula="y ~ s(x) + s(t)", ranks=2 if MPIRUN else None)
    assert_allclose(found, expected, rtol=1e-5)


@pytest.mark.parametrize("target", ["poisson", "gamma"])
def test_the_matrix_free_path(target):
    exact = fit_target(target, "--ap=-3")
    assert_allclose(fit_target(target, "--ap=-3", "--solver", "cg"), exact, rtol=2e-3)


def test_the_matrix_free_path_tunes():
    found = fit_target("poisson", "--solver", "cg", terms="s(a)")
    assert summary()["groups"][0]["solver"] == "cg"
    assert np.abs(found - fit_target("poisson", terms="s(a)")).max() < 0.02 * ROWS["poisson"].std()


def test_correlated_counts_get_no_wiggly_trend():
    write_hdf5("data.h5", daily_counts(rho=0.9)[0])

    def trend_edf(*options):
        fit("data.h5", "--family", "negbin", *options, formula="y ~ s(x) + s(t)")
        return np.mean([group["term_edf"]["s(t)"] for group in summary()["groups"]])

    assert trend_edf("--time", "t") < 0.6 * trend_edf()
    # Poisson's γ also has the variance that the family lacks, which is about 8 times its own.
    fit("data.h5", "--family", "poisson", "--time", "t", formula="y ~ s(x) + s(t)")
    for group in summary()["groups"]:
        assert 5 < group["gamma"] * (1 - group["rho"]) / (1 + group["rho"]) < 12


def test_counts_that_vary_too_much_name_the_negative_binomial():
    write_hdf5("data.h5", ROWS)
    assert "--family negbin" in fit("data.h5", "--family", "poisson", formula="negbin ~ s(a)", group=None).stderr
    assert fit("data.h5", "--family", "poisson", formula=f"poisson ~ {TERMS}", group=None).stderr == ""


def test_a_pool_has_one_penalty():
    rows, truth = daily_counts()
    write_hdf5("data.h5", rows)
    found = fitted_values("data.h5", "--family", "poisson", "--pool", formula="y ~ s(x)")
    assert len({group["ap"]["s(x)"][0] for group in summary()["groups"]}) == 1
    assert_allclose(found, truth, rtol=0.25)


@pytest.mark.skipif(not PRELOAD, reason="needs preload.c")
def test_irls_goes_on_from_a_checkpoint():
    write_hdf5("data.h5", daily_counts(1, 20_000)[0])
    arguments = ["data.h5", "--family", "poisson", "--checkpoint-every", "0"]
    expected = fitted_values(*arguments, formula="y ~ s(x)")
    fit(*arguments, formula="y ~ s(x)", events=signal_after(2, "*-c.state", signal.SIGKILL), status=-signal.SIGKILL)
    assert "1 unfinished step" in fit(*arguments, "--resume", formula="y ~ s(x)").stderr
    assert_allclose(predict("data.h5")["prediction"], expected, rtol=1e-12)
