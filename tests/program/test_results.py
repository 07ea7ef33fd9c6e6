"""What fit, predict and design compute and write."""

from pathlib import Path

import numpy as np
import pytest
from harness import fit, fitted_values, numbers, predict, read_csv, read_hdf5, run, summary, write_csv, write_hdf5
from numpy.testing import assert_allclose, assert_array_equal

CASES = Path(__file__).parents[1] / "cases"
FORMULAS = dict(line.split("\t") for line in (CASES / "formulas.tsv").read_text().splitlines())


@pytest.mark.parametrize("case", FORMULAS)
def test_reference_case(case):
    fit(CASES / "train.csv", "--weights", "w", "--time", "t", formula=FORMULAS[case])
    rows = CASES / ("train.csv" if case == "pid" else "test.csv")
    expected = numbers(read_csv(rows)[f"expect_{case}"])
    assert_allclose(predict(rows)["prediction"], expected, rtol=0, atol=1e-6)


def test_csv_and_hdf5_outputs_hold_the_same_numbers_in_the_input_order(sample):
    expected = fitted_values("data.csv", "--time", "t")
    run("predict", "model.h5", "data.csv", "-o", "out.csv")
    written = read_csv("out.csv")
    assert list(written) == ["site", "t", "prediction"]
    assert written["site"] == list(sample["site"])
    assert written["t"] == [str(t) for t in sample["t"]]
    assert_array_equal(numbers(written["prediction"]), expected)
    assert_array_equal(read_hdf5("out.h5")["t"], sample["t"])
    assert np.std(expected - sample["y"]) < 0.15


def test_standard_input_and_output(sample):
    text = Path("data.csv").read_text(encoding="utf-8")
    fit("-", input=text)
    run("predict", "model.h5", "data.csv", "-o", "out.csv")
    assert run("predict", "model.h5", "/dev/stdin", "-o", "-", input=text).stdout == Path("out.csv").read_text("utf-8")


def test_keys_and_times_are_written_as_they_came():
    columns = {"site": ["007", "7"] * 2, "t": ["2024-01-01T00:00+01:00", "1.50"] * 2, "x": [0, 0, 1, 1], "y": [1] * 4}
    write_csv("data.csv", columns)
    fit("data.csv", "--time", "t", formula="y ~ l(x, ap=-3)")
    run("predict", "model.h5", "data.csv", "-o", "out.csv")
    assert [read_csv("out.csv")[name] for name in ("site", "t")] == [columns["site"], columns["t"]]
    assert list(predict()["site"]) == [b"007", b"7"] * 2


def test_prediction_needs_neither_target_nor_time(sample):
    expected = fitted_values("data.csv", "--time", "t", "--weights", "w")
    write_hdf5("new.h5", {name: sample[name][5:6] for name in ("site", "x", "hour", "day")})
    assert_allclose(predict("new.h5")["prediction"], expected[5:6], rtol=1e-13)


def test_terms_sum_to_the_prediction(sample):
    fit("data.csv", "--ap", "-3", formula="y ~ s(x) + s(x, k=4) + c(day)")
    columns = predict("data.csv", "--terms")
    parts = ["intercept", "term:s(x)", "term:s(x)#2", "term:c(day)"]
    assert set(columns) == {"site", "prediction", *parts}
    assert_allclose(sum(columns[name] for name in parts), columns["prediction"], atol=1e-12)


def test_design_reproduces_the_fit(sample):
    rows = sample["site"] == "île"
    prediction = fitted_values("data.csv", "--weights", "w", "--jitter", "1e-3")[rows]
    run("design", "model.h5", "data.csv", "--only", "île", "-o", "design.h5")
    design, penalty, coefficients = map(read_hdf5("design.h5").get, ("design", "penalty", "coefficients"))
    assert_allclose(design @ coefficients, prediction, atol=1e-12)
    weighted = design.T * sample["w"][rows]
    solved = np.linalg.solve(weighted @ design + rows.sum() * penalty, weighted @ sample["y"][rows])
    assert_allclose(design @ solved, prediction, atol=1e-8)


def test_design_needs_a_known_group_only_among_several(sample):
    design = ["design", "model.h5", "data.csv", "-o", "design.h5"]
    fit()
    assert "--only" in run(*design, status=2).stderr
    assert "did you mean 'north'" in run(*design, "--only", "nort", status=1).stderr
    fit(group=None)
    run(*design)
    assert read_hdf5("design.h5")["design"].shape == (300, summary()["coefficients"])


def test_dropped_rows_and_empty_groups_are_counted(sample):
    sample["y"][sample["site"] == "south"] = np.nan
    sample["site"][np.flatnonzero(sample["site"] == "north")[:2]] = ""
    write_csv("data.csv", sample)
    notes = fit().stderr
    assert f"{np.isnan(sample['y']).sum()} rows dropped: a missing target" in notes
    assert "2 rows dropped: a missing group key" in notes
    assert "1 group empty ('south'): no usable row" in notes


def test_rows_without_a_prediction_are_counted_by_cause(sample):
    sample["y"][sample["site"] == "south"] = np.nan
    write_csv("data.csv", sample)
    fit()
    Path("new.csv").write_text(
        "site,x,hour,day\nnorth,0,1,mon\nnorth,,1,mon\nnorth,0,1,sun\nwest,0,1,mon\nsouth,0,1,mon"
    )
    notes = run("predict", "model.h5", "new.csv", "-o", "out.csv").stderr
    assert [cell != "" for cell in read_csv("out.csv")["prediction"]] == [True, False, False, False, False]
    for cause in ("a missing input", "a level never seen", "an unknown group", "a group that is empty"):
        assert f"1 row predicted as NaN: {cause}" in notes


def test_no_rows_to_predict_gives_a_header(sample):
    fit()
    assert run("predict", "model.h5", "-", "-o", "-", input="site,x,hour,day\n").stdout == "site,prediction\n"
