"""Files that netCDF's own library writes and reads."""

import os
from pathlib import Path

import netCDF4
import numpy as np
import pytest
from harness import fit, numbers, predict, read_csv, run, summary
from numpy.testing import assert_allclose, assert_array_equal
from series import WAYS

EXACT = ["--time", "t", "--ap=-30"]
CLASSIC = ["NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA"]


def write(path, dimensions, variables, kind="NETCDF4"):
    """Each variable is its dimensions, its stored values and perhaps its attributes."""
    with netCDF4.Dataset(path, "w", format=kind) as file:
        for name, length in dimensions.items():
            file.createDimension(name, length)
        for name, (own, values, *more) in variables.items():
            attributes, values = dict(*more), np.asarray(values)
            variable = file.createVariable(name, values.dtype, own, fill_value=attributes.pop("_FillValue", None))
            variable[tuple(map(slice, values.shape))] = values
            variable.setncatts(attributes)


def write_grid(kind, steps=40):
    """Returns the values of y, which is packed."""
    t = np.arange(steps)
    stored = np.int16(t[:, None, None] * np.arange(6).reshape(3, 2))
    mapped = {"grid_mapping": "crs: lat lon", "coordinates": "name"}
    variables = {
        "t": (["t"], np.int32(t), {"units": "days since 2000-01-01"}),
        "lat": (["lat"], np.float32([0.1, 0.2, 0.3])),
        "name": (["lon", "letter"], np.array([list("east"), list("west")], "S1")),
        "crs": ([], np.int8(1), {"grid_mapping_name": "latitude_longitude"}),
        "y": (
            ["t", "lat", "lon"],
            np.where(t == 3, -99, stored.T).T,
            {"scale_factor": 0.5, "_FillValue": -99} | mapped,
        ),
    }
    write("data.nc", {"t": None, "lat": 3, "lon": 2, "letter": 4}, variables, kind)
    return stored / 2


@pytest.mark.parametrize("kind", [*CLASSIC, "NETCDF4"])
def test_each_format_gives_an_output_that_can_be_added_to(kind):
    y = write_grid(kind)
    fit("data.nc", *EXACT, formula="y ~ l(t)", group="name")
    assert [group["name"] for group in summary()["groups"]][:3] == ["0.1,0,east", "0.1,1,west", "0.2,0,east"]
    run("predict", "model.h5", "data.nc", "-o", "out.nc")
    with netCDF4.Dataset("out.nc", "a") as out:
        out.history = "added"
        out.createVariable("twice", "f8", out["prediction"].dimensions)[:] = 2 * out["prediction"][:]
        out["prediction"].comment = "added"
    with netCDF4.Dataset("out.nc") as out:
        assert_allclose(out["twice"][:], 2 * y, atol=1e-9)
        assert out["crs"].grid_mapping_name == "latitude_longitude"
        assert list(out["name"][:]) == ["east", "west"]
        assert_array_equal(out["t"][:], np.arange(40))


@WAYS
def test_netcdf_3_is_read_in_parts(extra, ranks):
    y = write_grid(CLASSIC[0], 3000)
    fit("data.nc", *EXACT, *extra, formula="y ~ l(t)", group=None, ranks=ranks)
    assert_allclose(predict("data.nc", *extra)["prediction"], y, atol=1e-7)


@pytest.mark.parametrize("kept", [20, -2])
def test_netcdf_3_that_is_cut_short_gives_no_zeros(kept):
    write_grid(CLASSIC[0])
    os.truncate("data.nc", kept % Path("data.nc").stat().st_size)
    assert "cannot read 'data.nc'" in fit("data.nc", *EXACT, formula="y ~ l(t)", group=None, status=1).stderr


def test_a_name_like_a_url_is_a_local_path():
    """Were it taken for a URL, it would name a file that does not exist."""
    y = write_grid(CLASSIC[0])
    Path("file:/absent").mkdir(parents=True)
    Path("data.nc").rename("file:/absent/data.nc#mode=bytes")
    fit("file:///absent/data.nc#mode=bytes", *EXACT, formula="y ~ l(t)", group=None)
    assert_allclose(predict("file:///absent/data.nc#mode=bytes")["prediction"], y, atol=1e-9)


