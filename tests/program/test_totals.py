"""--reconcile."""

import itertools

import numpy as np
import pytest
from harness import MPIRUN, fit, predict, read_hdf5, run, summary, write_csv
from numpy.testing import assert_allclose, assert_array_equal
from series import rows_of

TIMES = 40
KEYS = list(itertools.product(["All", "north", "south"], ["All", "a", "b", "c"]))
LEAVES = [key for key in KEYS if "All" not in key]
SUMS = np.array(
    [[all(own in ("All", part) for own, part in zip(key, leaf, strict=True)) for leaf in LEAVES] for key in KEYS], float
)
RANKS = [None, *(pytest.param(count, marks=pytest.mark.skipif(not MPIRUN, reason="needs MPI")) for count in (2, 3))]


def shops():
    """Each group has an input of its own, so their forecasts do not add up by themselves."""
    random = np.random.default_rng(13)
    y = SUMS @ (20 + np.arange(1, 7)[:, None] * random.normal(size=(6, TIMES)))
    region, item = (np.repeat(names, TIMES) for names in zip(*KEYS, strict=True))
    x = y + random.normal(0, 3, y.shape)
    return {"region": region, "item": item, "t": np.tile(np.arange(TIMES), len(KEYS)), "x": x.ravel(), "y": y.ravel()}


def by_group(values):
    return values.reshape(len(KEYS), -1)


@pytest.mark.parametrize("ranks", RANKS)
def test_forecasts_move_by_weighted_least_squares(ranks):
    write_csv("data.csv", shops())
    fit("data.csv", "--time", "t", "--covariance", formula="y ~ l(x)", group="region,item")
    alone = predict("data.csv", "--interval", 0.9)
    found = predict("data.csv", "--interval", 0.9, "--terms", "--reconcile", "All", ranks=ranks)
    roots = 1 / np.array([[group["sigma"]] for group in summary()["groups"]])
    expected = SUMS @ np.linalg.lstsq(roots * SUMS, roots * by_group(alone["prediction"]), rcond=None)[0]
    assert np.abs(expected - by_group(alone["prediction"])).max() > 1
    assert_allclose(by_group(found["prediction"]), expected, atol=1e-9)
    assert_allclose(found["reconciliation"], found["prediction"] - alone["prediction"], atol=1e-12)
    assert_allclose(found["upper"], alone["upper"] + found["reconciliation"], atol=1e-12)


@pytest.mark.parametrize("ranks", RANKS)
def test_adapted_and_recursive_forecasts_add_up(ranks):
    columns = shops()
    columns["y"][columns["t"] >= 35] = np.nan
    write_csv("data.csv", columns)
    fit("data.csv", "--time", "t", "--adapt", "--until", 30, formula="y ~ l(x) + l(lag(y, 1))", group="region,item")
    found = by_group(predict("data.csv", "--from", 30, "--reconcile", "All", ranks=ranks)["prediction"])
    assert np.isfinite(found).all()
    assert_allclose(found, SUMS @ found[[KEYS.index(leaf) for leaf in LEAVES]], rtol=1e-14)


def test_a_total_that_lacks_a_part_stays_as_it_was():
    columns = shops()
    columns = rows_of(columns, columns["item"] == "All")
    write_csv("data.csv", columns)
    fit("data.csv", "--time", "t", formula="y ~ l(x)", group="region")
    columns["x"][(columns["region"] == "south") & (columns["t"] == 7)] = np.nan
    write_csv("data.csv", columns)
    alone = predict()["prediction"].reshape(3, -1)
    assert "1 row not reconciled" in run("predict", "model.h5", "data.csv", "--reconcile", "All", "-o", "out.h5").stderr
    found = read_hdf5("out.h5")["prediction"].reshape(3, -1)
    assert_array_equal(found[:, 7], alone[:, 7])
    assert_allclose(np.delete(found[0] - found[1] - found[2], 7), 0, atol=1e-12)


def test_what_cannot_add_up_is_refused():
    write_csv("data.csv", shops())
    fit("data.csv", formula="y ~ l(x)", group="region,item")
    command = ["predict", "model.h5", "data.csv", "-o", "-", "--reconcile"]
    assert "no group has the key 'Total'" in run(*command, "Total", status=2).stderr
    assert "one row for each group and time" in run(*command, "All", status=1).stderr
    fit("data.csv", "--family", "quantile(0.9)", formula="y ~ l(x)", group="region,item")
    assert "makes means add up" in run(*command, "All", status=2).stderr
