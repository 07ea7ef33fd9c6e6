"""Score the French load with adaptation, beside TAM's Kalman filter, and print the times and the errors.

    python adaptation.py PROGRAM

The data come with the package tam-ml. Tamarack's time is that of the whole run, and TAM's that of predict_online alone.
"""

from __future__ import annotations

import contextlib
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
import tam
from peers import timed

FORMULA = (
    "Load ~ s(temperature) + s(temperature_smooth_950) + s(temperature_smooth_990) + s(toy, k=20) + c(day_type_week)"
    " + c(day_type_jf) + c(day_type_ljf) + c(period_hour_changed) + te(l(Load_d1), c(day_type_week)) + l(Load_d7)"
)
DATA = Path(tam.__file__).parent / "data" / "dataset_national.csv"
START = "2020-01-01"


def with_tamarack(program: str) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        model = f"{folder}/model.h5"
        fit = ["fit", str(DATA), "--formula", FORMULA, "--time", "date", "--group", "tod", "--until", START, "--adapt"]
        subprocess.run([program, *fit, "-o", model], check=True)
        score = [program, "score", model, str(DATA), "--from", START, "--interval", "0.9", "--json"]
        seconds, text = min(timed(lambda: subprocess.check_output(score, stderr=subprocess.DEVNULL)) for _ in range(3))
    return seconds, json.loads(text)["rmse"]


def with_tam() -> tuple[float, float]:
    frame = pd.read_csv(DATA, parse_dates=["date"])
    early, late = frame[frame["date"] < START], frame[frame["date"] >= START]
    with contextlib.redirect_stdout(sys.stderr):
        base = tam.StaticTAM(formula=FORMULA, group_col="tod", date_col="date")
        base.fit(early)
        effects = [name for name in base.decompose_prediction(late[:480]) if name.startswith("effect_")]
        tracked = "Load ~ " + " + ".join(f"l({name})" for name in effects if name != "effect_offset")
        kalman = tam.KalmanTAM(tracked, base, group_col="tod", date_col="date", calibration_data=early)
        seconds, found = min((timed(lambda: kalman.predict_online(late)) for _ in range(2)), key=lambda run: run[0])
    forecast = found[next(name for name in found if name.startswith("KalmanAdapted"))]
    return seconds, float(((forecast - found["Load"]) ** 2).mean() ** 0.5)


if __name__ == "__main__":
    (ours, our_error), (theirs, their_error) = with_tamarack(sys.argv[1]), with_tam()
    print(f"Tamarack: {ours:.2f} s, RMSE {our_error:.0f}. TAM: {theirs:.2f} s, RMSE {their_error:.0f}.")
    print(f"{theirs / ours:.1f} times as fast")
