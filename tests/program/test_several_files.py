"""Several files as one table, or as one grid."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import h5py
import numpy as np
import pytest
from harness import (
    fit,
    fitted_values,
    numbers,
    predict,
    read_csv,
    read_hdf5,
    run,
    sample_columns,
    write_csv,
    write_hdf5,
)
from numpy.testing import assert_allclose, assert_array_equal
from series import WAYS
from test_netcdf_layouts import EXACT, write_netcdf

LAT = np.arange(-3, 9) * 0.1


def rows_of(columns, rows):
    return {name: values[rows] for name, values in columns.items()}


@WAYS
def test_tables_of_any_format_are_one(extra, ranks):
    columns = sample_columns(6000)
    write_csv("data.csv", columns)
    right = fitted_values()
    write_csv("a.csv", rows_of(columns, slice(4000)))
    write_csv("empty.csv", rows_of(columns, slice(0)))
    write_hdf5("b.h5", rows_of(columns, slice(4000, 4001)))
    write_csv("c.csv", dict(reversed(rows_of(columns, slice(4001, None)).items())))
    files = ["a.csv", "empty.csv", "b.h5", "c.csv"]
    fit(*files, *extra, ranks=ranks)
    assert_allclose(predict(*files, *extra, ranks=ranks)["prediction"], right, atol=1e-9)


def test_history_goes_on_into_a_file_with_no_target():
    write_csv("past.csv", {"t": [0, 1, 2, 3], "y": [1, 2, 4, 8]})
    write_csv("next.csv", {"t": [4], "note": ["a"]})
    fit("past.csv", *EXACT, "--until", 3, formula="y ~ l(lag(y, 1), extrapolate='linear')", group=None)
    assert_allclose(predict("past.csv", "next.csv", "--from", 4)["prediction"], [16])


def test_convert_chooses_types_over_all_files():
    Path("a.csv").write_text("code,release,x\n7,1.10,1\n")
    Path("b.csv").write_text("x;code;release\n2,5;007;1,1\n")
    run("convert", "a.csv", "b.csv", "-o", "out.h5")
    table = {name: values.tolist() for name, values in read_hdf5("out.h5").items()}
    assert table == {"code": [b"7", b"007"], "release": [b"1.10", b"1.1"], "x": [1, 2.5]}
    Path("b.csv").write_text("code,release,x,z\n7,1,1,1\n")
    assert "has the column 'z'" in run("convert", "a.csv", "b.csv", "-o", "out.h5", status=1).stderr


def test_no_file_is_read_twice_or_overwritten():
    for name in "a.csv", "b.csv":
        Path(name).write_text("y\n1\n")
    assert "named twice" in fit("a.csv", "./a.csv", formula="y ~ 1", group=None, status=2).stderr
    assert "overwrite" in fit("a.csv", "b.csv", formula="y ~ 1", group=None, output="b.csv", status=2).stderr


def write_part(path, hours, units, scale=1.0, lat=LAT, calendar="standard", unit="K"):
    """Each cell's value is its place times the hours since 2000."""
    y = hours[:, None, None] * np.arange(24).reshape(12, 2)
    counts = {"hours since 2000-01-01": hours, "days since 2000-01-02": hours / 24 - 1}[units]
    variables = {
        "t": (["t"], counts, {"units": units, "calendar": calendar, "bounds": "ends"}),
        "ends": (["t", "two"], np.c_[counts, counts]),
        "lat": (["lat"], lat),
        "y": (["t", "lat", "lon"], np.int32(y / scale), {"scale_factor": scale, "units": unit}),
    }
    write_netcdf(path, variables)
    return y


@WAYS
def test_grids_join_along_time_each_in_its_own_units(extra, ranks):
    hours = np.arange(700.0)
    first = write_part("a.nc", hours[:300], "hours since 2000-01-01")
    later = write_part("b.nc", hours[300:], "days since 2000-01-02", 0.25, np.float32(LAT))
    fit("a.nc", "b.nc", *EXACT, *extra, formula="y ~ l(t)", group=None, ranks=ranks)
    out = predict("a.nc", "b.nc", "--from", 100, *extra, ranks=ranks)
    assert_allclose(out["prediction"], np.r_[first, later][100:], atol=1e-7)
    assert_array_equal(out["t"], hours[100:])
    with h5py.File("out.h5") as file:
        assert file["t"].attrs["units"] == b"hours since 2000-01-01"
        assert "bounds" not in file["t"].attrs
    assert_allclose(predict("b.nc")["prediction"], later, atol=1e-7)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"lat": LAT[::-1]}, "differ along the axis 'lat'"),
        ({"lat": LAT + 0.001}, "differ along the axis 'lat'"),
        ({"calendar": "360_day"}, "in 'b.nc', column 't' has 'hours since 2000-01-01, 360_day'"),
        ({"unit": "degC"}, "'y' is in 'K' in 'a.nc', but in 'degC' in 'b.nc'"),
    ],
)
def test_grids_that_do_not_fit_together(change, cause):
    write_part("a.nc", np.arange(3.0), "hours since 2000-01-01")
    write_part("b.nc", np.arange(3.0) + 3, "hours since 2000-01-01", **change)
    assert cause in fit("a.nc", "b.nc", *EXACT, formula="y ~ l(t)", group=None, status=1).stderr


def test_more_files_than_may_be_open():
    names = [f"{day}.nc" for day in range(40)]
    y = [write_part(name, np.array([float(day)]), "hours since 2000-01-01") for day, name in enumerate(names)]
    fit(*names, *EXACT, formula="y ~ l(t)", group=None, wrapper=["prlimit", "--nofile=32"])
    assert_allclose(predict(names[-1])["prediction"], y[-1], atol=1e-9)


def test_times_of_32_bits_keep_their_hours_beside_wider_ones():
    hours = np.arange(96)
    for name, own, kind in ("a.nc", hours[:48], "f4"), ("b.nc", hours[48:], "f8"):
        t = (["t"], (45_000 + own / 24).astype(kind), {"units": "days since 1900-01-01"})
        write_netcdf(name, {"t": t, "y": (["t"], own % 24)})
    fit("a.nc", "b.nc", *EXACT, formula="y ~ l(hour(t))", group=None)
    assert_allclose(predict("a.nc", "b.nc")["prediction"], hours % 24, atol=1e-9)


def test_a_cell_is_found_despite_rounding_alone():
    y = write_part("a.nc", np.arange(3.0), "hours since 2000-01-01")
    fit("a.nc", *EXACT, formula="y ~ l(t)", group=None)
    write_part("b.nc", np.arange(3.0), "hours since 2000-01-01", lat=np.r_[LAT[:11] + 1e-15, 0.8001])
    run("predict", "model.h5", "b.nc", "-o", "out.csv")
    y[:, 11] = np.nan
    assert_allclose(numbers(read_csv("out.csv")["prediction"]), y.transpose(1, 2, 0).ravel(), atol=1e-9)


def test_an_input_that_is_cut_short_during_the_run(monkeypatch):
    """The program holds its mapping of the keys while it waits for a reader of its output."""
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    write_hdf5("data.h5", {"site": np.arange(100_000) // 50_000, "y": np.ones(100_000)})
    fit("data.h5", formula="y ~ 1")
    os.mkfifo("model.csv")

    def cut_while_it_waits():
        with open("model.csv", "rb") as pipe:
            os.truncate("data.h5", 0)
            pipe.read()

    with ThreadPoolExecutor() as pool:
        pool.submit(cut_while_it_waits)
        said = run("predict", "model.h5", "data.h5", "-o", "model.csv", status=1).stderr
    assert "cut short" in said
