from pathlib import Path

import h5py
import numpy as np
import pytest
from harness import FORMULA, cut_in_half, fit, predict, read_hdf5, run, write_csv, write_hdf5
from numpy.testing import assert_allclose, assert_array_equal


def rejection():
    run("predict", "model.h5", "data.csv", "-o", "-", status=1)
    return run("summary", "model.h5", status=1).stderr


def test_h5py_reads_the_documented_layout(sample):
    fit("data.csv", "--time", "t", "--ap=-30", "--jitter", "1e-9")
    run("design", "model.h5", "data.csv", "--only", "south", "-o", "design.h5")
    with h5py.File("model.h5") as model:
        assert (model.attrs["format_version"], model.attrs["formula"].decode()) == (3, FORMULA)
        stated = {"time": b"t", "date_format": b"", "ap": -30, "jitter": 1e-9}
        defaults = {"weights": b"", "pool": 0, "covariance": 0, "from": b"", "until": b""}
        defaults |= {"time_zone": b"", "rules": 3, "criterion": b"reml", "family": b"gaussian", "scale": b""}
        defaults |= {"adapt": 0, "horizon": b""}
        solving = {"solver": b"auto", "preconditioner": b"auto", "tolerance": 1e-4, "max_iterations": 2000}
        assert dict(model["options"].attrs) == stated | defaults | solving
        assert list(model["keys/labels_0"].asstr()[()][model["keys/codes_0"]]) == ["north", "south", "île"]
        assert list(model["terms/labels"].asstr()[()]) == ["s(x)", "f(hour)", "c(day)"]
        assert list(model["terms/offsets"]) == [1, 10, 14, 17]
        assert_array_equal(model["fits/coefficients"][1], read_hdf5("design.h5")["coefficients"])


@pytest.mark.parametrize(
    ("name", "values", "cause"),
    [
        ("fits/coefficients", np.zeros((3, 16)), "shape [3, 17]"),
        ("fits/edf", None, "'edf'"),
        ("fits/edf", [b"a", b"b", b"c"], "'edf'"),
        ("fits/ranges", np.full((3, 6), np.nan), "not finite"),
        ("fits/status", [0, 0, 1000], "unknown status"),
        ("fits/solver", [0, -1, 0], "unknown solver"),
        ("keys/codes_0", [0, 1, 3], "no label"),
        ("keys/codes_0", [0, 2, 1], "in order"),
        ("keys/codes_0", [0, 1], "shape [2]"),
        ("keys/labels_0", [1, 2, np.nan], "not finite"),
        ("inputs/periods", [24.0], "shape [3]"),
        ("inputs/levels_2", [b"mon"], "shape"),
        ("options/group", [b"site", b"day"], "'labels_1'"),
    ],
)
def test_a_damaged_dataset_is_named(sample, name, values, cause):
    fit()
    with h5py.File("model.h5", "r+") as model:
        del model[name]
        if values is not None:
            model[name] = values
    assert cause in rejection()


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("format_version", 4, "has format_version 4, and Tamarack 0.1.0 reads 1 to 3; it needs a later version"),
        ("format_version", 1.5, "format_version 1.5"),
        ("format_version", [], "one value"),
        ("formula", "y ~", "formula"),
    ],
)
def test_a_newer_version_or_a_damaged_attribute_is_named(sample, name, value, cause):
    fit()
    with h5py.File("model.h5", "r+") as model:
        model.attrs[name] = value
    assert cause in rejection()


def test_a_truncated_foreign_or_absent_model(sample):
    assert "No such file" in rejection()
    fit()
    cut_in_half("model.h5")
    assert "truncated" in rejection()
    write_hdf5("model.h5", sample)
    assert "not a Tamarack model" in rejection()
    Path("model.h5").write_text("x,y\n")
    assert "not a Tamarack model" in rejection()


def test_history_goes_on_from_the_saved_tail(sample):
    columns = sample | {"m/s": sample["x"]}
    write_csv("data.csv", columns)
    write_csv("early.csv", {name: values[:200] for name, values in columns.items()})
    write_csv("late.csv", {name: values[200:] for name, values in columns.items()})
    fit("early.csv", "--time", "t", formula="y ~ pid(`m/s`, w=5, ap=-3)")
    assert_allclose(predict("late.csv")["prediction"], predict("data.csv")["prediction"][200:], atol=1e-12)
    with h5py.File("model.h5", "r+") as model:
        del model["history/values_3"]
        model["history/values_3"] = [1.0]
    assert "'values_3'" in rejection()
