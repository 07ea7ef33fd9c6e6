"""Work that no finished group marks is kept too: one large group, a pooled search, trials and origins."""

import errno
import json
import os
import re
import signal
from pathlib import Path

import numpy as np
import pytest
from harness import MPIRUN, predict, read_hdf5, run, signal_after, write_csv, write_hdf5
from numpy.testing import assert_allclose, assert_array_equal

FOLDER = Path("result.h5.checkpoint")
OTHER_RANKS = 3 if MPIRUN else None


def write_table(rows, groups=1):
    draws = np.random.default_rng(6)
    x, z = draws.random((2, rows))
    y = 1e6 + np.sin(9 * x) * z + draws.normal(0, 0.2, rows)
    write_hdf5("data.h5", {"site": np.arange(rows) % groups, "t": np.arange(rows) // groups, "x": x, "z": z, "y": y})


def command_for(name, formula, *extra):
    return [
        name,
        "data.h5",
        "--formula",
        formula,
        "--group",
        "site",
        "--time",
        "t",
        "-o",
        "result.h5",
        *map(str, extra),
    ]


def interrupt(command, number, pattern, count):
    """Signals a job once it has written such a file of its checkpoint so many times."""
    run(
        *command,
        "--checkpoint-every",
        0,
        # More threads would sum a Gram matrix in fewer steps.
        wrapper=["env", "OMP_NUM_THREADS=1"],
        events=signal_after(count, pattern, number),
        status=1 if number == signal.SIGTERM else -number,
    )
    assert not Path("result.h5").exists()


def take_model():
    Path("result.h5").rename("model.h5")
    return predict("data.h5")["prediction"]


STEPS = {
    "gram": (14000, 1, "y ~ n(x, others='z', n_neurons=400)", ["--ap=-3"], "*-0.state", 1e-8),
    "exact tuning": (2000, 1, "y ~ te(s(x, k=18), s(z, k=18))", [], "*-1.state", 1e-6),
    "estimated tuning": (3000, 1, "y ~ s(x) + s(z)", ["--solver", "cg"], "*-2.state", 1e-4),
    "iteration": (
        5000,
        1,
        "y ~ te(s(x, k=30), s(z, k=30))",
        ["--ap=-4", "--solver", "cg", "--preconditioner", "jacobi"],
        "*-3.state",
        1e-4,
    ),
    "pool": (2000, 20, "y ~ s(x, k=30) + s(z, k=30)", ["--pool"], "*-1.state", 1e-6),
}


def cases(*steps):
    in_steps = pytest.mark.skipif("TAMARACK_GPU" in os.environ, reason="a GPU sums millions of rows in one step")
    return [pytest.param(step, marks=in_steps if step == "gram" else ()) for step in steps]


@pytest.mark.parametrize("step", cases(*STEPS))
def test_a_fit_goes_on_from_within_a_step(step):
    rows, groups, formula, extra, pattern, tolerance = STEPS[step]
    write_table(rows, groups)
    command = command_for("fit", formula, *extra)
    run(*command)
    expected = take_model()
    interrupt(command, signal.SIGTERM, pattern, 2)
    columns = read_hdf5("data.h5")
    write_hdf5("data.h5", {name: values[::-1] for name, values in columns.items()})
    assert re.search(r"0 groups restored.* unfinished step", run(*command, "--resume", ranks=OTHER_RANKS).stderr)
    assert_allclose(take_model()[::-1], expected, rtol=0, atol=tolerance)
    assert not FOLDER.exists()


@pytest.mark.parametrize("step", cases("gram", "iteration"))
def test_a_damaged_step_is_made_again(step):
    rows, groups, formula, extra, pattern, tolerance = STEPS[step]
    write_table(rows, groups)
    command = command_for("fit", formula, *extra)
    run(*command)
    expected = take_model()
    interrupt(command, signal.SIGKILL, pattern, 2)
    state = next(FOLDER.glob(pattern))
    state.write_bytes(state.read_bytes()[:-4000] + b"\1" * 4000)
    assert "unfinished" not in run(*command, "--resume").stderr
    assert_allclose(take_model(), expected, rtol=0, atol=tolerance)


def restored(result, what):
    return int(re.search(rf"(\d+) {what}s? restored", result.stderr)[1])


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_search_keeps_its_trials(number):
    write_table(2000, 10)
    lists = ["--try", "K=3,6,12,24", "J=2,4,8,16", "--validate-from", 150]
    command = command_for("search", "y ~ s(x, k=K) + s(z, k=J)", *lists)
    log = run(*command).stdout
    expected = take_model()
    interrupt(command, number, "*.state", 3)
    assert "other options" in run(*command[:-1], "151", "--resume", status=1).stderr
    result = run(*command, "--resume", ranks=OTHER_RANKS)
    assert restored(result, "trial") == 3 < log.count("RMSE") - 1
    assert re.sub(r"RMSE .*", "", result.stdout) == re.sub(r"RMSE .*", "", log)
    assert_allclose(take_model(), expected, rtol=0, atol=1e-6)
    assert not FOLDER.exists()


def test_a_search_whose_model_cannot_be_written_fits_only_the_best_again():
    write_table(3000, 30)
    command = command_for(
        "search", "y ~ s(x, k=K)", "--try", "K=2,8,30", "--validate-from", 70, "--checkpoint-every", 0
    )
    log = run(*command).stdout
    expected = take_model()
    assert "too large" in run(*command, wrapper=["prlimit", "--fsize=9000"], status=1).stderr
    result = run(*command, "--resume")
    assert restored(result, "trial") == 3 and result.stdout == log
    assert_allclose(take_model(), expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize(
    ("number", "damaged"), [(signal.SIGTERM, False), (signal.SIGKILL, False), (signal.SIGTERM, True)]
)
def test_a_backtest_keeps_its_origins(number, damaged):
    write_table(600, 2)
    columns = read_hdf5("data.h5")
    columns["x"][::50] = np.nan
    write_hdf5("data.h5", columns)
    command = command_for("backtest", "y ~ s(x) + l(lag(y, 20))", "--ap=-3", "--from", 0, "--every", 15, "--json")
    command += ["--interval", 0.9]
    whole = run(*command)
    expected = read_hdf5("result.h5")
    Path("result.h5").unlink()
    interrupt(command, number, "*.state", 6)
    # A target that no fit has read yet.
    write_hdf5("data.h5", columns | {"y": np.r_[columns["y"][:-1], 0]})
    assert "other data" in run(*command, "--resume", status=1).stderr
    write_csv("data.h5", columns | {"t": columns["t"].astype(float)})
    if damaged:
        log = next(FOLDER.glob("*.fits"))
        log.write_bytes(log.read_bytes()[:40])
    result = run(*command, "--resume", ranks=OTHER_RANKS)
    assert restored(result, "origin") == (0 if damaged else 6)
    assert result.stderr.startswith(whole.stderr)
    assert json.loads(result.stdout)["rmse"] == pytest.approx(json.loads(whole.stdout)["rmse"])
    found = read_hdf5("result.h5")
    assert_array_equal(found["origin"], expected["origin"])
    for name in "prediction", "upper":
        assert_allclose(found[name], expected[name], rtol=0, atol=1e-7)
    assert [own["rows"] for own in json.loads(result.stdout)["leads"]] == [
        own["rows"] for own in json.loads(whole.stdout)["leads"]
    ]
    assert not FOLDER.exists()


@pytest.mark.parametrize("ranks", [None, 2] if MPIRUN else [None])
@pytest.mark.parametrize(
    "command",
    [
        command_for("fit", "y ~ s(x, k=10)"),
        command_for("search", "y ~ s(x, k=K)", "--try", "K=10,12", "--validate-from", 150),
        command_for("backtest", "y ~ s(x, k=10)", "--from", 180, "--every", 10),
    ],
    ids=lambda command: command[0],
)
def test_a_failed_write_is_reported_from_any_rank_and_any_fit(command, ranks):
    write_table(400, 2)
    # Only the state of a fit's iteration fails. Of two ranks, only the last has the groups from 1 to 2.
    files = ("" if command[0] == "fit" else "*.part/") + ("*-1-2-3.draft" if ranks else "*-3.draft")
    options = ["--ap=-3", "--solver", "cg", "--preconditioner", "jacobi", "--checkpoint-every", 0]
    result = run(*command, *options, ranks=ranks, events={"event_files": files, "write_error": errno.EFBIG})
    assert len(re.findall("checkpoint.*File too large", result.stderr)) == 1
    assert Path("result.h5").exists() and not FOLDER.exists()
