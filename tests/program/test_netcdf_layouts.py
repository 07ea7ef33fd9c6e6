"""CF's ragged arrays, variables named as dimensions, and the dimension of one series."""

import h5py
import numpy as np
import pytest
from harness import add_columns, fit, predict, read_csv, run
from numpy.testing import assert_allclose, assert_array_equal
from series import WAYS

BARE = "This is a netCDF dimension but not a netCDF variable."
EXACT = ["--time", "t", "--ap=-30"]
NAMES, SLOPES, HEIGHTS = np.array(["b", "unused", "a", "c"]), np.array([2, 0, -2, 5]), np.int32([10, 20, 30, 70])


def write_netcdf(path, variables):
    """Each variable is its dimensions, its values and perhaps its attributes."""
    with h5py.File(path, "w") as file:
        lengths = {d: n for own, values, *_ in variables.values() for d, n in zip(own, np.shape(values), strict=True)}
        for name, (own, values, *attributes) in variables.items():
            stored = "_nc4_non_coord_" + name if name in lengths and own != [name] else name
            add_columns(file, {stored: values})
            file[stored].attrs.update(*attributes)
        for name, length in lengths.items():
            label = name if name in file else BARE
            (file[name] if name in file else file.create_dataset(name, [length], "f4")).make_scale(label)
        for name, (own, *_) in variables.items():
            dataset = file.get("_nc4_non_coord_" + name, file[name])
            for axis, dimension in enumerate(own if own != [name] else []):
                dataset.dims[axis].attach_scale(file[dimension])


def dimensions(dataset):
    return [axis[0].name[1:] for axis in dataset.dims]


def stations(layout):
    """The variables, and each row's station. The last rows have none."""
    random = np.random.default_rng(1)
    sizes = np.int32([2500, 0, 3500, 3000])
    owners = np.r_[np.repeat(np.arange(4), sizes), [-1] * 20]
    index = {"instance_dimension": "station", "_FillValue": -1}
    if layout == "contiguous":
        links = {"size": (["station"], np.where(sizes, sizes, -9), {"sample_dimension": "obs", "_FillValue": -9})}
    elif layout == "indexed":
        owners = random.permutation(owners)
        links = {"owner": (["obs"], owners, index)}
    else:
        visits = random.choice([0, 2, 3], 900)
        owners = np.r_[np.repeat(visits, 10), [-1] * 20]
        links = {"size": (["profile"], [10] * 900, {"sample_dimension": "obs"}), "owner": (["profile"], visits, index)}
    x = random.normal(size=len(owners))
    rows = {"t": np.arange(len(x)), "x": x, "y": SLOPES[owners] * x + HEIGHTS[owners]}
    own = {"name": (["station"], NAMES), "height": (["station"], HEIGHTS)}
    return links | own | {name: (["obs"], values) for name, values in rows.items()}, owners


@WAYS
@pytest.mark.parametrize("layout", ["contiguous", "indexed", "profiles"])
def test_a_station_has_only_its_own_rows(layout, extra, ranks):
    variables, owners = stations(layout)
    write_netcdf("data.nc", variables)
    fit("data.nc", *EXACT, *extra, formula="y ~ l(x)", group="name", ranks=ranks)
    out = predict("data.nc", *extra, ranks=ranks)
    assert_allclose(out["prediction"], np.where(owners < 0, np.nan, variables["y"][1]), atol=1e-8)
    assert_array_equal(out["name"].astype(str), np.where(owners < 0, "", NAMES[owners]))


@pytest.mark.parametrize("layout", ["contiguous", "indexed", "profiles"])
def test_a_station_variable_is_an_input_and_its_dimension_a_key(layout):
    variables, owners = stations(layout)
    y = variables["x"][1] + HEIGHTS[owners]
    write_netcdf("data.nc", variables | {"y": (["obs"], y)})
    for formula, group in ("y ~ l(x) + l(height)", None), ("y ~ l(x)", "station"):
        fit("data.nc", "--ap=-30", formula=formula, group=group)
        assert_allclose(predict("data.nc")["prediction"], np.where(owners < 0, np.nan, y), atol=1e-8)