@pytest.mark.parametrize("kind", [CLASSIC[0], "NETCDF4"])
@pytest.mark.parametrize("cells", [(), (2,)])
def test_an_unlimited_dimension_with_no_coordinate_and_a_variable_that_stops_early(kind, cells):
    x = np.random.default_rng(1).normal(size=(30, *cells))
    y = (3 * x.T + np.arange(30)).T
    axes = ["t", "cell"][: x.ndim]
    variables = {"x": (axes, x), "y": (axes, y[:20]), "w": (axes, np.ones((25, *cells), "i2"))}
    write("data.nc", {"t": None, "cell": 2}, variables, kind)
    fit("data.nc", *EXACT, "--weights", "w", formula="y ~ l(t) + l(x)", group=None)
    assert (summary()["groups"][0]["rows"], summary()["groups"][0]["dropped"]) == (20, 10)
    assert_allclose(predict("data.nc")["prediction"], y, atol=1e-8)


@pytest.mark.parametrize("axes", [("station", "obs"), ("obs", "station")])
@pytest.mark.parametrize("role", [{"cf_role": "timeseries_id"}, {}])
def test_each_station_has_its_own_times(axes, role):
    t = np.sort(np.random.default_rng(2).uniform(0, 90, (3, 20)))
    t[1, 15:] = np.nan
    y = np.array([[1], [-2], [3]]) * t
    t, y = (values if axes[0] == "station" else values.T for values in (t, y))
    variables = {
        "id": (["station"], [7, 8, 9], role),
        "t": (axes, t, {"units": "days since 2020-01-01"}),
        "y": (axes, y),
    }
    write("data.nc", {"station": 3, "obs": 20}, variables)
    fit("data.nc", *EXACT, formula="y ~ l(t)", group=None)
    out = predict("data.nc", "--from", "2020-01-11")
    assert_allclose(out["prediction"], np.where(t >= 10, y, np.nan), atol=1e-8)
    assert_array_equal(out["t"], t)
    write("data.nc", {"station": 3, "obs": 20}, {"t": (axes, t), "y": (axes, y)})
    assert "cf_role" in fit("data.nc", *EXACT, formula="y ~ l(t)", group=None, status=1).stderr


@pytest.mark.filterwarnings("ignore:.*missing_value")
@pytest.mark.parametrize("text", ["-9.9", "-9.9f", "NA, -9.9"])
def test_a_missing_value_that_is_written_as_text(text):
    write("data.nc", {"t": 3}, {"y": (["t"], np.float32([1, -9.9, 3]), {"missing_value": text})})
    fit("data.nc", formula="y ~ 1", group=None)
    assert_allclose(predict("data.nc")["prediction"], 2)


@pytest.mark.parametrize("fill", [np.float64(-9.9), "-9.9"])
def test_an_old_file_with_a_fill_of_another_type(fill):
    write("data.nc", {"t": 3}, {"y": (["t"], np.float32([1, -9.9, 3]), {"XFillValue": fill})}, CLASSIC[0])
    Path("data.nc").write_bytes(Path("data.nc").read_bytes().replace(b"XFill", b"_Fill"))
    fit("data.nc", formula="y ~ 1", group=None)
    assert_allclose(predict("data.nc")["prediction"], 2)


def test_months_are_those_of_the_calendar():
    t = np.arange(48.0)
    write(
        "data.nc",
        {"t": 48},
        {"t": (["t"], t, {"units": "months since 1979-01-01"}), "y": (["t"], t + 5 * (t % 12 == 1))},
    )
    fit("data.nc", *EXACT, formula="y ~ l(t) + c(month(t))", group=None)
    Path("new.csv").write_text("t\n1980-02-01\n1982-12-01\n")
    assert_allclose(predict("new.csv")["prediction"], [18, 47], atol=1e-8)
    run("predict", "model.h5", "data.nc", "--from", "1982-11-01", "-o", "out.csv")
    assert read_csv("out.csv")["t"] == ["1982-11-01", "1982-12-01"]
    fit("data.nc", *EXACT, "--rules", 1, formula="y ~ l(lag(t, 1))", group=None)
    run("predict", "model.h5", "data.nc", "-o", "out.csv")
    assert np.isnan(numbers(read_csv("out.csv")["prediction"])).sum() == 1
