"""Time Python's calls on a pandas frame: beside the C++ calls, and beside TAM's and pyGAM's.

    python calls.py PATH/TO/tamarack_perf [NAME ...]

It needs the wheel, and requirements-all-peers.txt. Each time is the best of several calls, but a peer's is of one.
"""

from __future__ import annotations

import argparse
import re
import subprocess
import sys
import timeit
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import peers
import tamarack
from workloads import WORKLOADS

MOST_OVERHEAD = 1.1
MOST_SMALL_SECONDS = 2e-3
# Name: (the workload, its first rows or all, the peers).
RACES = {
    "small": ("load", 1000, ["tam", "pygam"]),
    "load": ("load", None, ["tam", "pygam"]),
    "meters": ("meters", None, ["tam"]),
}


def best(call: Callable[[], object], runs: int) -> float:
    return min(timeit.repeat(call, number=1, repeat=runs))


def beside_cpp(program: Path) -> bool:
    """On the table that in_memory.cpp makes for `meters`. Each side runs in turn, three times over."""
    rng, rows = np.random.default_rng(0), np.arange(300 * 8760.0)
    frame = pd.DataFrame({"g": rows // 8760, "day": rows % 7} | {f"x{i}": rng.random(rows.size) for i in range(3)})
    frame["y"] = np.sin(6 * frame.x0) + np.exp(frame.x1) + rng.normal(0, 0.5, rows.size)
    formula = "y ~ s(x0, k=20) + s(x1, k=12) + f(x2, m=6, period=1) + c(day) + te(s(x0, k=6), s(x2, k=6))"
    model = tamarack.fit(frame, formula, group="g", ap=-5)
    ours, theirs = [], []
    for _ in range(3):
        printed = subprocess.check_output([program, "meters", "--kokkos-disable-warnings"], text=True)
        theirs.append([float(seconds) for seconds in re.findall(r"(?:fit|predict) (\S+) s,", printed)])
        ours.append(
            [best(lambda: tamarack.fit(frame, formula, group="g", ap=-5), 3), best(lambda: model.predict(frame), 3)]
        )
    pairs = list(zip(("fit", "predict"), np.min(ours, axis=0), np.min(theirs, axis=0), strict=True))
    for call, python, cpp in pairs:
        print(f"meters, {call}: {python:.4f} s from Python, {cpp:.4f} s from C++: {python / cpp:.2f} times")
    return all(python <= MOST_OVERHEAD * cpp for _, python, cpp in pairs)


def thousand_rows() -> bool:
    frame = pd.DataFrame(WORKLOADS["load"].table()).head(1000)
    formula = "y ~ s(temp) + s(toy) + c(dow)"
    seconds = best(lambda: tamarack.fit(frame, formula), 200)
    model = tamarack.fit(frame, formula)
    print(f"{formula} on 1,000 rows, tuned: fit {1e3 * seconds:.2f} ms,", end=" ")
    print(f"predict {1e3 * best(lambda: model.predict(frame), 200):.2f} ms")
    return seconds < MOST_SMALL_SECONDS


def beside_peers(name: str) -> None:
    workload, rows, others = RACES[name]
    table = {column: values[:rows] for column, values in WORKLOADS[workload].table().items()}
    frame, formula = pd.DataFrame(table), WORKLOADS[workload].formula
    model = tamarack.fit(frame, formula, group="g", time="t")
    fit = best(lambda: tamarack.fit(frame, formula, group="g", time="t"), 5)
    results: dict[str, peers.Result] = {
        "tamarack": (fit, best(lambda: model.predict(frame), 5), model.predict(frame)["prediction"].to_numpy())
    }
    for peer in others:
        # A first call loads what the peer loads late.
        peers.PEERS[peer](workload, {column: values[:500] for column, values in table.items()})
        results[peer] = peers.PEERS[peer](workload, table)
    for who, (seconds, predict, values) in results.items():
        error = np.sqrt(np.mean((values - table["truth"]) ** 2))
        print(f"{name}, {who}: fit {seconds:.4f} s ({seconds / fit:.0f}x), predict {predict:.4f} s, error {error:.4f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("program", type=Path)
    parser.add_argument("names", nargs="*", default=["cpp", *RACES], help=f"of cpp, {', '.join(RACES)}")
    args = parser.parse_args()
    if unknown := [name for name in args.names if name not in ("cpp", *RACES)]:
        parser.error(f"there is no race '{unknown[0]}'")
    warnings.simplefilter("ignore", tamarack.Note)
    met = [thousand_rows(), beside_cpp(args.program)] if "cpp" in args.names else []
    for name in args.names:
        if name in RACES:
            beside_peers(name)
    sys.exit(not all(met))
