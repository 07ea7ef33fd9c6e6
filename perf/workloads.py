"""The benchmark workloads: synthetic tables shaped like the jobs that users bring.

python workloads.py NAME OUT.h5 [--seed N] [--scale X]
"""

from __future__ import annotations

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np

Table = dict[str, np.ndarray]


@dataclass(frozen=True)
class Workload:
    """A table's shape and its model. Every table has `g`, `t`, `y` and the noiseless `truth`."""

    groups: int
    rows: int  # per group
    formula: str
    columns: Callable[[np.random.Generator, np.ndarray, np.ndarray], Table]
    noise: float
    options: tuple[str, ...] = ()  # of `tamarack fit`

    def table(self, seed: int = 0, scale: float = 1.0) -> Table:
        """`scale` multiplies the groups where there are many, else the rows."""
        many = self.groups > 8
        groups = max(1, round(self.groups * scale)) if many else self.groups
        rows = self.rows if many else round(self.rows * scale)
        rng = np.random.default_rng(seed)
        g, t = np.repeat(np.arange(groups), rows), np.tile(np.arange(rows), groups)
        table = {"g": g, "t": t, **self.columns(rng, g, t)}
        if "y" not in table:
            table["y"] = table["truth"] + self.noise * rng.standard_normal(g.size)
        return table


def _per_group(rng: np.random.Generator, g: np.ndarray) -> np.ndarray:
    return np.asarray(rng.uniform(0.5, 1.5, g[-1] + 1)[g])


def _load(rng: np.random.Generator, g: np.ndarray, t: np.ndarray) -> Table:
    toy, dow = (t % 365) / 364, t % 7
    temp = 12 - 9 * np.cos(2 * np.pi * toy) + 3 * rng.standard_normal(g.size)
    tmax, tmin = (temp + sign * rng.uniform(1, 7, g.size) for sign in (1, -1))
    kind, lag = np.maximum(dow - 4, 0), rng.standard_normal(g.size)
    heating = _per_group(rng, g) * np.logaddexp(0, (15 - temp) / 2)
    truth = 50 + heating + 0.3 * np.logaddexp(0, tmax - 26) + np.sin(4 * np.pi * toy) - 2 * kind + lag + t / 4000
    return dict(lag=lag, temp=temp, tmax=tmax, tmin=tmin, toy=toy, kind=kind, dow=dow, trend=t * 1.0, truth=truth)


def _meters(rng: np.random.Generator, g: np.ndarray, t: np.ndarray) -> Table:
    hour, toy, dow = (t % 24) * 1.0, t / t.max(), t // 24 % 7
    temp = 12 - 9 * np.cos(2 * np.pi * toy) + 4 * rng.standard_normal(g.size)
    day = np.sin(np.pi * hour / 24) ** 2
    truth = _per_group(rng, g) * np.logaddexp(0, (15 - temp) / 3) * (1 + day) + np.sin(np.pi * hour / 6) - (dow > 4)
    return dict(temp=temp, hour=hour, toy=toy, dow=dow, truth=truth)


def _cells(rng: np.random.Generator, g: np.ndarray, t: np.ndarray) -> Table:
    enso = rng.standard_normal(g.size)
    truth = _per_group(rng, g) * np.cos(np.pi * t / 6) + (t / t.max()) ** 2 + 0.3 * _per_group(rng, g) * enso
    return dict(month=(t % 12) * 1.0, year=t / 12, enso=enso, truth=truth)


def _cube(rng: np.random.Generator, g: np.ndarray, t: np.ndarray) -> Table:
    x = rng.random((6, g.size))
    truth = np.sin(6 * x[0]) + np.exp(x[1]) + 4 * (x[2] - 0.4) ** 2 + np.tanh(8 * x[3] - 4) + np.sin(5 * x[4]) * x[5]
    return {f"x{i}": x[i] for i in range(6)} | {"truth": truth}


def _field(rng: np.random.Generator, g: np.ndarray, t: np.ndarray) -> Table:
    x0, x1 = rng.beta(2, 2, g.size), rng.beta(2, 3, g.size)  # uneven cover: the corners are empty
    return dict(x0=x0, x1=x1, truth=np.sin(25 * x0 * x1) + np.cos(18 * x0))


def _counts(rng: np.random.Generator, g: np.ndarray, t: np.ndarray) -> Table:
    toy, dow, price = (t % 365) / 364, t % 7, rng.uniform(0.7, 1.3, g.size)
    truth = np.exp(2 * _per_group(rng, g) - 1.5 + 0.6 * np.sin(2 * np.pi * toy) - 2 * np.log(price) + 0.4 * (dow > 4))
    return dict(toy=toy, dow=dow, price=price, truth=truth, y=1.0 * rng.poisson(truth))


def _events(rng: np.random.Generator, g: np.ndarray, t: np.ndarray) -> Table:
    table = _cube(rng, g, t)
    truth = 1 / (1 + np.exp(3 - table["truth"]))
    return table | {"truth": truth, "y": 1.0 * (rng.random(g.size) < truth)}


