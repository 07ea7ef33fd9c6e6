"""Writes thirty years of a sea's monthly surface temperature, as netCDF-4: python3 ocean.py OUT.nc"""

import sys

import h5py
import numpy as np


def main(path: str) -> None:
    draws = np.random.RandomState(1)
    axes = {"time": 30.0 * np.arange(360) + 15, "lat": np.arange(-28.0, 30, 4), "lon": np.arange(120.0, 240, 4)}
    days, lat, lon = np.meshgrid(*axes.values(), indexing="ij")
    enso = np.convolve(draws.standard_normal(371), np.ones(12) / 12**0.5, "valid")
    seasons = -lat / 8 * np.cos(2 * np.pi * (days - 45) / 360)
    warming = 0.8 * (days / days.max()) ** 2
    tongue = np.exp(-((lat / 10) ** 2)) * (lon - 120) / 100 * enso[:, None, None]
    sst = 302 - lat**2 / 100 + seasons + warming + tongue + 0.25 * draws.standard_normal(days.shape)
    sst[(lat + 22) ** 2 + (lon - 134) ** 2 < 170] = 1e20

    with h5py.File(path, "w") as file:
        for name, values in axes.items():
            file.create_dataset(name, data=values).make_scale(name)
        file["time"].attrs.update(units="days since 1990-01-01", calendar="360_day")
        file["lat"].attrs["units"], file["lon"].attrs["units"] = "degrees_north", "degrees_east"
        file.create_dataset("enso", data=enso).dims[0].attach_scale(file["time"])
        field = file.create_dataset("sst", data=sst, dtype="f4", compression="gzip")
        field.attrs.update(units="K", _FillValue=np.float32(1e20))
        for dimension, name in zip(field.dims, axes, strict=True):
            dimension.attach_scale(file[name])


if __name__ == "__main__":
    main(sys.argv[1])
