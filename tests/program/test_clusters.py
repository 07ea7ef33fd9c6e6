"""Ranks and memory budgets change nothing but rounding."""

import os
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
from harness import MPIRUN, PROGRAM, fit, predict, read_hdf5, run, summary, write_csv, write_hdf5
from numpy.testing import assert_allclose, assert_array_equal

needs_mpi = pytest.mark.skipif(not MPIRUN, reason="this build has no MPI")
FORMULA = (
    "y ~ s(x, k=6) + f(hour, m=2, cyclic=True) + c(day) + rbf(x, others='hour', n_centers=4)"
    " + t(x, n_trees=2, max_depth=2, split_strategy='quantile', sp_alpha=1)"
)
SIZES = {"many": [60] * 50, "skewed": [40, 0, 25, 2800, 1, 90], "single": [3000]}
# Each row takes over 100 bytes, so this holds a few hundred at a time.
SMALL = ("--memory", "600k")


def grouped_columns(sizes, shuffled=False):
    random = np.random.default_rng(2)
    site = np.repeat(np.arange(len(sizes)), sizes)
    rows = len(site)
    x, hour = random.uniform(-2, 2, rows), np.arange(rows) % 24
    columns = {
        "site": site,
        "t": np.arange(rows),
        "x": np.where(np.arange(rows) % 97 == 5, np.nan, x),
        "hour": hour.astype(np.float32),
        # A level that only the last rows have.
        "day": np.where(np.arange(rows) > rows - 9, "late", random.choice(["mon", "tue"], rows)),
        "w": random.uniform(0.5, 2, rows),
        "y": site + np.sin(x) + np.cos(hour * np.pi / 12) + random.normal(0, 0.1, rows),
    }
    order = random.permutation(rows) if shuffled else np.arange(rows)
    return {name: values[order] for name, values in columns.items()}


def fit_and_predict(data, *extra, formula=FORMULA, memory=(), ranks=None):
    fit(data, "--time", "t", "--weights", "w", *extra, *memory, formula=formula, ranks=ranks)
    intervals = ("--interval", "0.9") if "--covariance" in extra else ()
    results = predict(data, "--terms", *intervals, *memory, ranks=ranks)
    groups = summary()["groups"]
    return results | {field: np.array([group[field] for group in groups]) for field in ("name", "rows", "dropped")}


def assert_alike(found, expected, tolerance):
    assert list(found) == list(expected)
    for name, values in expected.items():
        if values.dtype.kind == "f":
            assert_allclose(found[name], values, rtol=0, atol=tolerance, err_msg=name)
        else:
            assert_array_equal(found[name], values, err_msg=name)


@needs_mpi
@pytest.mark.parametrize("shape", SIZES)
def test_any_ranks_agree_with_one_process(shape):
    for ranks, shuffled in ((1, False), (2, False), (3, True), (5, shape == "many")):
        write_hdf5("data.h5", grouped_columns(SIZES[shape], shuffled))
        expected = fit_and_predict("data.h5", "--ap=-4", "--covariance")
        assert_alike(fit_and_predict("data.h5", "--ap=-4", "--covariance", ranks=ranks), expected, 1e-8)


@pytest.mark.parametrize("shape", SIZES)
@pytest.mark.parametrize("layout", ["in order", "shuffled", "compressed", "csv"])
def test_streaming_agrees_with_holding_the_table(shape, layout):
    columns = grouped_columns(SIZES[shape], shuffled=layout != "in order")
    if layout == "csv":
        write_csv("data", columns)
    else:
        write_hdf5("data", columns, **({"compression": "gzip", "chunks": (100,)} if layout == "compressed" else {}))
    expected = fit_and_predict("data", "--ap=-4")
    assert_alike(fit_and_predict("data", "--ap=-4", memory=SMALL), expected, 1e-8)


