"""Time Tamarack beside its peers, in one run, and compare each ratio with its target.

    python race.py PATH/TO/tamarack [NAME ...] [--all-peers] [--seed N] [--scale X]

Tamarack is timed as a whole process, reading the table and writing the model. A peer is timed on its fit alone.
perf/run installs what the peers need and runs this on build/bin/tamarack.
"""

from __future__ import annotations

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from workloads import WORKLOADS, read, write

# Workload: (how many times faster than the fastest peer, the peers with the fastest first).
# TAM 1.2.6 did not finish `cells` or `long` in 150 s.
RACES = {
    "load": (12, ["scipy", "tam", "mgcv", "pygam"]),
    "tuned": (25, ["mgcv", "tam"]),
    "meters": (30, ["scipy", "mgcv", "tam"]),
    "cells": (20, ["scipy"]),
    "long": (50, ["scipy", "mgcv"]),
    "dense": (2.3, ["scipy", "tam"]),
    "surface": (7, ["scipy"]),
    "forest": (10, ["scipy"]),
    "counts": (50, ["mgcv"]),
    "events": (15, ["mgcv"]),
    "peaks": (40, ["mgcv"]),
    "panel": (100, ["mgcv"]),
}
ERROR_MARGIN = 1.15  # speed counts only at the peer's accuracy; random bases differ from draw to draw


def wall(command: list[str | Path]) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def peak_megabytes(command: list[str | Path]) -> int:
    """Through a small process, since a child's peak starts from its parent's."""
    probe = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:]); print(r.getrusage(r.RUSAGE_CHILDREN)[2])"
    return int(subprocess.check_output([sys.executable, "-S", "-c", probe, *command])) // 1024


def run_peer(peer: str, name: str, data: Path) -> dict[str, float]:
    """On many small groups the threads of NumPy's and SciPy's BLAS hinder each other, so one is tried too."""
    command: list[str | Path] = [sys.executable, Path(__file__).with_name("peers.py"), peer, name, data]
    settings = [{}, {"OPENBLAS_NUM_THREADS": "1"}] if peer == "scipy" and WORKLOADS[name].groups > 8 else [{}]
    runs: list[dict[str, float]] = [
        json.loads(subprocess.check_output(command, env=os.environ | own).splitlines()[-1]) for own in settings
    ]
    return min(runs, key=lambda run: run["fit"])


def peers_of(name: str, all_peers: bool) -> list[str]:
    _, peers = RACES[name]
    return peers if all_peers else peers[:1]


def race(program: Path, name: str, all_peers: bool, seed: int, scale: float) -> bool:
    target, _ = RACES[name]
    with tempfile.TemporaryDirectory() as folder:
        data, model, out = (Path(folder, file) for file in ("data.h5", "model.h5", "out.h5"))
        table = WORKLOADS[name].table(seed, scale)
        write(table, data)
        options = ["--formula", WORKLOADS[name].formula, "--group", "g", "--time", "t", *WORKLOADS[name].options]
        seconds = statistics.median(wall([program, "fit", data, *options, "-o", model]) for _ in range(3))
        peak = peak_megabytes([program, "fit", data, *options, "-o", model])
        predict = statistics.median(wall([program, "predict", model, data, "-o", out]) for _ in range(3))
        error = np.sqrt(np.mean((read(out)["prediction"] - table["truth"]) ** 2))
        results = {}
        for peer in peers_of(name, all_peers):
            results[peer] = run_peer(peer, name, data)
            print(f"  {peer}: {results[peer]}")
    fastest = min(results, key=lambda peer: results[peer]["fit"])
    ratio, allowed = results[fastest]["fit"] / seconds, ERROR_MARGIN * results[fastest]["error"]
    print(
        f"{name}: {ratio:.1f}x {fastest} (target {target}x); fit {seconds:.3f} s, predict {predict:.3f} s;"
        f" error {error:.4f} (at most {allowed:.4f}); peak {peak} MB"
    )
    return bool(ratio >= target and error <= allowed)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("program", type=Path)
    parser.add_argument("names", nargs="*", default=list(RACES))
    parser.add_argument("--all-peers", action="store_true")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--scale", type=float, default=1.0)
    parser.add_argument("--list-peers", action="store_true", help="print the peers that would run, and stop")
    args = parser.parse_args()
    if unknown := [name for name in args.names if name not in RACES]:
        parser.error(f"there is no workload '{unknown[0]}'; the workloads are: {' '.join(RACES)}")
    if args.list_peers:
        print(*sorted({peer for name in args.names for peer in peers_of(name, args.all_peers)}), sep="\n")
        sys.exit()
    met = [race(args.program.resolve(), name, args.all_peers, args.seed, args.scale) for name in args.names]
    sys.exit(not all(met))
