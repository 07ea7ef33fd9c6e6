"""Tables as h5py writes them."""

import os
from pathlib import Path

import h5py
import numpy as np
import pytest
from harness import add_columns, cut_in_half, fit, fitted_values, predict, read_csv, run, summary, write_hdf5
from numpy.testing import assert_allclose, assert_array_equal

LINE = "y ~ l(x, ap=-30)"


def values_read(stored, **attributes):
    """What the program takes a column to hold: predict copies the time column to its output."""
    write_hdf5("data.h5", {"x": np.arange(len(stored)), "y": np.arange(len(stored)), "t": stored})
    with h5py.File("data.h5", "r+") as file:
        file["t"].attrs.update(attributes)
    fit("data.h5", "--time", "t", formula=LINE, group=None)
    run("predict", "model.h5", "data.h5", "-o", "out.csv")
    return read_csv("out.csv")["t"]


@pytest.mark.parametrize("layout", [{}, {"chunks": (7,)}, {"compression": "gzip", "shuffle": True, "fletcher32": True}])
def test_hdf5_and_csv_give_the_same_fit(sample, layout):
    write_hdf5("data.bin", sample, **layout)
    assert_allclose(fitted_values("data.bin"), fitted_values("data.csv"), atol=1e-12)


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", ">u2", "i4", "u4", ">i4", "i8", ">i8", "u8"])
def test_integer_types(dtype):
    extremes = [np.iinfo(dtype).min, 1, np.iinfo(dtype).max]
    assert values_read(np.array(extremes, dtype)) == [str(value) for value in extremes]


@pytest.mark.parametrize("dtype", ["f2", "f4", ">f4", "f8", ">f8", np.longdouble])
def test_float_types(dtype):
    assert values_read(np.array([-1.5, np.nan, 1024], dtype)) == ["-1.5", "", "1024"]


@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        (np.array([True, False]), ["1", "0"]),
        (np.array([300, 7, 0], h5py.enum_dtype({"low": 7, "high": 300}, ">i2")), ["high", "low", ""]),
        (np.array([b"ab", b"", b"abc"]), ["ab", "", "abc"]),
        (np.array(["île", "", "b"], h5py.string_dtype()), ["île", "", "b"]),
    ],
)
def test_booleans_enums_and_strings(stored, expected):
    assert values_read(stored) == expected


def test_cf_attributes():
    packed = np.array([4, -1, -2, -3], "i2")
    attributes = {"_FillValue": -1, "missing_value": [-2, -3], "scale_factor": 0.5, "add_offset": 100}
    assert values_read(packed, **attributes) == ["102", "", "", ""]
    assert values_read(np.array([1, 9.96921e36, 1e20], "f4"), missing_value=1e20) == ["1", "", ""]


def test_long_integer_keys_stay_apart():
    keys = [2**62, 2**62 + 1]
    write_hdf5("data.h5", {"site": np.repeat(keys, 2), "x": [0, 1, 0, 1], "y": [1, 2, 5, 7]})
    assert_allclose(fitted_values("data.h5", formula=LINE), [1, 2, 5, 7])
    assert [group["name"] for group in summary()["groups"]] == [str(key) for key in keys]
    assert_array_equal(predict("data.h5")["site"], np.repeat(keys, 2))


def test_columns_that_do_not_lie_plainly_in_the_file():
    x = np.arange(9.0)
    write_hdf5("other.h5", {"padding": -x, "y": 2 * x})
    Path("outside.bin").write_bytes((x**2).tobytes())
    with h5py.File("data.h5", "w", userblock_size=512) as file:
        file["x"] = x
        file["odd"] = np.zeros(9, "i1")
        file["unaligned"] = x**3
        file["y"] = h5py.ExternalLink("other.h5", "y")
        file.create_dataset("outside", (9,), "f8", external="outside.bin")
        file.create_dataset("unwritten", (9,), "f8", fillvalue=3)
    for target, expected in {"y": 2 * x, "unaligned": x**3, "outside": x**2, "unwritten": 3}.items():
        fitted = fitted_values("data.h5", formula=f"{target} ~ p(x, deg=3, ap=-30)", group=None)
        assert_allclose(fitted, expected, atol=1e-9)


def test_a_table_inside_a_file_and_a_colon_in_a_name(sample):
    expected = fitted_values()
    with h5py.File("a:b.h5", "w") as file:
        add_columns(file.create_group("runs/1"), sample)
    assert_allclose(fitted_values("a:b.h5:/runs/1"), expected, atol=1e-12)
    assert "only groups, such as 'runs'" in fit("a:b.h5", status=1).stderr
    assert "'/runs/2'" in fit("a:b.h5:/runs/2", status=1).stderr
    assert "overwrite" in fit("a:b.h5:/runs/1", output="a:b.h5", status=2).stderr
    os.rename("data.csv", "a:b.h5:runs")
    assert_array_equal(fitted_values("a:b.h5:runs"), expected)


@pytest.mark.parametrize(
    ("dataset", "cause"),
    [
        ({"data": np.zeros((500, 2))}, "has 2 dimensions"),
        ({"data": 1.0}, "has 0 dimensions"),
        ({"data": np.zeros(499)}, "499"),
        ({"data": np.zeros(500, complex)}, "compound type"),
        ({"data": np.zeros(500), "compression": "lzf"}, "filter 32000 ('lzf')"),
        ({"data": np.full(500, b"warm")}, "must hold numbers"),
    ],
)
def test_a_bad_column_gets_one_line(dataset, cause):
    with h5py.File("data.h5", "w") as file:
        file["y"] = np.zeros(500)
        file.create_dataset("x", **dataset)
    (line,) = fit("data.h5", formula=LINE, group=None, status=1).stderr.splitlines()
    assert cause in line and "'x'" in line


def test_an_absurdly_long_column():
    with h5py.File("data.h5", "w") as file:
        for name in "xy":
            file.create_dataset(name, (10**14,), "f8", chunks=(1000,))
    assert "more rows than the limit" in fit("data.h5", formula=LINE, group=None, status=1).stderr


def test_a_truncated_file(sample):
    write_hdf5("data.h5", sample)
    cut_in_half("data.h5")
    assert "'data.h5': truncated file" in fit("data.h5", status=1).stderr


def test_a_pandas_store():
    with h5py.File("data.h5", "w") as file:
        file.create_group("df").attrs["pandas_type"] = "frame"
    for name in ("data.h5", "data.h5:/df"):
        assert "pandas store" in fit(name, status=1).stderr
