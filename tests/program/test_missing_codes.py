"""--missing, and the customary codes that are refused without it."""

import json

import numpy as np
import pytest
from harness import fit, predict, run, summary, write_csv, write_hdf5
from numpy.testing import assert_allclose
from series import WAYS

ROWS = 9000
CODED = np.arange(ROWS) % 700 == 3
LINE = {"formula": "y ~ l(x, ap=-30)", "group": "g"}


@pytest.fixture
def table():
    draws = np.random.default_rng(5)
    x = draws.normal(size=ROWS).round(3)
    return {"g": np.arange(ROWS) % 3, "t": np.arange(ROWS), "x": x, "y": 50 + 2 * x + draws.normal(size=ROWS)}


def coded(table, **codes):
    return table | {name: np.where(CODED, code, table[name]) for name, code in codes.items()}


def least_squares(table):
    """Without the coded rows."""
    lines = [np.polyfit(*(table[name][~CODED & (table["g"] == g)] for name in "xy"), 1) for g in range(3)]
    slope, intercept = np.array(lines)[table["g"]].T
    return intercept + slope * table["x"]


@WAYS
def test_a_code_is_refused_until_it_is_listed_and_the_model_remembers(table, extra, ranks):
    write_csv("data.csv", coded(table, x=-99.9) | {"y": np.where(CODED & (table["g"] == 1), -999, table["y"])})
    refusal = fit("data.csv", *extra, **LINE, ranks=ranks, status=1).stderr
    assert "column 'y' has -999" in refusal and "--missing=-999" in refusal
    assert "column 'x' has -99.9" in fit("data.csv", "--missing", "-999", *extra, **LINE, ranks=ranks, status=1).stderr
    fit("data.csv", "--missing", "-999,-99.9", *extra, **LINE, ranks=ranks)
    assert_allclose(predict(ranks=ranks)["prediction"], np.where(CODED, np.nan, least_squares(table)), atol=1e-8)


@pytest.mark.parametrize(("code", "kind"), [(-99.9, "f4"), (1e20, "f4"), (9999, "i2"), (-9999, "i8"), (-999.9, "f8")])
def test_codes_in_any_stored_type(table, code, kind):
    table["x"] = np.round(3 * table["x"])
    write_hdf5("data.h5", table | {"x": coded(table, x=code)["x"].astype(kind)})
    assert "--missing" in fit("data.h5", **LINE, status=1).stderr
    fit("data.h5", f"--missing={code}", **LINE)
    assert_allclose(predict("data.h5")["prediction"], np.where(CODED, np.nan, least_squares(table)), atol=1e-8)


def test_words_in_numbers_categories_and_times(table):
    words = {name: np.where(CODED, "M", table[name].astype(str)) for name in ("y", "t")}
    write_csv("data.csv", table | words | {"c": np.where(CODED, "void", "a")})
    fit("data.csv", "--missing", "M,void", "--time", "t", "--from", "0", formula="y ~ l(x, ap=-30) + c(c)", group="g")
    assert_allclose(predict()["prediction"], np.where(CODED, np.nan, least_squares(table)), atol=1e-8)
    for listed in [], ["--missing", "M"]:
        run("convert", "data.csv", "-o", "data.h5", *listed)
        fit("data.h5", "--missing", "M", **LINE)
        assert_allclose(predict()["prediction"], least_squares(table), atol=1e-8)


@pytest.mark.parametrize("way_back", [["--missing", "none"], ["--rules", "1"]])
def test_a_code_can_be_kept(table, way_back):
    write_csv("data.csv", coded(table, y=-999))
    fit("data.csv", *way_back, **LINE)
    assert [group["dropped"] for group in summary()["groups"]] == [0, 0, 0]
    run("score", "model.h5", "data.csv")


@WAYS
@pytest.mark.parametrize(
    ("low", "high", "code", "status"), [(0, 5001, 9999, 0), (0, 4998, 9999, 1), (-1, 5000, -999, 0), (0, 5000, -999, 1)]
)
def test_the_whole_column_tells_whether_a_code_stands_out(table, low, high, code, status, extra, ranks):
    table["x"] = np.r_[code, np.linspace(high, low, ROWS - 1)]
    write_csv("data.csv", table)
    fit("data.csv", *extra, **LINE, ranks=ranks, status=status)


@pytest.mark.parametrize("term", ["l(ewm(x, 0.1))", "l(log(x))", "l(lag(x, 3))"])
def test_a_function_does_not_hide_a_code(table, term):
    write_csv("data.csv", coded(table | {"x": table["x"] + 9}, x=9999))
    assert "column 'x' has 9999" in fit("data.csv", "--time", "t", formula=f"y ~ {term}", group="g", status=1).stderr


def test_a_code_among_the_targets_that_judge_is_refused(table):
    write_csv("data.csv", table)
    write_csv("later.csv", coded(table, y=-999))
    fit(**LINE)
    assert "--missing=-999" in run("score", "model.h5", "later.csv", status=1).stderr
    scores = json.loads(run("score", "model.h5", "later.csv", "--missing=-999", "--json").stdout)
    assert sum(group["rows"] for group in scores["groups"]) == ROWS - CODED.sum()
    search = ["search", "data.csv", "--formula", "y ~ l(x, ap=A)", "--try", "A=-1,-2", "-o", "best.h5"]
    assert "--missing=-999" in run(*search, "--validate", "later.csv", status=1).stderr
