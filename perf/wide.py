"""Time every kind of table and every command, to find what is slow.

    python wide.py PATH/TO/tamarack [tables|commands|csv ...] [--rows N]

`csv` needs pandas.
"""

from __future__ import annotations

import argparse
import os
import tempfile
import time
from pathlib import Path

import numpy as np
from scale import measure
from workloads import WORKLOADS, Table, write

MIXED = "y ~ s(x, k=20, ap=-4) + f(z, m=4, ap=-4) + c(day, ap=-4) + te(s(z, k=5), s(v, k=5), ap=-4)"


def generate(rows: int, groups: int = 20) -> Table:
    rng = np.random.default_rng(7)
    each = rows // groups
    table: Table = {"g": np.repeat(np.arange(groups), each), "t": np.tile(np.arange(each), groups)}
    table |= {name: rng.random(each * groups) for name in ("x", "z", "v", "w")}
    table |= {
        name: rng.integers(count, size=each * groups) for name, count in [("day", 7), ("shop", 1000), ("item", 10_000)]
    }
    return table | {"y": np.sin(6 * table["x"]) + table["z"] * table["v"] + rng.normal(0, 0.3, each * groups)}


def seconds(program: Path, *arguments: str) -> float:
    return measure(program, *arguments)[0]


def fit_and_predict(program: Path, formula: str, *options: str) -> tuple[float, float]:
    fit = seconds(
        program, "fit", "data.h5", "--formula", formula, "--group", "g", "--time", "t", "-o", "model.h5", *options
    )
    return fit, seconds(program, "predict", "model.h5", "data.h5", "-o", "out.h5")


def tables(program: Path, table: Table) -> None:
    rng = np.random.default_rng(8)
    order = rng.permutation(len(table["y"]))
    kinds = {
        "plain": table,
        "weights": table,
        "shuffled rows": {name: values[order] for name, values in table.items()},
        "rows by time": {name: values[np.argsort(table["t"], kind="stable")] for name, values in table.items()},
        "text keys and levels": table | {name: np.char.add(b"name-", table[name].astype("S")) for name in ("g", "day")},
        "missing values": table | {name: np.where(rng.random(len(order)) < 0.05, np.nan, table[name]) for name in "xy"},
    }
    for kind, own in kinds.items():
        write(own, Path("data.h5"))
        fit, predict = fit_and_predict(program, MIXED, *(["--weights", "w"] if kind == "weights" else []))
        print(f"fit {fit:.3f} s, predict {predict:.3f} s  {kind}", flush=True)


def commands(program: Path, table: Table) -> None:
    write(table, Path("data.h5"))
    last = int(table["t"].max()) + 1
    fitting = ["data.h5", "--group", "g", "--time", "t", "--formula"]
    for command in [
        ["fit", *fitting, MIXED, "-o", "model.h5"],
        ["fit", *fitting, MIXED.replace(", ap=-4", ""), "--covariance", "-o", "model.h5"],
        ["predict", "model.h5", "data.h5", "-o", "out.h5"],
        ["predict", "model.h5", "data.h5", "--terms", "--interval", "0.9", "-o", "out.h5"],
        ["predict", "model.h5", "data.h5", "-o", "out.csv"],
        ["convert", "out.csv", "-o", "out.h5"],
        ["score", "model.h5", "data.h5"],
        ["report", "model.h5", "data.h5", "-o", "report.html"],
        ["summary", "model.h5", "--json"],
        ["design", "model.h5", "data.h5", "--only", "0", "-o", "out.h5"],
        [
            "search",
            *fitting,
            MIXED.replace("k=20", "k=K"),
            "--try",
            "K=5,10,20",
            "--validate-from",
            str(last // 2),
            "-o",
            "out.h5",
        ],
        ["backtest", *fitting, MIXED, "--from", str(last // 2), "--every", str(last / 40), "-o", "out.h5"],
    ]:
        shown = [word for word in command if "~" not in word and word not in fitting]
        print(f"{seconds(program, *command):.3f} s  {' '.join(shown)}", flush=True)


def csv(program: Path) -> None:
    import pandas as pd

    pd.DataFrame(WORKLOADS["meters"].table()).to_csv("meters.csv", index=False)
    os.sync()
    reads, fits = [], []
    for _ in range(5):
        start = time.perf_counter()
        pd.read_csv("meters.csv")
        reads.append(time.perf_counter() - start)
        formula = WORKLOADS["meters"].formula
        fits.append(
            measure(program, "fit", "meters.csv", "--formula", formula, "--group", "g", "-o", "model.h5", runs=1)[0]
        )
    print(f"meters from CSV: fit {np.median(fits):.2f} s, pandas.read_csv {np.median(reads):.2f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("program", type=Path)
    parser.add_argument("parts", nargs="*", default=["tables", "commands", "csv"])
    parser.add_argument("--rows", type=int, default=1_000_000)
    args = parser.parse_args()
    path, data = args.program.resolve(), generate(args.rows)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        if "tables" in args.parts:
            tables(path, data)
        if "commands" in args.parts:
            commands(path, data)
        if "csv" in args.parts:
            csv(path)
