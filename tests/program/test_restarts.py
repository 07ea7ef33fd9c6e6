"""Fits that are stopped, killed or short of disk, and go on."""

import re
import resource
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
from harness import MPIRUN, fit, read_hdf5, run, signal_after, write_hdf5
from numpy.testing import assert_allclose

GROUPS = 150
FOLDER = Path("model.h5.checkpoint")
# So little memory makes each batch a group or two.
COMMAND = ["fit", "data.h5", "--formula", "y ~ s(x, k=40) + s(z, k=40)", "--group", "site", "-o", "model.h5"]
COMMAND += ["--checkpoint-every", "0", "--memory", "3M", "--solver", "direct"]


def predictions():
    run("predict", "model.h5", "data.h5", "-o", "out.h5")
    return read_hdf5("out.h5")["prediction"]


@pytest.fixture
def expected():
    """The uninterrupted result. It leaves an older model in its place."""
    draws = np.random.default_rng(4)
    x, z = draws.random((2, 40 * GROUPS))
    y = np.sin(9 * x) + z + draws.normal(0, 0.2, len(x))
    write_hdf5("data.h5", {"site": np.arange(len(x)) // 40, "x": x, "z": z, "y": y})
    run(*COMMAND)
    assert not FOLDER.exists()
    values = predictions()
    fit("data.h5", formula="y ~ l(x)")
    shutil.copy("model.h5", "older.h5")
    return values


def older_is_intact():
    return Path("model.h5").read_bytes() == Path("older.h5").read_bytes()


def interrupt(number, writes):
    """Signals a fit after so many writes. Each record of groups takes two: its header, and the rest."""
    status = 1 if number == signal.SIGTERM else -number
    return run(*COMMAND, "--resume", events=signal_after(writes, "*.fits", number), status=status).stderr


def resume(**options):
    return int(re.search(r"(\d+) groups? restored", run(*COMMAND, "--resume", **options).stderr)[1])


def test_sigterm_stops_cleanly_and_any_ranks_go_on(expected):
    assert "--resume" in interrupt(signal.SIGTERM, 5) and older_is_intact()
    assert 0 < resume(ranks=3 if MPIRUN else None) < GROUPS
    assert_allclose(predictions(), expected, atol=1e-8)
    assert not FOLDER.exists()


def test_sigkill_within_or_between_records_loses_nothing(expected):
    for writes in 1, 12, 7, 2, 10:
        interrupt(signal.SIGKILL, writes)
        assert older_is_intact()
    # What a crash of the machine may leave: a record cut short, and one that never reached the disk.
    files = sorted(FOLDER.glob("*"), key=lambda file: file.stat().st_size)
    files[-1].write_bytes(files[-1].read_bytes()[:-5])
    files[-2].write_bytes(files[-2].read_bytes()[:-400] + bytes(400))
    assert resume() > 0
    assert_allclose(predictions(), expected, atol=1e-8)


@pytest.mark.parametrize("ranks", [None, pytest.param(3, marks=pytest.mark.skipif(not MPIRUN, reason="needs MPI"))])
def test_a_full_disk_loses_nothing(expected, ranks):
    if ranks:
        options = {"ranks": ranks, "wrapper": ["env", "OMPI_MCA_btl=self,tcp", "prlimit", "--fsize=20000"]}
    else:
        options = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20000, 20000))}
    assert "File too large" in run(*COMMAND, status=1, **options).stderr
    assert older_is_intact()
    assert 0 < resume() < GROUPS
    assert_allclose(predictions(), expected, atol=1e-8)


def test_a_checkpoint_of_other_data_or_options_is_refused(expected):
    interrupt(signal.SIGTERM, 5)
    assert "other options" in run(*COMMAND, "--resume", "--gamma", "1", status=1).stderr
    columns = read_hdf5("data.h5")
    write_hdf5("data.h5", columns | {"x": np.r_[columns["x"][:-2], columns["x"][:-3:-1]]})
    assert "other data" in run(*COMMAND, "--resume", status=1).stderr
    write_hdf5("data.h5", columns | {"site": columns["site"] + 1})
    assert "other data" in run(*COMMAND, "--resume", status=1).stderr
    assert older_is_intact()
    write_hdf5("data.h5", {name: values[::-1] for name, values in columns.items()})
    assert resume() > 0


@pytest.mark.skipif(not MPIRUN, reason="needs MPI")
def test_one_rank_that_stops_ends_all(expected):
    last_is_signalled = '[ "${OMPI_COMM_WORLD_RANK:-$PMI_RANK}" = 0 ] || export TAMARACK_SIGNAL_AFTER=2; "$@"; echo $?'
    # The clock runs, since ranks ask after each other only now and then.
    events = {"event_files": "*.fits", "signal": int(signal.SIGTERM), "tick": 1}
    result = run(*COMMAND, ranks=2, wrapper=["sh", "-c", last_is_signalled, "sh"], events=events)
    assert result.stdout.split() == ["1", "1"] and result.stderr.count("SIGTERM") == 1
    assert resume() > 0
    assert_allclose(predictions(), expected, atol=1e-8)


def test_a_long_fit_logs_its_progress_at_doubling_times(expected):
    lines = run(*COMMAND, events={"event_files": "*.fits", "tick": 1}).stderr
    assert re.findall(r"^tamarack: fitted \d+% after (\d+) s", lines, re.MULTILINE)[:3] == ["10", "20", "40"]