@pytest.mark.parametrize("ranks", [None, pytest.param(3, marks=needs_mpi)])
@pytest.mark.parametrize(
    ("formula", "extra", "tolerance"),
    [
        ("y ~ s(x) + c(day)", [], 1e-6),
        ("y ~ s(x) + c(day)", ["--pool"], 1e-6),
        ("y ~ s(x) + l(x) + c(day)", ["--ap=-9"], 1e-6),  # refined against the rows
        ("y ~ s(x, k=30) + t(hour, n_trees=8, max_depth=3)", ["--ap=-3", "--solver", "cg"], 1e-4),
        ("y ~ s(x) + c(day)", ["--solver", "cg"], 1e-4),
    ],
)
def test_every_solver_sums_over_blocks_and_ranks(formula, extra, tolerance, ranks):
    write_hdf5("data.h5", grouped_columns([200, 6000, 300], shuffled=True))
    expected = fit_and_predict("data.h5", *extra, formula=formula)["prediction"]
    found = fit_and_predict("data.h5", *extra, formula=formula, memory=("--memory", "1500k"), ranks=ranks)
    assert_allclose(found["prediction"], expected, rtol=0, atol=tolerance)


@pytest.mark.parametrize("ranks", [None, pytest.param(3, marks=needs_mpi)])
def test_history_of_many_groups_is_that_of_one_process(ranks):
    columns = grouped_columns([900, 30, 700, 500, 800], shuffled=True)
    write_hdf5("data.h5", columns)
    write_hdf5("later.h5", columns | {"t": columns["t"] + 5000})
    results = []
    for options in ({}, {"memory": SMALL, "ranks": ranks}):
        fit_and_predict("data.h5", "--ap=-4", formula="y ~ pid(x, w=5)", **options)
        results.append(predict("later.h5", *options.get("memory", ()), ranks=options.get("ranks")))
    assert_alike(*results, 1e-10)


@pytest.mark.parametrize("ranks", [None, pytest.param(3, marks=needs_mpi)])
def test_keys_mean_the_same_in_every_part(ranks):
    # Only the last rows show that the keys are text, and that 1.0 is therefore not 1.
    columns = grouped_columns([1500, 1400, 90, 10])
    columns["site"] = np.array(["1", "1.0", "007", ""])[columns["site"]]
    write_csv("data.csv", columns)
    write_csv("new.csv", columns | {"site": np.where(columns["t"] % 7 == 0, "elsewhere", columns["site"])})
    outputs = []
    for memory, launched in (((), None), (SMALL, ranks)):
        notes = fit("data.csv", "--time", "t", *memory, formula="y ~ c(day, ap=-3)", ranks=launched).stderr
        assert [group["name"] for group in summary()["groups"]] == ["007", "1", "1.0"]
        result = run("predict", "model.h5", "new.csv", "-o", "-", *memory, ranks=launched)
        # The last digits are rounding.
        outputs.append(([line[: line.rfind(",") + 9] for line in result.stdout.splitlines()], notes, result.stderr))
    assert outputs[0] == outputs[1]


@pytest.mark.parametrize("ranks", [None, pytest.param(3, marks=needs_mpi)])
@pytest.mark.parametrize("shuffled", [False, True])
def test_an_error_names_the_row_of_the_file(ranks, shuffled):
    columns = grouped_columns(SIZES["many"], shuffled)
    columns["x"][2500] = np.inf
    write_hdf5("data.h5", columns)
    assert "'x' has an infinite value in row 2501" in fit("data.h5", *SMALL, status=1, ranks=ranks).stderr


@pytest.mark.parametrize("ranks", [None, pytest.param(2, marks=needs_mpi)])
@pytest.mark.parametrize("levels", [["a", "b"], ["7", "007"], [5, 2**60]])
def test_a_level_that_fills_whole_blocks_is_not_taken_for_a_constant(ranks, levels):
    write_hdf5("data.h5", {"c": np.repeat(levels, 4000), "y": np.repeat([0, 10], 4000)})
    fit("data.h5", *SMALL, formula="y ~ c(c, ap=-9)", group=None, ranks=ranks)
    assert_allclose(predict("data.h5")["prediction"], np.repeat([0, 10], 4000), atol=1e-6)


