"""A disk with room for a job's checkpoint or its output, but not for both."""

import re
from pathlib import Path

import pytest
from harness import MPIRUN, read_hdf5, run
from numpy.testing import assert_allclose

SHARED = ["data.csv", "--group", "site", "--time", "t", "--checkpoint-every", "0"]
JOBS = {
    "fit": ["--formula", "y ~ s(x, ap=-2)"],
    "search": ["--formula", "y ~ s(x, ap=A)", "--try", "A=-2,0", "--validate-from", "200"],
    "backtest": ["--formula", "y ~ s(x, ap=-2)", "--from", "200", "--every", "40"],
}
FOLDER = Path("out.h5.checkpoint")

pytestmark = [
    pytest.mark.parametrize("job", JOBS),
    pytest.mark.parametrize("ranks", [None, pytest.param(2, marks=pytest.mark.skipif(not MPIRUN, reason="needs MPI"))]),
]


@pytest.fixture(autouse=True)
def allow_hdf5_its_own_leak(tmp_path, monkeypatch):
    """HDF5 1.10 loses one buffer when H5Fcreate cannot write. Only a whole stack tells that leak from others."""
    (tmp_path / "leaks.txt").write_text("leak:H5F__accum_write\n")
    options = f"suppressions='{tmp_path}/leaks.txt':print_suppressions=0:fast_unwind_on_malloc=0"
    monkeypatch.setenv("LSAN_OPTIONS", options)


def result(job):
    if job == "backtest":
        return read_hdf5("out.h5")["prediction"]
    run("predict", "out.h5", "data.csv", "-o", "predicted.h5")
    return read_hdf5("predicted.h5")["prediction"]


def test_the_checkpoint_gives_way_and_returns_if_that_is_not_enough(sample, job, ranks):
    command = [job, *SHARED, *JOBS[job], "-o", "out.h5"]
    run(*command)
    expected, older = result(job), Path("out.h5").read_bytes()
    assert "No space left" in run(*command, events={"full_while": "."}, ranks=ranks, status=1).stderr
    assert Path("out.h5").read_bytes() == older
    notes = run(*command, "--resume", events={"full_while": FOLDER}, ranks=ranks).stderr
    assert re.search(r"(3 groups|2 trials|3 origins) restored", notes)
    assert_allclose(result(job), expected, atol=1e-9)
    assert not FOLDER.exists() and not list(Path().glob(".tamarack-*"))
