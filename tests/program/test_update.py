import shutil
import signal
from pathlib import Path

import h5py
import numpy as np
import pytest
from harness import fit, predict, run, signal_after, summary, write_csv
from numpy.testing import assert_allclose, assert_array_equal
from series import WAYS, dated_columns, rows_of

FORMULA = "y ~ l(x) + l(lag(y, '1d')) + l(ewm(x, 0.3)) + l(lag(ewm(y, '5h'), '1d')) + c(lag(sky, '2h')) + pid(x, w=3)"
OPTIONS = ["--time", "t", "--ap=-2", "--until", "2024-10-24"]


def update(columns, *extra, **options):
    write_csv("piece.csv", columns)
    return run("update", "model.h5", "piece.csv", "-o", "model.h5", *extra, **options).stderr


def between(columns, first, end):
    return rows_of(columns, (columns["t"] >= f"2024-{first}") & (columns["t"] < f"2024-{end}"))


def last_days(columns, *extra):
    write_csv("next.csv", between(columns, "11-02", "12"))
    return predict("next.csv", *extra)


@WAYS
@pytest.mark.parametrize(
    ("group", "kind"), [("site", "--adapt"), ("site,hour(t)", "--adapt"), ("site", "--covariance")]
)
def test_pieces_that_overlap_or_repeat_equal_one_pass(group, kind, extra, ranks):
    columns = dated_columns()
    columns["y"][(np.arange(len(columns["y"])) % 23 == 0) & (columns["t"] < "2024-10-31")] = np.nan
    write_csv("data.csv", columns)
    fit("data.csv", *OPTIONS, kind, formula=FORMULA, group=group)
    results = summary()["groups"]
    expected = predict("data.csv", "--from", "2024-11-02", "--interval", 0.9)
    for first, end in ("10-24", "10-25T07"), ("10-01", "10-28"), ("10-27T02", "11-02"), ("10-13", "10-26"):
        update(between(columns, first, end), *extra, ranks=ranks)
    found = last_days(columns, "--interval", 0.9)
    assert np.isfinite(expected["prediction"]).sum() > 60
    for name in "prediction", "lower", "upper":
        assert_allclose(found[name], expected[name], atol=1e-9)
    assert summary()["groups"] == results


def test_a_second_run_changes_nothing():
    columns = dated_columns(gaps=0)
    write_csv("data.csv", columns)
    fit("data.csv", *OPTIONS, "--adapt", formula=FORMULA)
    day = between(columns, "10-24", "10-25")
    assert "48 rows added" in update(day)
    with h5py.File("model.h5") as model:
        before = model["history/values_4"][()], predict("data.csv", "--from", "2024-10-25")["prediction"]
    notes = update(day)
    assert "0 rows added" in notes
    assert "corrected" not in notes
    with h5py.File("model.h5") as model:
        assert_array_equal(model["history/values_4"], before[0])
    assert_array_equal(predict("data.csv", "--from", "2024-10-25")["prediction"], before[1])


def test_a_correction_changes_the_history_alone():
    columns = dated_columns(gaps=0)
    write_csv("data.csv", columns)
    fit("data.csv", *OPTIONS, formula=FORMULA)
    update(between(columns, "10-24", "11-02"))
    wrong = (columns["t"] == "2024-11-01T20:00:00+01:00") & (columns["site"] == "a")
    columns["y"][wrong] += 1
    columns["x"][wrong] = 3
    assert "1 row corrected" in update(rows_of(columns, wrong))
    write_csv("data.csv", columns)
    expected = predict("data.csv", "--from", "2024-11-02")["prediction"]
    assert_allclose(last_days(columns)["prediction"], expected, atol=1e-9)

    fit("data.csv", "--time", "t", "--adapt", formula="y ~ l(x) + l(lag(y, '1d'))")
    with h5py.File("model.h5") as model:
        before = model["checksums"][:, 0], model["adaptation"][:, 12:107]
    last = rows_of(columns, columns["t"] == max(columns["t"]))
    assert "2 rows corrected" in update(last | {"y": last["y"] + 1})
    with h5py.File("model.h5") as model:
        assert_array_equal(model["checksums"][:, 0], before[0])
        assert_array_equal(model["adaptation"][:, 12:107], before[1])


