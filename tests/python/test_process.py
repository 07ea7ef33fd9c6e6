"""Life in one process with signals, threads, forks and other libraries."""

import concurrent.futures
import re
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import tamarack

SMALL = """
import numpy as np, tamarack
x = np.linspace(0, 1, 4000)
table = {"g": np.arange(4000) % 8, "x": x, "y": np.sin(9 * x) + np.cos(999 * x) / 9}
def edf(_=None):
    return float(tamarack.fit(table, "y ~ s(x)", group="g").result("edf").sum())
"""
# Hours of work, in steps of a moment.
ENDLESS = """
t = np.arange(200_000.0)
long = {"t": t, "x": np.sin(t), "y": np.cos(t * t)}
def endless(**options):
    tamarack.backtest(long, "y ~ s(x) + s(t, k=40)", time="t", start=1000, every=1, **options)
"""


@pytest.mark.parametrize(
    "call",
    ["endless(progress=True)", "tamarack.fit(many, 'y ~ n(x, n_neurons=400)', group='t', ap=-3, progress=True)"],
)
def test_ctrl_c_stops_a_fit_that_shows_progress_while_other_threads_run(script, call):
    done = script(
        SMALL
        + ENDLESS
        + f"""
import os, signal, sys, threading
many = long | {{"t": t // 4}}
has_bar = threading.Event()
class Screen:
    def write(self, text):
        sys.__stderr__.write(text)
        has_bar.set()
    def flush(self): pass
sys.stderr = Screen()
threading.Thread(target=lambda: has_bar.wait() and os.kill(os.getpid(), signal.SIGINT)).start()
before = edf()
try:
    {call}
except KeyboardInterrupt:
    print("stopped", edf() == before)
"""
    )
    assert done.stdout == "stopped True\n"
    assert re.fullmatch(r"(\n\[[# ]+\] \d+% after .*)+\n +\n", done.stderr)


def test_the_interpreter_ends_during_a_fit(script):
    code = "import threading, time\nedf()\nthreading.Thread(target=endless, daemon=True).start()\ntime.sleep(0.2)"
    assert "terminate" not in script(SMALL + ENDLESS + code).stderr


def test_threads(shops):
    def edf(size):
        return tamarack.fit(shops, f"sales ~ s(price, k={size})", group="shop").result("edf")

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(list(pool.map(edf, range(4, 20))), list(map(edf, range(4, 20))))


def test_workers_after_the_parent_has_fitted(script):
    done = script(
        SMALL
        + """
import multiprocessing
def predict(model):
    return model.predict(table)["prediction"].sum()
if __name__ == "__main__":
    model, own = tamarack.fit(table, "y ~ s(x)"), edf()
    for method, threads in (("fork", 1), ("fork", 3), ("spawn", 2)):
        with multiprocessing.get_context(method).Pool(2, tamarack.set_threads, [threads]) as pool:
            print(np.allclose(pool.map(edf, range(3)), own), np.allclose(pool.map(predict, [model]), predict(model)))
    print(edf() == own)
"""
    )
    assert done.stdout.split() == ["True"] * 7


@pytest.mark.parametrize("order", ["tamarack, h5py, netCDF4, scipy.linalg", "scipy.linalg, netCDF4, h5py, tamarack"])
def test_beside_other_copies_of_hdf5_and_blas(script, order):
    code = """
with netCDF4.Dataset("table.nc", "w", format="NETCDF3_CLASSIC") as file:
    file.createDimension("row", len(x))
    for name in "xy":
        file.createVariable(name, "f8", "row")[:] = table[name]
model = tamarack.fit("table.nc", "y ~ n(x, n_neurons=100)", ap=-3)
model.save("model.h5")
with h5py.File("model.h5") as file:
    print(file["fits/edf"][0] == tamarack.load("model.h5").result("edf")[0])
design, penalty, coefficients = model.design(table)
solved = scipy.linalg.solve(design.T @ design + len(x) * penalty, design.T @ table["y"])
print(np.allclose(design @ solved, design @ coefficients))
"""
    assert script(f"import {order}\n{SMALL}{code}").stdout == "True\nTrue\n"


def test_numbers_are_not_copied():
    import pandas as pd

    x = np.linspace(0, 1, 200_000)
    frame = pd.DataFrame({"x": x.astype("f4"), "y": x * x, "g": np.repeat([1, 2], 100_000), "other": [x] * len(x)})
    tracemalloc.start()
    tamarack.fit(frame, "y ~ s(x)", group="g")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 10


def test_ranks(script):
    if not tamarack.has_mpi:
        with pytest.raises(tamarack.UsageError, match="needs a build with MPI"):
            tamarack.fit({}, "y ~ l(x)", comm=object())
        return
    code = """
from mpi4py import MPI
comm = MPI.COMM_WORLD
tamarack.set_threads(1)
own = {name: values[1000 * comm.rank : 1000 + 3000 * comm.rank] for name, values in table.items()}
model = tamarack.fit(own, "y ~ s(x)", group="g", comm=comm)
assert np.isclose(model.result("edf").sum(), edf())
steps = {"time": "x", "start": 0.1, "every": 0.3}
forecasts = tamarack.backtest(own, "y ~ l(x)", comm=comm, **steps).predictions["prediction"]
expected = tamarack.backtest(table, "y ~ l(x)", **steps).predictions["prediction"]
np.testing.assert_allclose(np.concatenate(comm.allgather(forecasts)), expected)
try:
    tamarack.fit(own | ({"x": [1j]} if comm.rank else {}), "y ~ s(x)", comm=comm)
except tamarack.Error as error:
    print("neither numbers" in str(error), end="")
"""
    launcher = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "2"]
    assert script(SMALL + code, launcher).stdout == "TrueTrue"


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_examples_run(script, page):
    blocks = re.findall(r"```python\n(.*?)```", (Path(__file__).parents[2] / page).read_text(), re.DOTALL)
    assert "load" in script("\n".join(block for block in blocks if "mpi4py" not in block)).stdout
