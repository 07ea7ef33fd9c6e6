import itertools
import re

import numpy as np
import pytest
from harness import MPIRUN, fit, predict, run, summary, write_csv

PATTERN = "y ~ s(x, k={K}, ap={A}) + te(f(hour, m={M}, period=24), l(x), ap=-3) + f(hour, m={M}, period=24, ap=-4)"
GRID = {"K": [1, 4, 30], "A": [-7, -3, 1], "M": [1, 2, 9]}
FORMULA = PATTERN.format(K="K", A="'A'", M="M")
LISTS = [f"{name}={','.join(map(str, values))}" for name, values in GRID.items()]


def search(*extra, formula=FORMULA, lists=LISTS, data="data.csv", **options):
    arguments = ["--formula", formula, "--try", *lists, "--group", "site", "--time", "t", "-o", "model.h5"]
    return run("search", data, *arguments, *extra, **options)


def trials(output):
    return re.findall(r"^trial \d+: (.*?)  (.*)$", output, re.MULTILINE)


def split(sample):
    for name, rows in (("early.csv", slice(0, 200)), ("late.csv", slice(200, None))):
        write_csv(name, {column: values[rows] for column, values in sample.items()})


def test_finds_the_exhaustive_optimum_in_fewer_fits(sample):
    split(sample)
    errors = {}
    for values in itertools.product(*GRID.values()):
        formula = PATTERN.format(**dict(zip(GRID, values, strict=True)))
        fit("early.csv", formula=formula)
        errors[formula] = np.sqrt(np.mean((predict("late.csv")["prediction"] - sample["y"][200:]) ** 2))
    output = search("--validate-from", 200).stdout
    best = min(errors, key=errors.get)
    assert summary()["formula"] == best == output.splitlines()[-1]
    assert float(re.search(r"with RMSE (\S+)", output)[1]) == pytest.approx(errors[best])
    assert sum(group["rows"] + group["dropped"] for group in summary()["groups"]) == 200
    names = [name for name, _ in trials(output)]
    assert len(set(names)) == len(names) < len(errors)
    assert search("--validate", "late.csv", data="early.csv").stdout == output


def test_only_ap_changes_reuse_the_gram_matrices(sample):
    output = search("--validate-from", 200, formula="y ~ s(x, ap=A)", lists=["A=-6,-4,-2,0"]).stdout
    assert ["same Gram" in result for _, result in trials(output)] == [False, True, True, True]


def test_a_failing_candidate_is_reported(sample):
    results = dict(trials(search("--validate-from", 200, formula="y ~ s(x, k=K)", lists=["K=0,5"]).stdout))
    assert results["K=0"].startswith("failed: k must be")
    assert summary()["formula"] == "y ~ s(x, k=5)"


def test_no_candidate_wins_by_skipping_rows(sample):
    sample["leak"] = np.where(sample["t"] < 290, sample["y"], np.nan)
    write_csv("data.csv", sample)
    formula = "y ~ n(x, others=O, n_neurons=20)"
    results = dict(trials(search("--validate-from", 200, formula=formula, lists=["O=leak,hour"]).stdout))
    assert "10 rows not predicted" in results["O=leak"]
    assert "others=hour" in summary()["formula"]


def test_a_date_splits_on_the_wall_clock_and_history_crosses_it(sample):
    times = np.datetime64("2024-01-01T00:00") + np.arange(300) * np.timedelta64(1, "h")
    options = {"formula": "y ~ pid(x, w=W)", "lists": ["W=2,5"]}
    expected = search("--validate-from", 48, **options).stdout
    write_csv("data.csv", sample | {"t": [f"{time}+10:00" for time in times]})
    assert search("--validate-from", "2024-01-03", **options).stdout == expected
    assert search("--validate-from", "2024-01-02T14:00Z", **options).stdout == expected


@pytest.mark.parametrize(
    ("extra", "lists", "status", "cause"),
    [
        ([], LISTS, 2, "--validate-from"),
        (["--validate-from", 200], [*LISTS, "Q=1,2"], 2, "'Q'"),
        (["--validate-from", 200], LISTS[1:], 2, "k must be a finite number"),
        (["--validate-from", 200], ["K"], 2, "K=5,10,20"),
        (["--validate-from", "soon"], LISTS, 2, "ISO 8601"),
        (["--validate-from", "2024-01-01"], LISTS, 1, "has numbers"),
        (["--validate-from", 900], LISTS, 1, "no validation row"),
        (["--validate-from", 0], LISTS, 1, "no row is before"),
    ],
)
def test_mistakes_are_named(sample, extra, lists, status, cause):
    assert cause in search(*extra, lists=lists, status=status).stderr


@pytest.mark.skipif(not MPIRUN, reason="needs MPI")
def test_ranks_search_and_pool_alike(sample):
    options = {"formula": "y ~ s(x, k=K) + c(day)", "lists": ["K=0,2,8"]}
    expected = search("--validate-from", 200, "--pool", **options).stdout
    assert search("--validate-from", 200, "--pool", ranks=2, **options).stdout == expected
