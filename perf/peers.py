"""Fit one workload with one peer; print the seconds, the error against the truth and the peak memory.

    python peers.py PEER NAME TABLE.h5

Only the peer's own fit and predict calls are timed: imports and reading the file are free.
"""

from __future__ import annotations

import contextlib
import json
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import TypeVar

import numpy as np
import scipy.linalg
import scipy.sparse as sp
import scipy.sparse.linalg
from scipy.interpolate import BSpline
from workloads import WORKLOADS, Table, read

Result = tuple[float, float | None, np.ndarray]  # fit seconds, predict seconds, fitted values
T = TypeVar("T")


def timed(call: Callable[[], T]) -> tuple[float, T]:
    start = time.perf_counter()
    value = call()
    return time.perf_counter() - start, value


def groups_of(table: Table) -> Iterator[Table]:
    edges = np.flatnonzero(np.diff(table["g"], prepend=-1, append=-1))
    for lo, hi in pairwise(edges):
        yield {name: values[lo:hi] for name, values in table.items()}


def tam(name: str, table: Table) -> Result:
    """TAM on PyTorch (`pip install tam-ml`)."""
    import pandas as pd
    import tam as ta

    frame = pd.DataFrame(table)
    model = ta.StaticTAM(formula=WORKLOADS[name].formula, group_col="g", date_col="t")
    with contextlib.redirect_stdout(sys.stderr):
        fit, _ = timed(lambda: (model.auto_fit if name == "tuned" else model.fit)(frame))
        predict, out = timed(lambda: model.predict(frame))
    return fit, predict, out["Estimatedy"].to_numpy()


def pygam(name: str, table: Table) -> Result:
    """pyGAM, one model per group."""
    from pygam import LinearGAM, f, l, s

    inputs = ["lag", "temp", "tmax", "tmin", "toy", "kind", "dow", "trend"]

    def one(group: Table) -> tuple[float, float, np.ndarray]:
        x = np.column_stack([group[column] for column in inputs])
        terms = l(0) + s(1, 23) + s(2, 23) + s(3, 23) + s(4, 23) + f(5) + f(6) + l(7)
        fit, model = timed(lambda: LinearGAM(terms, lam=1e-5 * len(x)).fit(x, group["y"]))
        predict, values = timed(lambda: model.predict(x))
        return fit, predict, values

    fits, predicts, fitted = zip(*map(one, groups_of(table)), strict=True)
    return sum(fits), sum(predicts), np.concatenate(fitted)


def mgcv(name: str, table: Table) -> Result:
    """R's mgcv::bam, one model per group; see peers.R."""
    with tempfile.TemporaryDirectory() as folder:
        for column, values in table.items():
            values.astype("<f8").tofile(f"{folder}/{column}.f8")
        command: list[str | Path] = ["Rscript", Path(__file__).with_suffix(".R"), name, folder]
        fit, predict = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.split()
        return float(fit), float(predict), np.fromfile(f"{folder}/fitted")


# What an expert would write by hand for one workload with NumPy and SciPy.


def unit(x: np.ndarray) -> np.ndarray:
    return np.asarray(np.clip(2 * (x - x.min()) / np.ptp(x) - 1, -1, 1))


def spline(x: np.ndarray, k: int) -> tuple[sp.csr_array, sp.csr_array]:
    knots = np.r_[-1 - np.arange(3, 0, -1) * 2 / k, np.linspace(-1, 1, k + 1), 1 + np.arange(1, 4) * 2 / k]
    difference = sp.csr_array(np.diff(np.eye(k + 3), 2, axis=0))
    return BSpline.design_matrix(unit(x), knots, 3, extrapolate=True), difference.T @ difference


def tensor(x: np.ndarray, z: np.ndarray, k: int) -> tuple[sp.csr_array, sp.csr_array]:
    (a, penalty), (b, _), n = spline(x, k), spline(z, k), k + 3
    values = a.data.reshape(-1, 4, 1) * b.data.reshape(-1, 1, 4)
    columns = a.indices.reshape(-1, 4, 1) * n + b.indices.reshape(-1, 1, 4)
    design = sp.csr_array((values.ravel(), columns.ravel(), 16 * np.arange(x.size + 1)), (x.size, n * n))
    return design, sp.kronsum(penalty, penalty)


def levels(x: np.ndarray) -> tuple[sp.csr_array, sp.csr_array]:
    return sp.csr_array((np.ones(x.size), x, np.arange(x.size + 1))), sp.eye_array(x.max() + 1)


def linear(x: np.ndarray) -> tuple[sp.csr_array, sp.csr_array]:
    return sp.csr_array(np.pi * unit(x)[:, None]), sp.eye_array(1)


def fourier(x: np.ndarray, m: int, period: float) -> tuple[sp.csr_array, sp.csr_array]:
    k = np.arange(1, m + 1)
    angle = np.outer(x, 2 * np.pi * k / period)
    return sp.csr_array(np.hstack([np.cos(angle), np.sin(angle)])), sp.diags_array(np.tile(1.0 + k**2, 2))


