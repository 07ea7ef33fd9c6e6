"""Runs the program as a user does, and reads and writes its files."""

import csv
import json
import os
import subprocess
from pathlib import Path

import h5py
import numpy as np

PROGRAM = os.environ["TAMARACK_PROGRAM"]
MPIRUN = os.environ.get("TAMARACK_MPIRUN")
# preload.c. It stops the program's clock, so no progress line or checkpoint comes of a slow machine.
PRELOAD = os.environ.get("TAMARACK_PRELOAD")
HANG_SECONDS = 900  # far more than any run takes on a busy machine
FORMULA = "y ~ s(x, k=6, ap=-3) + f(hour, m=2, cyclic=True, ap=-4) + c(day, ap=-2)"


def preloading(events):
    """The words before the program's name, which keep the library out of mpirun and of wrappers."""
    if not PRELOAD:
        assert not events, "this test needs TAMARACK_PRELOAD"
        return []
    # LD_PRELOAD cannot hold a path with spaces.
    folder, name = os.path.split(os.path.abspath(PRELOAD))
    settings = {f"TAMARACK_{key.upper()}": value for key, value in events.items()}
    for key, first in ("LD_PRELOAD", name), ("LD_LIBRARY_PATH", folder):
        settings[key] = ":".join(filter(None, [first, os.environ.get(key)]))
    return ["env", *(f"{key}={value}" for key, value in settings.items())]


def signal_after(count, files, number):
    """The `events` that raise a signal after so many writes or renames to such files of the checkpoint."""
    return {"event_files": files, "signal": int(number), "signal_after": count}


def run(*arguments, status=0, ranks=None, wrapper=(), program=PROGRAM, events=None, **options):
    """Checks that the exit status is one of `status`, and returns the process. `events` are settings of preload.c."""
    command = [*wrapper, *preloading(events or {}), program, *map(str, arguments)]
    environment = dict(os.environ)
    environment["ASAN_OPTIONS"] = environment.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
    if ranks:
        command = [MPIRUN, "-n", str(ranks), *command]
        environment.pop("OMP_NUM_THREADS", None)
        # On one machine, looking for network cards is half of a short run.
        environment.setdefault("OMPI_MCA_pml", "ob1")
        environment |= {
            "OMPI_ALLOW_RUN_AS_ROOT": "1",
            "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
            "OMPI_MCA_rmaps_base_oversubscribe": "1",
            "OMPI_MCA_hwloc_base_binding_policy": "none",
            "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
            "ASAN_OPTIONS": environment["ASAN_OPTIONS"] + ":detect_leaks=0",  # MPI's own leaks
        }
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    result = subprocess.run(
        command, check=False, env=environment, encoding="utf-8", errors="replace", timeout=HANG_SECONDS, **options
    )
    assert result.returncode in np.atleast_1d(status), f"exit status {result.returncode}: {result.stderr}"
    # A sanitizer's exit status is 1, like that of bad data.
    assert not any(sign in result.stderr for sign in ("Sanitizer", "runtime error:", "HDF5-DIAG")), result.stderr
    return result


def fit(data="data.csv", *extra, formula=FORMULA, group="site", output="model.h5", **options):
    return run(
        "fit", data, "--formula", formula, *(["--group", group] if group else []), "-o", output, *extra, **options
    )


def predict(data="data.csv", *extra, **options):
    run("predict", "model.h5", data, "-o", "out.h5", *extra, **options)
    return read_hdf5("out.h5")


def fitted_values(data="data.csv", *extra, **options):
    fit(data, *extra, **options)
    return predict(data)["prediction"]


def summary():
    return json.loads(run("summary", "model.h5", "--json").stdout)


def sample_columns(rows=300):
    """Three interleaved groups."""
    random = np.random.default_rng(1)
    x, hour = random.uniform(-2, 2, rows), np.arange(rows) % 24
    return {
        "site": random.choice(["north", "south", "île"], rows),
        "t": np.arange(rows),
        "x": x,
        "hour": hour,
        "day": random.choice(["mon", "tue", "wed"], rows),
        "w": random.uniform(0.5, 2, rows),
        "y": np.sin(x) + np.cos(hour * np.pi / 12) + random.normal(0, 0.1, rows),
    }


def write_csv(path, columns):
    rows = zip(*(np.asarray(values).tolist() for values in columns.values()), strict=True)
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([columns, *rows])


def read_csv(path):
    with open(path, newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    return {name: [row[i] for row in rows] for i, name in enumerate(header)}


def numbers(cells):
    return np.array([float(cell or "nan") for cell in cells])


def add_columns(group, columns, **layout):
    for name, values in columns.items():
        values = np.asarray(values)
        group.create_dataset(name, data=np.char.encode(values) if values.dtype.kind == "U" else values, **layout)


def write_hdf5(path, columns, **layout):
    with h5py.File(path, "w") as file:
        add_columns(file, columns, **layout)


def read_hdf5(path):
    with h5py.File(path) as file:
        return {name: dataset[()] for name, dataset in file.items()}


def cut_in_half(path):
    os.truncate(path, Path(path).stat().st_size // 2)