@WAYS
def test_groups_that_a_piece_lacks_keep_what_they_had(extra, ranks):
    columns = dated_columns(gaps=0)
    write_csv("data.csv", columns)
    fit("data.csv", *OPTIONS, "--adapt", formula=FORMULA)
    expected = predict("data.csv", "--from", "2024-11-02")["prediction"]
    rows = between(columns, "10-24", "11-02")
    update(rows_of(rows, rows["site"] == "b"), *extra, ranks=ranks)
    renamed = rows | {"site": np.where(rows["site"] == "b", "c", "a")}
    assert "217 rows left out: an unknown group" in update(renamed, *extra, ranks=ranks)
    assert_allclose(last_days(columns)["prediction"], expected, atol=1e-9)


def test_rows_that_come_more_densely_find_room():
    t = np.concatenate([np.arange(0, 500, 5), np.arange(500, 700)])
    columns = {"t": t, "y": np.sin(t / 30)}
    write_csv("data.csv", columns)
    fit("data.csv", "--time", "t", "--adapt", "--horizon", 10, "--until", 500, formula="y ~ 1", group=None)
    expected = predict("data.csv", "--from", 650)["prediction"]
    for end in 503, 507, 650:
        update(columns, "--until", end)
    assert_array_equal(predict("data.csv", "--from", 650)["prediction"], expected)


@pytest.mark.parametrize("rules", [1, 2])
def test_a_model_of_older_rules_goes_on(rules):
    columns = dated_columns(gaps=0)
    write_csv("data.csv", columns)
    fit("data.csv", *OPTIONS, "--rules", rules, formula="y ~ l(lag(y, '1d')) + l(ewm(x, 0.5))")
    expected = predict("data.csv", "--from", "2024-11-02")["prediction"]
    for first, end in ("10-20", "10-28"), ("10-27", "11-02"), ("10-13", "10-15"):
        update(between(columns, first, end))
    assert_allclose(last_days(columns)["prediction"], expected, atol=1e-4)


def test_a_kill_leaves_the_old_model_or_the_new():
    columns = dated_columns(gaps=0)
    write_csv("data.csv", columns)
    fit("data.csv", *OPTIONS, "--adapt", formula=FORMULA)
    shutil.copy("model.h5", "old.h5")
    update(columns)
    new = predict("data.csv")["prediction"]
    old, seen = Path("old.h5").read_bytes(), set()
    # Each write of the draft is an event, and the rename is the last. This closes in on it.
    low, high = 0, 1024
    while high - low > 1:
        middle = (low + high) // 2
        shutil.copy("old.h5", "model.h5")
        update(columns, events=signal_after(middle, "draft", signal.SIGKILL), status=(0, -signal.SIGKILL))
        is_old = Path("model.h5").read_bytes() == old
        if not is_old:
            assert_array_equal(predict("data.csv")["prediction"], new)
        seen.add(is_old)
        low, high = (middle, high) if is_old else (low, middle)
    assert seen == {True, False}
    assert low > 5
    shutil.copy("old.h5", "model.h5")
    update(columns, events=signal_after(high, "draft", signal.SIGKILL), status=-signal.SIGKILL)
    assert_array_equal(predict("data.csv")["prediction"], new)


def test_bad_rows_leave_the_model_as_it_was():
    columns = dated_columns(gaps=0)
    write_csv("data.csv", columns)
    fit("data.csv", *OPTIONS, formula=FORMULA)
    old, day = Path("model.h5").read_bytes(), between(columns, "10-24", "10-24T01")
    assert "--missing=-999" in update(day | {"y": [-999, 100]}, status=1)
    assert "--missing=9999" in update(day | {"x": [9999, 9999]}, status=1)
    assert "infinite value in row 2" in update(day | {"y": [100, np.inf]}, status=1)
    assert "'sky'" in update({name: values for name, values in day.items() if name != "sky"}, status=1)
    assert "would overwrite the input" in run("update", "model.h5", "piece.csv", "-o", "piece.csv", status=2).stderr
    assert Path("model.h5").read_bytes() == old
    fit("data.csv", formula="y ~ l(x)")
    assert "nothing to change" in update(day, status=2)