def solve_blocks(blocks: list[tuple[sp.csr_array, sp.csr_array]], y: np.ndarray, strength: float) -> np.ndarray:
    design = sp.hstack([block for block, _ in blocks], format="csr")
    gram = np.zeros((design.shape[1],) * 2)
    for start in range(0, y.size, 4096):
        rows = design[start : start + 4096].toarray()
        gram += rows.T @ rows
    gram += y.size * (strength * sp.block_diag([penalty for _, penalty in blocks]) + 1e-12 * sp.eye_array(len(gram)))
    return np.asarray(design @ scipy.linalg.solve(gram, design.T @ y, assume_a="pos"))


def by_hand_load(d: Table) -> np.ndarray:
    splines = [spline(d[column], 20) for column in ("temp", "tmax", "tmin", "toy")]
    rest = [linear(d["lag"]), linear(d["trend"]), levels(d["kind"]), levels(d["dow"])]
    return solve_blocks(splines + rest, d["y"], 1e-5)


def by_hand_meters(d: Table) -> np.ndarray:
    smooth = [spline(d["temp"], 20), spline(d["toy"], 12), tensor(d["temp"], d["hour"], 6)]
    return solve_blocks([*smooth, fourier(d["hour"], 6, 24), levels(d["dow"])], d["y"], 1e-5)


def by_hand_long(d: Table) -> np.ndarray:
    return solve_blocks([spline(d[f"x{i}"], 20) for i in range(4)] + [tensor(d["x4"], d["x5"], 10)], d["y"], 1e-6)


def by_hand_cells(table: Table) -> np.ndarray:
    rows = WORKLOADS["cells"].rows
    (year, bend), (month, wiggle) = spline(table["year"], 5), fourier(table["month"], 3, 12)
    design = np.hstack([year.toarray(), month.toarray(), table["enso"][:, None]]).reshape(-1, rows, 15)
    penalty = rows * sp.block_diag([1e-4 * bend, 1e-5 * wiggle, [[1e-9]]]).toarray()
    flipped = design.transpose(0, 2, 1)
    return np.ravel(design @ np.linalg.solve(flipped @ design + penalty, flipped @ table["y"].reshape(-1, rows, 1)))


def by_hand_dense(d: Table) -> np.ndarray:
    rng, n = np.random.default_rng(42), 2000
    x = np.column_stack([unit(d[f"x{i}"]) for i in range(6)])
    design = np.cos(x @ rng.standard_normal((6, n)) + rng.uniform(0, 2 * np.pi, n)) / np.sqrt(n)
    gram = design.T @ design + 1e-6 * len(x) * np.eye(n)
    return np.asarray(design @ scipy.linalg.cho_solve(scipy.linalg.cho_factor(gram), design.T @ d["y"]))


def by_hand_surface(d: Table) -> np.ndarray:
    design, penalty = tensor(d["x0"], d["x1"], 150)
    upper = sp.triu(design.T @ design + 1e-6 * d["y"].size * penalty, format="coo")
    width = (upper.col - upper.row).max()
    band = np.zeros((width + 1, upper.shape[0]))
    band[width + upper.row - upper.col, upper.col] = upper.data
    return np.asarray(design @ scipy.linalg.solveh_banded(band, design.T @ d["y"]))


def by_hand_forest(d: Table) -> np.ndarray:
    rng, trees, depth, n = np.random.default_rng(42), 300, 6, d["y"].size
    x = np.array([unit(d[f"x{i}"]) for i in range(6)])
    leaves = np.empty((trees, n), np.int32)
    for tree in range(trees):
        right = x[rng.integers(6, size=depth)] > rng.uniform(-1, 1, (depth, 1))
        leaves[tree] = (tree << depth) + (1 << np.arange(depth)) @ right
    design = sp.csr_array((np.full(leaves.size, trees**-0.5), leaves.T.ravel(), trees * np.arange(n + 1)))
    size, y = design.shape[1], d["y"] - d["y"].mean()
    system = sp.linalg.LinearOperator((size, size), lambda v: design.T @ (design @ v) + 1e-5 * n * v)
    return np.asarray(design @ sp.linalg.cg(system, design.T @ y, rtol=1e-6)[0] + d["y"].mean())


def scipy_by_hand(name: str, table: Table) -> Result:
    solve = globals()[f"by_hand_{name}"]
    parts = [table] if name == "cells" else list(groups_of(table))
    seconds, fitted = timed(lambda: np.concatenate([solve(part) for part in parts]))
    return seconds, None, fitted


PEERS = {"tam": tam, "mgcv": mgcv, "pygam": pygam, "scipy": scipy_by_hand}

if __name__ == "__main__":
    peer, workload, path = sys.argv[1:]
    data = read(Path(path))
    fit_seconds, predict_seconds, values = PEERS[peer](workload, data)
    peak = max(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    error = float(np.sqrt(np.mean((values - data["truth"]) ** 2)))
    print(json.dumps({"fit": fit_seconds, "predict": predict_seconds, "error": error, "peak_mb": peak // 1024}))