def test_what_cannot_be_streamed_is_refused():
    rows = np.arange(40_000)
    write_hdf5("data.h5", {"site": rows // 10, "x": np.sin(rows), "y": np.cos(rows)})
    assert "period=" in fit("data.h5", *SMALL, formula="y ~ f(x, cyclic=True)", group=None, status=1).stderr
    assert "4000 groups" in fit("data.h5", *SMALL, formula="y ~ l(x)", status=1).stderr
    fit("data.h5", formula="y ~ l(x, ap=-3)")
    assert "4000 groups" in run("predict", "model.h5", "data.h5", "-o", "-", *SMALL, status=1).stderr


@needs_mpi
def test_search_design_and_an_empty_table_on_ranks():
    columns = grouped_columns(SIZES["skewed"], shuffled=True)
    write_hdf5("data.h5", columns)
    write_hdf5("other.h5", columns | {"y": columns["y"] + 0.1})
    write_hdf5("none.h5", {name: values[:0] for name, values in columns.items()})
    command = ["search", "data.h5", "--formula", "y ~ s(x, k=K, ap=A)", "--try", "K=2,6", "A=-4,0", "--group", "site"]
    command += ["--validate", "other.h5", "-o", "model.h5"]
    assert run(*command, *SMALL, ranks=3).stdout == run(*command).stdout
    run("design", "model.h5", "data.h5", "--only", "3", "-o", "design.h5", ranks=2)
    stored = read_hdf5("design.h5")
    assert_allclose(stored["design"] @ stored["coefficients"], predict("data.h5")["prediction"][columns["site"] == 3])
    assert {name: len(values) for name, values in predict("none.h5", ranks=2).items()} == {"site": 0, "prediction": 0}


def peak_megabytes(*arguments):
    process = subprocess.Popen([PROGRAM, *arguments])
    _, process.returncode, usage = os.wait4(process.pid, 0)
    assert process.returncode == 0
    return usage.ru_maxrss / 1000


@pytest.mark.skipif("ASAN_OPTIONS" in os.environ, reason="the sanitizer keeps freed memory")
@pytest.mark.parametrize("groups", [1, 7])
def test_memory_stays_within_the_budget(groups):
    peaks = []
    for rows in (100, 6_000_000):
        with h5py.File("data.h5", "w") as file:
            for name in ("site", "x", "y"):
                dataset = file.create_dataset(name, (rows,), "f8")
                for first in range(0, rows, 200_000):
                    numbers = np.arange(first, min(rows, first + 200_000))
                    dataset[first : first + 200_000] = numbers % groups if name == "site" else np.sin(numbers)
        budget = ["--memory", "20M"]
        fitting = ["fit", "data.h5", "--formula", "y ~ s(x)", "--group", "site", "-o", "model.h5", *budget]
        peaks.append(
            [peak_megabytes(*fitting), peak_megabytes("predict", "model.h5", "data.h5", "-o", "out.h5", *budget)]
        )
    assert (np.subtract(peaks[1], peaks[0]) < 20).all(), peaks


def test_a_scratch_folder_that_cannot_be_written_is_named(monkeypatch):
    write_csv("data.csv", grouped_columns(SIZES["many"]))
    monkeypatch.setenv("TMPDIR", "/nowhere")
    assert "TMPDIR" in fit("data.csv", *SMALL, status=1).stderr
    assert not Path("model.h5").exists()


@needs_mpi
@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs a core to leave idle")
def test_pinned_threads_get_a_hint(sample):
    pinned = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    assert "--bind-to none" in fit(ranks=1, wrapper=pinned).stderr
    assert "hint" not in fit(ranks=1, wrapper=["env", "OMP_NUM_THREADS=1", *pinned]).stderr
