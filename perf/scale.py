"""Measure how Tamarack scales: with ranks, past its memory budget, in groups and in coefficients.

    python scale.py PATH/TO/tamarack [ranks|memory|history|groups|shared|coefficients|traffic ...]

The tables take up to 3 GB of TMPDIR. `traffic` needs Open MPI.
"""

from __future__ import annotations

import argparse
import dataclasses
import json
import multiprocessing
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from workloads import WORKLOADS, Workload, write

MPIRUN = ["mpirun", "--oversubscribe", "--bind-to", "none", "-x", "OMP_NUM_THREADS=1"]


def write_table(workload: Workload, scale: float, shuffled: bool) -> None:
    table = workload.table(scale=scale)
    if shuffled:
        order = np.random.default_rng(0).permutation(len(table["y"]))
        table = {name: values[order] for name, values in table.items()}
    write(table, Path("data.h5"))


def generate(workload: Workload, scale: float, shuffled: bool = False) -> None:
    """In another process, since a child's peak memory starts from its parent's."""
    process = multiprocessing.Process(target=write_table, args=(workload, scale, shuffled))
    process.start()
    process.join()
    os.sync()


def measure(*command: str | Path, runs: int = 3) -> tuple[float, float]:
    """The least seconds, and the peak megabytes."""
    seconds, peaks = [], []
    for _ in range(runs):
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        if process.returncode != 0:
            raise subprocess.CalledProcessError(process.returncode, command)
        seconds.append(time.perf_counter() - start)
        peaks.append(usage.ru_maxrss * 1024 / 1e6)
    return min(seconds), max(peaks)


def fit(formula: str) -> list[str]:
    return ["fit", "data.h5", "--formula", formula, "--group", "g", "-o", "model.h5"]


def compare_ranks(program: Path, title: str, command: list[str]) -> None:
    """Two separate one-rank jobs at once show what the machine allows. Taking turns spreads its drift over all."""
    launches: list[Callable[[list[str]], list[str | Path]]] = [
        lambda own: [*MPIRUN, "-n", "1", program, *own],
        lambda own: [*MPIRUN, "-n", "2", program, *own],
        lambda own: ["sh", "-c", '"$@" & "$@" && wait $!', "sh", *MPIRUN, "-n", "1", program, *own],
    ]
    rounds = [
        [measure(*launch(own), runs=1)[0] for own in (command, ["--version"]) for launch in launches] for _ in range(9)
    ]
    whole, start = np.median(rounds, axis=0).reshape(2, -1)
    one, two, pair = whole - start
    print(f"{title}: {one:.2f} s on one rank, {two:.2f} s on two: {one / two:.2f}x; two jobs: {2 * one / pair:.2f}x")


def ranks(program: Path) -> None:
    for name in ("meters", "long"):
        generate(WORKLOADS[name], 10)
        compare_ranks(program, f"{name} x10", fit(WORKLOADS[name].formula))


def memory(program: Path) -> None:
    generate(WORKLOADS["long"], 10)
    for command in (fit(WORKLOADS["long"].formula), ["predict", "model.h5", "data.h5", "-o", "out.h5"]):
        for budget in ([], ["--memory", "200M"]):
            seconds, peak = measure(program, *command, *budget)
            print(f"long x10, {' '.join([command[0], *budget])}: {seconds:.2f} s, {peak:.0f} MB")


def history(program: Path) -> None:
    generate(WORKLOADS["long"], 10)
    command = [*fit(WORKLOADS["long"].formula + " + l(lag(y, 1), ap=-5) + l(ewm(x0, 0.01), ap=-5)"), "--time", "t"]
    compare_ranks(program, "long x10 with history", command)
    seconds, peak = measure(program, *command, "--memory", "200M")
    print(f"long x10 with history, --memory 200M: {seconds:.2f} s, {peak:.0f} MB")


def groups(program: Path) -> None:
    short = dataclasses.replace(WORKLOADS["cells"], rows=60)
    for scale in (10, 100):
        generate(short, scale)
        seconds, peak = measure(program, *fit(short.formula), runs=2)
        print(f"cells, {scale * short.groups} groups of 60 rows: {seconds:.2f} s, {peak:.0f} MB")


def shared(program: Path) -> None:
    """A grid whose inputs vary by time alone, against one where each cell has its own."""
    rng, shape = np.random.default_rng(0), (120, 250, 400)
    for name, inputs in (("shared.h5", shape[:1]), ("own.h5", shape)):
        arrays = {column: rng.random(inputs, np.float32) for column in "abc"}
        write(arrays | {"t": np.arange(shape[0]), "y": rng.standard_normal(shape, np.float32)}, Path(name))
    os.sync()
    for terms in ("s(a) + l(b) + l(c)", "s(a) + s(b) + f(c, m=3)", "s(a, k=20) + te(s(b, k=4), s(c, k=4))"):
        options = ["--formula", f"y ~ {terms}", "--ap", "-4", "--time", "t", "-o", "model.h5"]
        one, each = (measure(program, "fit", name, *options, runs=2)[0] for name in ("shared.h5", "own.h5"))
        print(f"{terms}: {one:.2f} s with shared inputs, {each:.2f} s with their own: {each / one:.1f}x", flush=True)


def coefficients(program: Path) -> None:
    generate(WORKLOADS["surface"], 4)
    seconds, peak = measure(program, *fit("y ~ te(s(x0, k=1000), s(x1, k=1000), ap=-5)"), runs=1)
    group = json.loads(subprocess.check_output([program, "summary", "model.h5", "--json"]))["groups"][0]
    print(f"a million coefficients: {seconds:.1f} s, {peak:.0f} MB, {group['iterations']} iterations")


def traffic(program: Path) -> None:
    """What Open MPI counts between pairs of ranks, the messages inside collectives included."""
    settings = {"enable": "1", "enable_output": "3", "filename": "sent"}
    counting = [word for name, value in settings.items() for word in ("--mca", f"pml_monitoring_{name}", value)]
    for name, shuffled in (("cells", False), ("cells", True), ("long", False)):
        generate(WORKLOADS[name], 1, shuffled)
        for count in (2, 4, 8, 16):
            measure(*MPIRUN, *counting, "-n", str(count), program, *fit(WORKLOADS[name].formula), runs=1)
            lines = [line for rank in range(count) for line in Path(f"sent.{rank}.prof").read_text().splitlines()]
            pairs = [line.split() for line in lines if line.startswith(("E\t", "I\t"))]
            sent, messages = (sum(int(pair[field]) for pair in pairs) / count for field in (3, 5))
            order = "shuffled" if shuffled else "in order"
            print(f"{name}, {order}, {count} ranks: {sent / 1e6:.3f} MB and {messages:.0f} messages per rank")


if __name__ == "__main__":
    studies = {study.__name__: study for study in (ranks, memory, history, groups, shared, coefficients, traffic)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("program", type=Path)
    parser.add_argument("names", nargs="*", default=list(studies))
    args = parser.parse_args()
    built = args.program.resolve()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for chosen in args.names:
            studies[chosen](built)
