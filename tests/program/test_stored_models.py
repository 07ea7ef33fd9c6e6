"""Every term through the model file, and files that earlier versions stored."""

from pathlib import Path

import pytest
from harness import MPIRUN, fitted_values, numbers, read_csv, read_hdf5, run, summary
from numpy.testing import assert_allclose

STORED = Path(__file__).parent / "stored"
TERMS = [
    "w(x, n_scales=2, n_locations=4)",
    "rbf(x, others='t', n_centers=6)",
    "rbf(x, n_centers=6, nu=0.9, seed=3)",
    "n(x, others='t', n_neurons=7, n_hidden_layers=2, act='tanh')",
    "t(x, others='t', n_trees=3, max_depth=2, split_strategy='quantile', sp_alpha=1)",
    "lt(x, slope='t', max_leaves=3)",
    "pid(x, w=4)",
    "phys(x, others='t', k=2, D0_1=1, D2_0=-0.1)",
    "phys(x, basis='neural', k=4)",
    "te(p(x, deg=2), c(day), l(t))",
]


@pytest.mark.parametrize("term", TERMS)
def test_a_loaded_model_leaves_the_residuals_that_its_fit_found(sample, term):
    # sigma comes from the fit before it was saved, and the predictions from the file.
    fitted = fitted_values("data.csv", "--time", "t", "--ap=-3", formula=f"y ~ {term}", group=None)
    group = summary()["groups"][0]
    assert_allclose(
        ((sample["y"] - fitted) ** 2).sum() / (group["rows"] - group["edf"]), group["sigma"] ** 2, rtol=1e-9
    )


@pytest.mark.parametrize("ranks", [None, pytest.param(2, marks=pytest.mark.skipif(not MPIRUN, reason="needs MPI"))])
def test_every_term_fits_alike_on_any_threads_and_ranks(sample, monkeypatch, ranks):
    options = {"formula": "y ~ " + " + ".join(TERMS)}
    expected = fitted_values("data.csv", "--time", "t", "--ap=-3", **options)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert_allclose(fitted_values("data.csv", "--time", "t", "--ap=-3", ranks=ranks, **options), expected, atol=1e-9)


@pytest.mark.parametrize("name", ["version_1", "version_1_dates", "version_2", "version_2_counts", "version_3"])
def test_a_stored_file_predicts_as_it_did(name):
    run("predict", STORED / f"{name}.h5", STORED / f"{name}.csv", "-o", "out.h5")
    assert_allclose(
        read_hdf5("out.h5")["prediction"], numbers(read_csv(STORED / f"{name}.csv")["expected"]), atol=1e-10
    )