def _peaks(rng: np.random.Generator, g: np.ndarray, t: np.ndarray) -> Table:
    table = _load(rng, g, t)
    mean, spread = table["truth"], 0.3 + 0.1 * np.abs(table["temp"] - 15)
    return table | {"truth": mean + 1.2815515655 * spread, "y": mean + spread * rng.standard_normal(g.size)}


def _panel(rng: np.random.Generator, g: np.ndarray, t: np.ndarray) -> Table:
    item, toy, price = t // 200, rng.random(g.size), rng.uniform(0.7, 1.3, g.size)
    truth = rng.standard_normal(item[-1] + 1)[item] + np.sin(2 * np.pi * toy + item % 10) - 2 * np.log(price)
    return dict(item=item, kind=item % 10, toy=toy, price=price, truth=truth)


_LOAD = (
    "y ~ l(lag{0}) + s(temp, k=20{0}) + s(tmax, k=20{0}) + s(tmin, k=20{0}) + s(toy, k=20{0})"
    " + c(kind{0}) + c(dow{0}) + l(trend{0})"
)
_OTHERS = "others='x1|x2|x3|x4|x5'"

WORKLOADS = {
    # National load, one model per half hour (the shape of Pierrot and Goude, 2011). D = 105.
    "load": Workload(48, 3650, _LOAD.format(", ap=-5"), _load, 0.5),
    # The same, with every penalty tuned.
    "tuned": Workload(48, 3650, _LOAD.format(""), _load, 0.5),
    # A year of hourly readings per smart meter. D = 140.
    "meters": Workload(
        300,
        8760,
        "y ~ s(temp, k=20, ap=-5) + s(toy, k=12, ap=-5) + f(hour, m=6, cyclic=True, period=24, ap=-5)"
        " + c(dow, ap=-5) + te(s(temp, k=6, ap=-5), s(hour, k=6, ap=-5), ap=0)",
        _meters,
        0.5,
    ),
    # Twenty years of months per grid cell: many tiny systems. D = 16.
    "cells": Workload(
        10_000,
        240,
        "y ~ s(year, k=5, ap=-4) + f(month, m=3, cyclic=True, period=12, ap=-5) + l(enso, ap=-9)",
        _cells,
        0.5,
    ),
    # One long series. D = 262.
    "long": Workload(
        1,
        2_000_000,
        "y ~ s(x0, k=20, ap=-6) + s(x1, k=20, ap=-6) + s(x2, k=20, ap=-6) + s(x3, k=20, ap=-6)"
        " + te(s(x4, k=10, ap=-6), s(x5, k=10, ap=-6), ap=0)",
        _cube,
        0.5,
    ),
    # Dense random features: bound by BLAS 3. D = 2,001.
    "dense": Workload(4, 20_000, f"y ~ n(x0, {_OTHERS}, n_neurons=2000, act='cos', ap=-6)", _cube, 0.5),
    # A fine 2-D surface, past the dense limit. D = 23,410.
    "surface": Workload(1, 500_000, "y ~ te(s(x0, k=150, ap=-6), s(x1, k=150, ap=-6), ap=0)", _field, 0.5),
    # Random trees, past the dense limit, with no band structure. D = 19,201.
    "forest": Workload(1, 100_000, f"y ~ t(x0, {_OTHERS}, n_trees=300, max_depth=6, ap=-5)", _cube, 0.5),
    # Two years of daily sales per product, tuned. D = 29.
    "counts": Workload(500, 730, "y ~ s(toy) + s(price, k=5) + c(dow)", _counts, 0, ("--family", "poisson")),
    # A million yes-or-no outcomes, tuned. D = 262.
    "events": Workload(
        1,
        1_000_000,
        "y ~ s(x0, k=20) + s(x1, k=20) + s(x2, k=20) + s(x3, k=20) + te(s(x4), s(x5))",
        _events,
        0,
        ("--family", "binomial"),
    ),
    # The 90% quantile of load, whose spread grows with the cold. `truth` is that quantile. D = 35.
    "peaks": Workload(
        12, 3650, "y ~ l(lag) + l(trend) + s(temp) + s(toy) + c(dow)", _peaks, 0, ("--family", "quantile(0.9)")
    ),
    # One model for 2,000 items, each with its own level, and a season for each of ten kinds; tuned. D = 2,139.
    "panel": Workload(1, 400_000, "y ~ c(item) + s(toy, by=c(kind)) + s(price, k=5)", _panel, 0.5),
}


def write(table: Table, path: Path) -> None:
    with h5py.File(path, "w") as file:
        for name, values in table.items():
            file[name] = values


def read(path: Path) -> Table:
    with h5py.File(path) as file:
        return {name: file[name][:] for name in file}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=WORKLOADS)
    parser.add_argument("out", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--scale", type=float, default=1.0)
    args = parser.parse_args()
    write(WORKLOADS[args.name].table(args.seed, args.scale), args.out)
    print(WORKLOADS[args.name].formula)
