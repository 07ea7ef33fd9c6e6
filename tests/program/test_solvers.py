import numpy as np
import pytest
from harness import fit, fitted_values, predict, run, summary, write_hdf5
from numpy.testing import assert_allclose
from series import WAYS

SURFACE = "y ~ te(s(x, k=60), s(t, k=60), ap=-3)"


@pytest.mark.parametrize("preconditioner", ["auto", "jacobi", "none"])
def test_cg_agrees_with_the_direct_solver(sample, preconditioner):
    direct = fitted_values("data.csv", "--solver", "direct")
    iterated = fitted_values("data.csv", "--solver", "cg", "--preconditioner", preconditioner)
    assert_allclose(iterated, direct, rtol=0, atol=1e-4 * sample["y"].std())
    assert all(group["solver"] == "cg" and group["iterations"] > 0 for group in summary()["groups"])


def test_a_tighter_tolerance_comes_closer(sample):
    direct = fitted_values()
    assert_allclose(fitted_values("data.csv", "--solver", "cg", "--tolerance", "1e-10"), direct, rtol=0, atol=1e-10)


def test_a_group_that_does_not_converge_fails_with_its_residual(sample):
    result = fit("data.csv", "--solver", "cg", "--preconditioner", "none", "--max-iterations", "2", status=3)
    assert "residual" in result.stderr
    for group in summary()["groups"]:
        assert (group["status"], group["iterations"]) == ("failed", 2)
        assert group["residual"] > 1e-3
    assert np.isnan(predict()["prediction"]).all()


def test_the_memory_budget_picks_the_route_and_summary_shows_it(sample):
    banded = fitted_values(formula=SURFACE)
    assert "banded for 3 groups" in run("summary", "model.h5").stdout
    assert_allclose(fitted_values("data.csv", "--memory", "7M", formula=SURFACE), banded, rtol=0, atol=1e-4)
    assert "cg for 3 groups" in run("summary", "model.h5").stdout


@pytest.mark.parametrize(
    ("budget", "shown"), [("1M", "1 MB"), ("500kb", "500 kB"), ("1MiB", "1.05 MB"), ("2e5", "200 kB")]
)
def test_a_job_that_cannot_fit_is_refused_with_its_size(sample, budget, shown):
    assert f"MB of memory, but only {shown}" in fit("data.csv", "--memory", budget, formula=SURFACE, status=1).stderr


@pytest.mark.parametrize(
    "option",
    ["--memory=lots", "--memory=0", "--tolerance=0", "--max-iterations=0", "--solver=qr", "--preconditioner=ilu"],
)
def test_a_bad_solver_option_is_a_usage_error(sample, option):
    assert option[2:].split("=")[0].split("-")[-1] in fit("data.csv", option, status=2).stderr


@WAYS
def test_a_sketch_from_a_sample_of_sorted_rows_still_converges(extra, ranks):
    random = np.random.default_rng(4)
    x, z = np.sort(random.random(40_000)), random.random(40_000)
    y = np.where(random.random(40_000) < 0.1, np.nan, np.sin(9 * x) * z + random.normal(0, 0.1, 40_000))
    write_hdf5("data.h5", {"x": x, "z": z, "y": y})
    options = {"formula": "y ~ t(x, others='z', n_trees=12, max_depth=5, ap=-5)", "group": None}
    expected = fitted_values("data.h5", "--solver", "direct", **options)
    found = fitted_values("data.h5", "--solver", "cg", *(["--memory", "4M"] if extra else []), ranks=ranks, **options)
    assert np.abs(found - expected).max() < 1e-4 * np.nanstd(y)
    assert summary()["groups"][0]["iterations"] <= 100


@WAYS
def test_forests_whose_cells_are_kept_give_the_direct_solution(extra, ranks):
    random = np.random.default_rng(5)
    x, z, w = random.random((3, 9000))
    y = np.where(random.random(9000) < 0.1, np.nan, np.sin(9 * x) * z + random.normal(0, 0.1, 9000))
    write_hdf5("data.h5", {"site": np.arange(9000) % 5 // 4, "x": x, "z": z, "w": w, "y": y})
    formula = "y ~ t(x, others='z', n_trees=27, max_depth=3) + s(z) + t(z, n_trees=9, max_leaves=5)"
    options = ["--ap", "-4", "--weights", "w"]
    expected = fitted_values("data.h5", *options, "--solver", "direct", formula=formula)
    options += ["--solver", "cg", "--tolerance", "1e-8", *(["--memory", "3M"] if extra else [])]
    assert_allclose(fitted_values("data.h5", *options, formula=formula, ranks=ranks), expected, rtol=0, atol=1e-7)
