"""Time each term beside TAM, on a small table and on a large one.

    python terms.py PATH/TO/tamarack [--rows N ...] [--only TEXT] [--no-tam]

Tamarack is timed as a whole process, and TAM on its calls alone. The second ratio for `fit` leaves out what the program
takes to start and to write a model, as a call of the library would: that is the time of `y ~ 1` on ten rows.
"""

from __future__ import annotations

import argparse
import contextlib
import os
import sys
import tempfile
import time
from pathlib import Path

from scale import measure
from wide import fit_and_predict, generate
from workloads import Table, write

TERMS = [
    "l(x, ap=-4)",
    "s(x, k=20, ap=-4)",
    "s(x, k=20, deg=1, ap=-4)",
    "s(x, k=20, deg=5, ap=-4)",
    "f(x, m=10, ap=-4)",
    "p(x, deg=8, ap=-4)",
    "c(day, n_cat=7, ap=-4)",
    "c(day, n_cat=7, topo='fourier', ap=-4)",
    "c(shop, n_cat=1000, ap=-4)",
    "te(s(x, k=8, ap=-4), s(z, k=8, ap=-4), ap=0)",
    "te(s(x, k=4, ap=-4), s(z, k=4, ap=-4), s(v, k=4, ap=-4), ap=0)",
    "w(x, ap=-4)",
    "rbf(x, others='z', ap=-4)",
    "n(x, others='z', ap=-4)",
    "t(x, others='z', n_trees=20, max_depth=4, ap=-4)",
    "lt(x, max_depth=4, ap=-4)",
    "pid(x, ap=-4)",
    "phys(x, D2=1, ap=-4)",
    "s(x, ap=-4) + f(z, m=4, ap=-4) + c(day, n_cat=7, ap=-4) + rbf(v, n_centers=20, ap=-4)",
    "rbf(x, others='z|v', n_centers=90, ap=-4) + t(x, others='z', n_trees=4, max_depth=3, ap=-4)",
]
UNLIKE_TAM = [
    "rbf(x, others='z', nu=0.9, ap=-4)",
    "c(item, ap=-4) + s(x, ap=-4)",
    "s(lag(x, 1), ap=-4) + l(ewm(lag(y, 1), 0.1), ap=-4)",
]


def tam_seconds(formula: str, table: Table) -> tuple[float, float]:
    """Of its fit and its prediction. On a small table, the best of three."""
    import pandas as pd
    import tam

    frame, fits, predictions = pd.DataFrame(table), [], []
    for _ in range(3 if len(frame) <= 10_000 else 1):
        with contextlib.redirect_stdout(sys.stderr):
            model = tam.StaticTAM(formula=formula, group_col="g", date_col="t")
            start = time.perf_counter()
            model.fit(frame)
            middle = time.perf_counter()
            model.predict(frame)
        fits.append(middle - start)
        predictions.append(time.perf_counter() - middle)
    return min(fits), min(predictions)


def time_terms(program: Path, rows: int, terms: list[str], with_tam: bool) -> None:
    write(generate(10, groups=1), Path("data.h5"))
    start_up = fit_and_predict(program, "y ~ 1")[0]
    table = generate(rows, groups=max(1, rows // 50_000))
    write(table, Path("data.h5"))
    print(f"{rows:,} rows; milliseconds, with a start-up of {1e3 * start_up:.1f}")
    for term in terms:
        fit, predict = fit_and_predict(program, f"y ~ {term}")
        coefficients = measure(program, "coefficients", "model.h5", "-o", "out.csv")[0]
        line = f"fit {1e3 * fit:6.1f}, predict {1e3 * predict:6.1f}, coefficients {1e3 * coefficients:5.1f}"
        if with_tam and term in TERMS:
            tam_fit, tam_predict = tam_seconds(f"y ~ {term}", table)
            net = max(fit - start_up, 0.05 * start_up)  # less than that is noise
            line += f"; fit {tam_fit / fit:5.1f}x and {tam_fit / net:5.1f}x TAM, predict {tam_predict / predict:5.1f}x"
        print(f"{line}  {term}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("program", type=Path)
    parser.add_argument("--rows", type=int, nargs="+", default=[1000, 1_000_000])
    parser.add_argument("--only", default="", help="the terms that hold this text")
    parser.add_argument("--no-tam", action="store_true")
    args = parser.parse_args()
    path = args.program.resolve()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for count in args.rows:
            time_terms(path, count, [term for term in TERMS + UNLIKE_TAM if args.only in term], not args.no_tam)
