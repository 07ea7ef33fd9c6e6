"""A series that is cut by time, between ranks or blocks, has the history of one that is held whole."""

import h5py
import numpy as np
import pytest
from harness import MPIRUN, fit, predict, read_hdf5, run, write_csv, write_hdf5
from numpy.testing import assert_allclose, assert_array_equal
from series import dated_columns, ewm, lag, rows_of

# The long lag and the window reach over several blocks, and the slow mean over all.
FORMULA = "y ~ l(lag(y, 1)) + l(lag(x, 700)) + l(ewm(lag(y, 2), 0.001)) + pid(x, w=900) + c(lag(sky, 3))"
OPTIONS = ["--time", "t", "--ap=-4"]
SMALL = ["--memory", "1M"]
needs_mpi = pytest.mark.skipif(not MPIRUN, reason="needs MPI")
WAYS = pytest.mark.parametrize(
    ("memory", "ranks"), [(SMALL, None), pytest.param([], 3, marks=needs_mpi), pytest.param(SMALL, 2, marks=needs_mpi)]
)


def long_columns(order):
    random = np.random.default_rng(3)
    sizes = [50, 9000, 1500]
    times = np.concatenate([np.arange(size, dtype=float) for size in sizes])
    rows = len(times)
    x = random.normal(size=rows)
    columns = {
        "site": np.repeat([1, 2, 3], sizes),
        "t": np.where(random.random(rows) < 0.01, np.nan, times),
        "x": np.where((random.random(rows) < 0.02) | ((times > 4000) & (times < 4500)), np.nan, x),
        "sky": random.choice(["sun", "rain"], rows),
        # The last blocks have no row to train on, and still belong to the history.
        "y": np.where(times > 7500, np.nan, np.sin(times / 50) + x + random.normal(0, 0.1, rows)),
    }
    orders = {
        "sorted": np.arange(rows),
        "reversed": np.lexsort((-times, columns["site"])),
        "shuffled": random.permutation(rows),
    }
    return rows_of(columns, orders[order])


def stored_history():
    with h5py.File("model.h5") as file:
        return {name: values[()] for name, values in file["history"].items()}


@WAYS
@pytest.mark.parametrize("order", ["sorted", "reversed", "shuffled"])
def test_fits_and_predicts_as_one_process_does(order, memory, ranks):
    columns = long_columns(order)
    write_hdf5("data.h5", columns)
    write_hdf5("later.h5", columns | {"t": columns["t"] + 8000})
    results = []
    for own, launched in ([], None), (memory, ranks):
        fit("data.h5", *OPTIONS, *own, formula=FORMULA, ranks=launched)
        found = [predict(data, *own, ranks=launched)["prediction"] for data in ("data.h5", "later.h5")]
        results.append((stored_history(), np.concatenate(found)))
    assert np.isfinite(results[0][1]).mean() > 0.5
    assert_allclose(results[1][1], results[0][1], rtol=0, atol=1e-8)
    for name, values in results[0][0].items():
        assert_array_equal(results[1][0][name], values, err_msg=name)


@WAYS
def test_dated_history_is_as_defined(memory, ranks):
    columns = dated_columns(days=120)
    columns = rows_of(columns, columns["site"] == "a")
    inputs = lag(columns, columns["x"], days=2), ewm(columns, lag(columns, columns["x"], hours=1), 0.01)
    columns["y"] = 2 * inputs[0] - 3 * inputs[1]
    write_csv("data.csv", columns)
    formula = "y ~ l(lag(x, '2d'), ap=-30) + l(ewm(lag(x, '1h'), 0.01), ap=-30)"
    fit("data.csv", "--time", "t", *memory, formula=formula, ranks=ranks)
    assert_allclose(predict("data.csv", *memory, ranks=ranks)["prediction"], columns["y"], rtol=0, atol=1e-9)


@WAYS
def test_forecasts_go_on_from_part_to_part(memory, ranks):
    write_hdf5("data.h5", long_columns("shuffled"))
    formula = "y ~ l(lag(y, 300)) + l(ewm(lag(y, 200), 0.01)) + l(lag(x, 5))"
    command = [
        "backtest",
        "data.h5",
        "--formula",
        formula,
        "--group",
        "site",
        *OPTIONS,
        "--from",
        1000,
        "--every",
        5500,
    ]
    run(*command, "-o", "whole.h5")
    run(*command, *memory, "-o", "cut.h5", ranks=ranks)
    expected = read_hdf5("whole.h5")["prediction"]
    assert np.isfinite(expected).mean() > 0.4
    assert_allclose(read_hdf5("cut.h5")["prediction"], expected, rtol=0, atol=1e-8)


@WAYS
@pytest.mark.parametrize("oddity", ["no times", "infinite mean"])
def test_odd_rows_outside_the_fit_need_no_memory(oddity, memory, ranks):
    times = np.arange(60000.0)
    x = np.sin(times)
    columns = {"site": np.ones(len(x)), "t": times, "x": x, "y": np.roll(x, 1)}
    if oddity == "no times":
        times[5000:50000] = np.nan
    else:
        x[5000] = np.inf
    write_hdf5("data.h5", columns)
    fit("data.h5", "--time", "t", "--until", 4000, "--ap=-30", *memory, formula="y ~ l(lag(ewm(x, 1), 1))", ranks=ranks)
    found = predict("data.h5", "--until", 4000, *memory, ranks=ranks)["prediction"]
    assert_allclose(found[1:], columns["y"][1:4000], rtol=0, atol=1e-9)


def test_a_history_that_the_model_cannot_keep_is_refused():
    times = np.arange(60000)
    write_hdf5("data.h5", {"site": 0 * times, "t": times, "x": np.sin(times), "y": np.where(times < 99, 1, np.nan)})
    assert "--until" in fit("data.h5", *OPTIONS, *SMALL, formula="y ~ l(lag(x, 1))", status=1).stderr


@WAYS
def test_equal_times_far_apart_in_the_file_are_found(memory, ranks):
    columns = long_columns("sorted")
    columns["t"][[60, 9000]] = 4321.5
    write_hdf5("data.h5", columns)
    assert "rows 61 and 9001" in fit("data.h5", *OPTIONS, *memory, formula=FORMULA, ranks=ranks, status=1).stderr
