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


def test_part_of_an_axis_with_no_coordinates_is_refused():
    x = np.random.default_rng(1).random((20, 4))
    write_hdf5("grid.h5", {"time": np.arange(20), "x": x, "y": x * np.arange(4)})
    fit("grid.h5", "--time", "time", formula="y ~ l(x)", group=None)
    write_hdf5("part.h5", {"time": np.arange(20), "x": x[:, 2:]})
    assert "is not that of training" in run("predict", "model.h5", "part.h5", "-o", "out.h5", status=1).stderr
    write_hdf5("part.h5", {"time": np.arange(20), "x": x[:, 2:], "dim_1": [2, 3]})
    assert_allclose(predict("part.h5")["prediction"], x[:, 2:] * [2, 3], atol=1e-4)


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


@pytest.mark.parametrize(
    ("stored", "fill", "attributes", "expected"),
    [
        (np.int16([1, -32767, 3]), -32767, {}, 2),
        (np.int16([1, -32767, 3]), None, {}, -10921),
        (np.float32([0.1, 900, 0.3]), None, {"valid_range": [0.1, 0.3]}, 0.2),
        (np.int16([10, 900, 30]), None, {"valid_max": 5.0, "scale_factor": 0.1}, 2),
        (np.int8([-56, 100, -1]), None, {"_Unsigned": "true", "_FillValue": np.int8(-1)}, 150),
    ],
)
def test_what_cf_calls_missing_or_unsigned(stored, fill, attributes, expected):
    with h5py.File("data.h5", "w") as file:
        file.create_dataset("y", data=stored, fillvalue=fill).attrs.update(attributes)
    fit("data.h5", "--missing", "none", formula="y ~ 1", group=None)
    with h5py.File("model.h5") as model:
        assert_allclose(model["fits/coefficients"][0, 0], expected, rtol=1e-6)


def test_keys_mean_the_same_in_any_encoding():
    def write(path, starts, epoch, lat, names):
        with h5py.File(path, "w") as file:
            axes = {"time": np.float32(7305 + np.arange(48) / 24), "start": starts, "lat": lat, "station": names}
            y = np.broadcast_to((np.array(starts) + epoch)[:, None, None], (48, len(starts), 1, 2))
            for dimension, (name, values) in zip(
                file.create_dataset("inner/y", data=y).dims, axes.items(), strict=True
            ):
                file.create_dataset(name, data=values).make_scale(name)
                dimension.attach_scale(file[name])
            file["time"].attrs["units"], file["start"].attrs["units"] = (
                "days since 2000-1-1",
                f"days since 2020-1-{epoch}",
            )
            file["station"].attrs["_Netcdf4Dimid"] = 3

    write("a.nc", [0, 1, 2], 1, np.float32([10.1]), np.array([b"ab", b"c"]))
    write("b.nc", [0, 1], 2, np.float32([10.1]).astype(float), np.array([[b"a", b"b"], [b"c", b""]]))
    fit("a.nc:/inner", *OPTIONS, formula="y ~ c(hour(time))", group=None)
    assert summary()["coefficients"] == 25
    run("predict", "model.h5", "b.nc:/inner", "-o", "out.nc")
    with h5py.File("out.nc") as out:
        assert_allclose(out["prediction"][0, :, 0, 1], [2, 3])
        assert list(out["station"].asstr()) == ["ab", "c"]
    assert "may be a year" in run("score", "model.h5", "a.nc:/inner", "--from", "2020", status=1).stderr
    run("predict", "model.h5", "b.nc:/inner", "-o", "out.csv")
    assert [values[1] for values in read_csv("out.csv").values()][:4] == [
        "2020-01-02",
        "10.1",
        "ab",
        "2020-01-01T01:00:00",
    ]
