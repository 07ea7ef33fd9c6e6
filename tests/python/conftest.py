"""Tests of the installed package. TAMARACK_PROGRAM names the program that its results must equal."""

import os
import subprocess
import sys
import textwrap
import warnings

import numpy as np
import pandas as pd
import pytest
import tamarack

os.environ["MPLBACKEND"] = "agg"


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", tamarack.Note)
        yield


@pytest.fixture
def shops():
    """Two weeks of hours in three shops, across the end of Europe's summer time."""
    rng = np.random.default_rng(1)
    times = pd.date_range("2024-10-20", periods=336, freq="h")
    frame = pd.DataFrame({"shop": np.repeat(["b", "a", "c, d"], len(times)), "t": np.tile(times, 3)})
    frame["price"] = rng.uniform(1, 3, len(frame)).round(3)
    frame["offer"] = rng.choice(["none", "small", "a rather large one"], len(frame))
    frame["staff"] = rng.integers(1, 5, len(frame))
    mean = 3 - np.sin(2 * frame.price) + 0.3 * (frame.offer != "none") + np.cos(frame.t.dt.hour * np.pi / 12)
    frame["sales"] = rng.poisson(np.exp(mean / 2) + frame.staff)
    return frame


@pytest.fixture
def program():
    def run(*words):
        done = subprocess.run([os.environ["TAMARACK_PROGRAM"], *map(str, words)], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.fixture
def script():
    """Runs code in an interpreter of its own, which must end well, and gives what it printed."""

    def run(code, launcher=()):
        with open("script.py", "w") as file:
            file.write(textwrap.dedent(code))
        done = subprocess.run([*launcher, sys.executable, "script.py"], capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stderr
        return done

    return run