@pytest.mark.parametrize(
    ("layout", "name", "values", "cause"),
    [
        ("contiguous", "size", [9000, 0, 21, 0], "sum to at most 9020"),
        ("contiguous", "size", [5, -1, 5, 5], "counts of rows"),
        ("indexed", "owner", [0] * 9019 + [4], "has 4 in row 9020"),
    ],
)
def test_counts_and_indices_are_checked(layout, name, values, cause):
    variables, _ = stations(layout)
    write_netcdf("data.nc", variables | {name: (variables[name][0], values, variables[name][2])})
    assert cause in fit("data.nc", *EXACT, formula="y ~ l(x)", group="name", status=1).stderr


def test_a_ragged_array_is_never_a_grid():
    variables, _ = stations("contiguous")
    write_netcdf("data.nc", variables | {"x": (["obs", "z"], np.ones((9020, 2)))})
    assert "no column of the ragged" in fit("data.nc", *EXACT, formula="y ~ l(x)", group="name", status=1).stderr


def test_a_variable_named_as_a_dimension_keeps_its_values():
    random = np.random.default_rng(2)
    t, depth = np.sort(random.uniform(0, 50, (3, 40))), random.normal(size=(40, 3))
    y = np.array([[1], [2], [3]]) * t + depth.T
    write_netcdf("data.nc", {"t": (["depth", "t"], t), "depth": (["t", "depth"], depth), "y": (["depth", "t"], y)})
    fit("data.nc", *EXACT, formula="y ~ l(t) + l(depth)", group=None)
    out = predict("data.nc", "--from", 20)
    assert_allclose(out["prediction"], np.where(t >= 20, y, np.nan), atol=1e-8)
    assert_array_equal(out["_nc4_non_coord_t"], t)
    run("predict", "model.h5", "data.nc", "-o", "out.csv")
    assert list(read_csv("out.csv")) == ["depth_index", "t", "prediction"]
    write_netcdf("data.nc", {"x": (["obs"], t[0]), "y": (["obs"], 2 * t[0]), "other": (["x"], [1, 2])})
    fit("data.nc", "--ap=-30", formula="y ~ l(x)", group=None)
    assert_allclose(predict("data.nc")["prediction"], 2 * t[0], atol=1e-8)


@WAYS
@pytest.mark.parametrize(("dimension", "coordinate"), [("t", True), ("obs", True), ("obs", False)])
def test_one_series_keeps_its_dimension(dimension, coordinate, extra, ranks):
    t, units = np.arange(9000) + 100, {"units": "hours since 2024-01-01"}
    variables = {"t": ([dimension], t, units), "y": ([dimension], t / 2, {"units": "K"})}
    write_netcdf("data.nc", ({dimension: ([dimension], 7 * t)} if coordinate else {}) | variables)
    fit("data.nc", *EXACT, formula="y ~ l(t)", group=None)
    run("predict", "model.h5", "data.nc", "--from", 150, "-o", "out.nc", *extra, ranks=ranks)
    with h5py.File("out.nc") as out:
        assert dimensions(out["prediction"]) == [dimension]
        assert_allclose(out["prediction"], t[50:] / 2)
        assert_array_equal(out["t"], t[50:])
        assert (out["prediction"].attrs["units"], out["t"].attrs["units"]) == (b"K", units["units"].encode())
        assert out[dimension].attrs["NAME"].decode().startswith(dimension if coordinate else BARE)
        if dimension == "obs" and coordinate:
            assert_array_equal(out["obs"], 7 * t[50:])


def test_the_coordinate_is_kept_with_no_time_option():
    t = np.arange(9.0)
    write_netcdf("data.nc", {"t": (["t"], t, {"units": "days since 2024-01-01"}), "x": (["t"], t), "y": (["t"], t)})
    fit("data.nc", "--ap=-30", formula="y ~ l(x)", group=None)
    assert_array_equal(predict("data.nc")["t"], t)
    with h5py.File("out.h5") as out:
        assert out["t"].attrs["units"] == b"days since 2024-01-01"
