"""coefficients and curves of a grid, and its cells by name."""

import h5py
import numpy as np
import pytest
from harness import MPIRUN, fit, read_csv, read_hdf5, run
from numpy.testing import assert_allclose, assert_array_equal

DAYS, LAT, LON = 30.0 * np.arange(48) + 15, np.float32([10.1, 0.1, -9.9]), np.array([180, 270, 0, 90])
SLOPES = np.arange(12.0).reshape(3, 4)
RANKS = pytest.mark.parametrize("ranks", [None, pytest.param(3, marks=pytest.mark.skipif(not MPIRUN, reason="MPI"))])


@pytest.fixture
def sst():
    """The field of grid.nc, whose axes are not sorted. One cell is land, and one starts a year late."""
    values = 280 + SLOPES * DAYS[:, None, None] / 360 + np.random.default_rng(1).normal(0, 0.1, (48, 3, 4))
    values[:, 1, 2] = values[:12, 0, 1] = np.nan
    arrays = {
        "sst": (values, ["time", "lat", "lon"]),
        "wind": (np.sin(DAYS), ["time"]),
        "lead": (DAYS, ["time"]),
        "depth": (100 * SLOPES, ["lat", "lon"]),
        "basin": (np.array([[b"east", b"west", b"west", b"east"]] * 3), ["lat", "lon"]),
        "lat_bounds": (LAT[:, None] + [5, -5], ["lat", "ends"]),
        "crs": (0, []),
    }
    with h5py.File("grid.nc", "w") as file:
        for name, axis in {"time": DAYS, "lat": LAT, "lon": LON, "ends": [0, 1]}.items():
            file.create_dataset(name, data=axis).make_scale(name)
        for name, (array, axes) in arrays.items():
            stored = file.create_dataset(name, data=array)
            for place, axis in enumerate(axes):
                stored.dims[place].attach_scale(file[axis])
        file["time"].attrs.update(units="days since 2000-1-1", calendar="360_day")
        file["lat"].attrs.update(units="degrees_north", bounds="lat_bounds")
        file["lon"].attrs["units"], file["wind"].attrs["units"] = "degrees_east", "m s-1"
        file["crs"].attrs["earth_radius"] = 6371229.0
        file["sst"].attrs.update(units="K", coordinates="lead depth", grid_mapping="crs")
    return values


def fit_grid(formula, *extra, group=None, **options):
    fit("grid.nc", "--time", "time", "--gamma", 1, *extra, formula=formula, group=group, **options)


def axes_of(variable):
    return [dimension[0].name[1:] for dimension in variable.dims]


@RANKS
def test_a_map_of_trends_has_the_grids_coordinates_and_units(sst, ranks):
    fit_grid("sst ~ l(time) + l(wind)", "--covariance", ranks=ranks)
    run("coefficients", "model.h5", "-o", "out.nc", ranks=ranks)
    slope, se = np.full((2, 3, 4), np.nan)
    for cell in set(np.ndindex(3, 4)) - {(1, 2)}:
        y = sst[:, cell[0], cell[1]]
        design = np.column_stack([DAYS**0, DAYS / 360, np.sin(DAYS)])[~np.isnan(y)]
        theta, rss = np.linalg.lstsq(design, y[~np.isnan(y)], rcond=None)[:2]
        slope[cell], se[cell] = theta[1], np.sqrt(np.linalg.inv(design.T @ design)[1, 1] * rss[0] / (len(design) - 3))
    with h5py.File("out.nc") as out:
        assert_allclose(out["l(time):slope"], slope, rtol=1e-6)
        assert_allclose(out["l(time):slope_se"], se, rtol=1e-6)
        assert axes_of(out["l(time):slope_p"]) == ["lat", "lon"]
        units = [out[name].attrs["units"] for name in ("l(time):slope_se", "l(wind):slope", "intercept:mean", "lat")]
        assert units == [b"K/year", b"K/(m s-1)", b"K", b"degrees_north"]
        assert out["lat"].dtype == np.float32
        for name, values in {
            "lat": LAT,
            "lon": LON,
            "depth": 100 * SLOPES,
            "lat_bounds": LAT[:, None] + [5, -5],
        }.items():
            assert_array_equal(out[name], values)
        links = out["l(time):slope"].attrs
        assert (links["coordinates"], out[links["grid_mapping"]].attrs["earth_radius"]) == (b"depth", 6371229)
    run("coefficients", "model.h5", "-o", "out.h5")
    assert read_hdf5("out.h5")["estimate"].shape == (12 * 3,)


