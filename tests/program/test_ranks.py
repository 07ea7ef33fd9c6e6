"""The same commands under mpirun."""

import os
import re
from pathlib import Path

import numpy as np
import pytest
from harness import MPIRUN, fit, predict, run, write_csv
from numpy.testing import assert_allclose

pytestmark = pytest.mark.skipif(not MPIRUN, reason="this build has no MPI")

# Each rank prints its own exit status, where mpirun would give only the first.
REPORT_STATUS = ["sh", "-c", '"$0" "$@"; echo $?']


@pytest.mark.parametrize("ranks", [1, 2, 3, 5])
def test_ranks_agree_with_a_run_alone(sample, ranks):
    sample["x"][:4] = np.nan
    write_csv("data.csv", sample)
    notes = fit().stderr
    alone = predict("data.csv", "--terms")
    assert fit(ranks=ranks).stderr.count(notes) == 1
    together = predict("data.csv", "--terms", ranks=ranks)
    assert list(together.pop("site")) == list(alone.pop("site"))
    for name, values in alone.items():
        assert_allclose(together[name], values, atol=1e-12)


def test_only_the_root_prints(sample):
    fit()
    for command in (["--version"], ["summary", "model.h5"], ["predict", "model.h5", "data.csv", "-o", "-"]):
        assert run(*command, ranks=2).stdout == run(*command).stdout


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        ({"formula": "y ~ s(x, kk=3)"}, 2, "kk"),
        ({"group": "place"}, 1, "no column 'place'"),
        ({"output": "nowhere/model.h5"}, 1, "No such file"),
        ({"output": "/dev/full"}, 1, "No space left"),
        ({"data": "-", "input": ""}, 2, "not standard input or a pipe"),
        ({"data": "pipe"}, 2, "not standard input or a pipe"),
        ({"formula": "infinite ~ l(x, ap=0)"}, 1, "infinite value"),
        ({"formula": "huge ~ l(x, ap=0)"}, 3, "1 group failed"),
    ],
)
def test_every_rank_ends_alike_with_one_message(sample, options, status, cause):
    last = sample["site"] == "île"
    extremes = {"infinite": np.where(last, np.inf, 1), "huge": np.where(last, np.sign(sample["y"]) * 1.7e308, 1)}
    write_csv("data.csv", sample | extremes)
    os.mkfifo("pipe")
    result = fit(**options, ranks=3, wrapper=REPORT_STATUS)
    assert result.stdout.split() == [str(status)] * 3
    assert cause in result.stderr and result.stderr.count("tamarack: ") == 1
    assert Path("model.h5").exists() == (status == 3)


def test_ranks_divide_the_cores_unless_told_otherwise(sample):
    def threads(*settings):
        show_teams = ["env", "OMP_DISPLAY_AFFINITY=true", "OMP_AFFINITY_FORMAT=team of %N;", *settings]
        result = fit(ranks=2, wrapper=show_teams)
        return max(map(int, re.findall(r"team of (\d+);", result.stdout + result.stderr)), default=1)

    assert threads() == max(1, len(os.sched_getaffinity(0)) // 2)
    assert threads("OMP_NUM_THREADS=3") == 3
