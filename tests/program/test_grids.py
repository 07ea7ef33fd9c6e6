import h5py
import numpy as np
import pytest
from harness import fit, predict, read_csv, run, summary, write_hdf5
from numpy.testing import assert_allclose, assert_array_equal
from series import WAYS

FORMULA = "sst ~ l(time) + l(index) + l(wind)"
OPTIONS = ["--time", "time", "--ap=-30"]
TIME, LAT, LON = 30.0 * np.arange(200) + 15, np.float32([10.1, 0.1, -9.9]), np.arange(7) * 5.0


def fields():
    random = np.random.default_rng(3)
    index, wind = random.normal(size=200), random.normal(size=(200, 3))
    slope = random.normal(size=(3, 7))
    sst = (
        280
        + slope * TIME[:, None, None] / 1e3
        + index[:, None, None]
        + wind[:, :, None]
        + random.normal(0, 0.1, (200, 3, 7))
    )
    sst[:, 1, 2] = sst[5, 0, 0] = np.nan
    return sst, index, wind


def least_squares(sst, index, wind):
    fitted = np.full(sst.shape, np.nan)
    for lat, lon in np.ndindex(3, 7):
        design, known = np.column_stack([TIME**0, TIME, index, wind[:, lat]]), ~np.isnan(sst[:, lat, lon])
        if known.any():
            fitted[:, lat, lon] = design @ np.linalg.lstsq(design[known], sst[known, lat, lon], rcond=None)[0]
    return fitted


def write_grid(path, order=(0, 1, 2), time=TIME, units="days since 2000-1-1", calendar="360_day", target=True):
    sst, index, wind = fields()
    axes = ["time", "lat", "lon"]
    with h5py.File(path, "w") as file:
        for name, values in zip(axes, (time, LAT, LON), strict=True):
            file.create_dataset(name, data=values).make_scale(name)
        file["time"].attrs.update(units=units, calendar=calendar)
        arrays = {"index": (index, ["time"]), "wind": (wind.T, ["lat", "time"])}
        if target:  # with netCDF's default fill
            arrays["sst"] = (np.nan_to_num(sst, nan=9.969209968386869e36).transpose(order), [axes[i] for i in order])
        for name, (values, own) in arrays.items():
            for dimension, axis in zip(
                file.create_dataset(name, data=values, compression="gzip").dims, own, strict=True
            ):
                dimension.attach_scale(file[axis])
            file[name].attrs["units"] = "K"


@WAYS
@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1), (1, 2, 0)])
def test_every_cell_gets_its_own_fit_on_the_same_grid(order, extra, ranks):
    write_grid("grid.nc", order)
    extra = [extra[0], "400k"] if extra else []
    fit("grid.nc", *OPTIONS, *extra, formula=FORMULA, group=None, ranks=ranks)
    assert [group["name"] for group in summary()["groups"] if group["status"] == "empty"] == [
        "10,0.1" if order[0] == 2 else "0.1,10"
    ]
    run(
        "predict",
        "model.h5",
        "grid.nc",
        "-o",
        "out.nc",
        "--from",
        "2000-02-30",
        "--until",
        "2010-01-01",
        *extra,
        ranks=ranks,
    )
    with h5py.File("out.nc") as out:
        assert_allclose(out["prediction"], least_squares(*fields())[2:120].transpose(order), atol=1e-8)
        assert [dimension[0].name for dimension in out["prediction"].dims] == [
            ["/time", "/lat", "/lon"][i] for i in order
        ]
        assert_array_equal(out["time"], TIME[2:120])
        assert_array_equal(out["lat"], LAT)
        assert (out["time"].attrs["calendar"], out["prediction"].attrs["units"]) == (b"360_day", b"K")


def test_times_in_other_units_are_converted_and_other_calendars_refused():
    write_grid("grid.nc")
    fit("grid.nc", *OPTIONS, formula=FORMULA, group=None)
    write_grid("hours.nc", time=24 * (TIME + 360), units="hours since 1999-01-01 00:00:00", target=False)
    assert_allclose(predict("hours.nc")["prediction"], least_squares(*fields()), atol=1e-8)
    write_grid("real.nc", calendar="standard")
    assert "the model was fitted on" in run("predict", "model.h5", "real.nc", "-o", "-", status=1).stderr


def test_plain_arrays_are_matched_by_their_shapes():
    sst, index, wind = fields()
    write_hdf5("grid.h5", {"sst": sst, "index": index, "wind": wind[:, :, None], "time": TIME})
    fit("grid.h5", *OPTIONS, formula=FORMULA, group=None)
    assert_allclose(predict("grid.h5")["prediction"], least_squares(sst, index, wind), atol=1e-8)
    run("predict", "model.h5", "grid.h5", "-o", "out.csv")
    assert list(read_csv("out.csv")) == ["dim_1", "dim_2", "time", "prediction"]
    assert "--time must name" in fit("grid.h5", formula=FORMULA, group=None, status=1).stderr
    write_hdf5("grid.h5", {"sst": sst[:7], "time": TIME[:7]})
    assert "more than one axis" in fit("grid.h5", *OPTIONS, formula="sst ~ l(time)", group=None, status=1).stderr
    write_hdf5("grid.h5", {"sst": sst, "index": index[:9], "time": TIME})
    assert "does not fit the grid" in fit("grid.h5", *OPTIONS, formula="sst ~ l(index)", group=None, status=1).stderr


def test_a_backtest_keeps_the_grid():
    write_grid("grid.nc")
    run(
        "backtest",
        "grid.nc",
        "--formula",
        "sst ~ l(lag(sst, '1mo')) + c(month(time))",
        *OPTIONS,
        "--from",
        "2015-01-01",
        "--every",
        "1y",
        "-o",
        "out.nc",
    )
    with h5py.File("out.nc") as out:
        assert_allclose(out["actual"], fields()[0][180:])
        assert_array_equal(np.isnan(out["prediction"]), np.isnan(out["actual"]))
