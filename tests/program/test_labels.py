"""Blank levels, labels that are one number, and the names of groups."""

import re
from pathlib import Path

import h5py
import numpy as np
import pytest
from harness import fit, predict, read_hdf5, run, summary, write_csv
from numpy.testing import assert_allclose, assert_array_equal
from series import WAYS

ROWS = 9000
BY_LEVEL = {"formula": "y ~ c(c, ap=-30)", "group": None}
BY_KEY = {"formula": "y ~ 1", "group": "c"}


def write_labels(labels):
    """Gives each distinct text its own y, which it returns."""
    y = 10.0 * np.unique(labels, return_inverse=True)[1]
    write_csv("data.csv", {"t": np.arange(len(y)), "c": labels, "y": y})
    return y


def both_formats(extra, ranks):
    run("convert", "data.csv", "-o", "data.h5", *extra, ranks=ranks)
    return "data.csv", "data.h5"


@WAYS
def test_a_blank_is_a_level_among_text_but_never_a_key(extra, ranks):
    # Only the last block, and the last rank, can tell that this is text.
    labels = np.array(["", "NA", "", "3"] * (ROWS // 4) + ["Easter"])
    y = write_labels(labels)
    for data in both_formats(extra, ranks):
        fit(data, *extra, **BY_LEVEL, ranks=ranks)
        assert_allclose(predict(data)["prediction"], np.where(labels == "NA", np.nan, y), atol=1e-6)
        assert 'c 3 (one is the blank "")' in run("summary", "model.h5").stdout
        fit(data, *extra, **BY_KEY, ranks=ranks)
        assert [group["name"] for group in summary()["groups"]] == ["3", "Easter"]


@pytest.mark.parametrize(
    ("others", "term", "options"),
    [
        (["1", "2"], "c(c)", []),
        (["true", "false"], "c(c)", []),
        (["lo", "hi"], "c(c, levels='lo|hi')", []),
        (["a", "b"], "c(c)", ["--rules", "1"]),
    ],
)
def test_elsewhere_a_blank_is_missing(others, term, options):
    write_labels(["", *others] * 5)
    for data in both_formats([], None):
        fit(data, *options, formula=f"y ~ {term}", group=None)
        assert summary()["groups"][0]["dropped"] == 5
        assert_array_equal(np.isnan(predict(data)["prediction"]), [True, False, False] * 5)


def test_later_rows_may_be_all_blank():
    write_labels(["", "Easter"] * 5)
    Path("later.csv").write_text("c,y\n,0\n,0\n")
    run("convert", "later.csv", "-o", "later.h5")
    search = ["search", "data.csv", "--formula", "y ~ c(c, ap=A)", "--try", "A=0,-30", "-o", "model.h5"]
    run(*search, "--validate", "later.csv")
    for data in "later.csv", "later.h5":
        assert_allclose(predict(data)["prediction"], [0, 0], atol=1e-6)


def test_a_null_is_no_blank():
    with h5py.File("data.h5", "w") as file:
        file["y"] = [1.0, 2, 3]
        file.create_dataset("c", (3,), h5py.string_dtype())[:2] = ["", "a"]
    fit("data.h5", **BY_LEVEL)
    assert_allclose(predict("data.h5")["prediction"], [1, 2, np.nan], atol=1e-6)


def test_stored_history_tells_a_blank_from_a_missing_text():
    labels = ["", "NA", "a"] * 6
    write_csv("data.csv", {"t": range(18), "c": labels, "y": [1, 0, 5] * 6})
    write_csv("later.csv", {"t": [18, 19, 20], "c": ["a"] * 3})
    fit("data.csv", "--time", "t", formula="y ~ c(lag(c, 3), ap=-30)", group=None)
    assert_allclose(predict("later.csv")["prediction"], [1, np.nan, 5], atol=1e-6)


@WAYS
@pytest.mark.parametrize("pair", [("250.1", "250.10"), ("100", "1E2")])
def test_two_spellings_of_a_number_stay_apart(pair, extra, ranks):
    labels = np.repeat([pair[0], "7.5", pair[1]], ROWS // 3)
    y = write_labels(labels)
    for data in both_formats(extra, ranks):
        for model in BY_LEVEL, BY_KEY:
            fit(data, *extra, **model, ranks=ranks)
            assert_allclose(predict(data)["prediction"], y, atol=1e-6)
    write_csv("later.csv", {"c": [pair[1]]})
    assert list(predict("later.csv")["c"]) == [pair[1].encode()]


def test_rules_1_merge_spellings():
    write_labels(["250.1", "250.10"] * 5)
    for model in BY_LEVEL, BY_KEY:
        fit("data.csv", "--rules", "1", **model)
        assert_allclose(predict()["prediction"], 5)


@WAYS
def test_convert_keeps_as_numbers_what_has_one_spelling(extra, ranks):
    cells = {"mixed": ["2.5", "?", "3.50"], "rounded": ["-0.0", "0.0", "1.5"], "late": ["", "", "4.25"]}
    write_csv("data.csv", {name: np.repeat(values, ROWS // 3) for name, values in cells.items()})
    table = read_hdf5(both_formats(extra, ranks)[1])
    expected = [[2.5, np.nan, 3.5], [0, 0, 1.5], [np.nan, np.nan, 4.25]]
    assert_array_equal([table[name][:: ROWS // 3] for name in cells], expected)


@WAYS
def test_a_row_of_no_group_does_not_change_the_keys(extra, ranks):
    write_csv("data.csv", {"a": ["1.50"] * ROWS + ["1.5"], "b": ["x"] * ROWS + [""], "y": np.ones(ROWS + 1)})
    fit("data.csv", *extra, formula="y ~ 1", group="a,b", ranks=ranks)
    assert [group["name"] for group in summary()["groups"]] == ["1.5,x"]


def test_keys_with_commas_get_different_names():
    write_csv("data.csv", {"a": ["x,y", "x", 'x"', "x"], "b": ["z", "y,z", "z", "z"], "y": [1, 2, 3, 4]})
    fit(formula="y ~ 1", group="a,b")
    means = {'"x,y",z': 1, 'x,"y,z"': 2, '"x""",z': 3, "x,z": 4}
    assert {group["name"] for group in summary()["groups"]} == set(means)
    for name, mean in means.items():
        run("design", "model.h5", "data.csv", "--only", name, "-o", "design.h5")
        assert_allclose(read_hdf5("design.h5")["coefficients"], [mean])
    fit(formula="y ~ 1", group="a")
    assert re.search(r"^x,y ", run("summary", "model.h5").stdout, re.MULTILINE)