@RANKS
def test_curves_share_their_axis_and_stop_at_each_cells_range(sst, ranks):
    fit_grid("sst ~ l(time) + te(s(time, k=1, min=0, max=2000), c(month(time)), ap=9)")
    run("curves", "model.h5", "--points", 48, "-o", "out.nc", ranks=ranks)
    with h5py.File("out.nc") as out:
        assert axes_of(out["l(time):effect"]) == ["time", "lat", "lon"]
        assert axes_of(out["te(s(time),c(month(time))):effect"])[:2] == [
            "te(s(time),c(month(time))):time",
            "month(time)",
        ]
        assert "l(time):effect_se" not in out
        assert_allclose(out["time"], DAYS)
        assert out["time"].attrs["calendar"] == b"360_day"
        # An end of a range that lies on a step counts, whichever way the step was rounded.
        assert_array_equal(np.isnan(out["l(time):effect"]), np.isnan(sst))
        assert_allclose(out["l(time):effect"], (sst - np.ma.masked_invalid(sst).mean(axis=0)).filled(np.nan), atol=0.4)


def test_another_key_is_another_axis(sst):
    fit_grid("sst ~ l(time)", group="lon,basin")
    run("coefficients", "model.h5", "-o", "out.nc")
    with h5py.File("out.nc") as out:
        assert axes_of(out["l(time):slope"]) == ["basin", "lat", "lon"]
        assert list(out["basin"].asstr()) == ["east", "west"]
        is_east = np.array([1, 0, 0, 1]) == 1
        expected = np.where([[is_east] * 3, [~is_east] * 3], SLOPES + 0 * sst[-1], np.nan)
        assert_allclose(out["l(time):slope"], expected, atol=0.1)


def test_levels_whose_maps_would_share_a_name_are_refused(sst):
    with h5py.File("grid.nc", "a") as file:
        file.create_dataset("kind", data=np.array([b"a", b"a_se"] * 24)).dims[0].attach_scale(file["time"])
    fit_grid("sst ~ c(kind)", "--covariance")
    assert "two variables named 'c(kind):a_se'" in run("coefficients", "model.h5", "-o", "out.nc", status=1).stderr
    run("coefficients", "model.h5", "-o", "out.csv")
    assert read_csv("out.csv")["parameter"][:3] == ["mean", "a", "a_se"]


def test_a_named_cell_is_the_nearest(sst):
    fit_grid("sst ~ 1")
    for name, nearest, cell in ("9,-80", "10.1,270", (0, 1)), ("-30,350", "-9.9,0", (2, 2)), ("0.1,90", None, (1, 3)):
        notes = run("design", "model.h5", "grid.nc", f"--only={name}", "-o", "design.h5").stderr
        assert notes == (f"tamarack: the nearest cell to '{name}' is '{nearest}'\n" if nearest else "")
        assert_allclose(read_hdf5("design.h5")["coefficients"], np.nanmean(sst[:, cell[0], cell[1]]))
    assert "'0.1,0' has no fit" in run("report", "model.h5", "--only", "1,1", "-o", "out.html", status=1).stderr
    assert "no group '5'" in run("report", "model.h5", "--only", "5", "-o", "out.html", status=1).stderr


def test_a_damaged_grid_is_refused(sst):
    fit_grid("sst ~ l(time)")
    with h5py.File("model.h5", "a") as model:
        model["grid/places_0"][0] = 3
    assert "checksum" in run("coefficients", "model.h5", "-o", "out.nc", status=1).stderr
    with h5py.File("model.h5", "a") as model:
        del model.attrs["checksum"]
    assert "off its axis" in run("coefficients", "model.h5", "-o", "out.nc", status=1).stderr
