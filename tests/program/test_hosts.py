"""Programs in three languages that link the library, beside the program itself."""

import os
from pathlib import Path

import pytest
from harness import MPIRUN, PROGRAM, fit, numbers, predict, read_csv, run, write_csv
from numpy.testing import assert_allclose

HOSTS = Path(os.environ.get("TAMARACK_HOSTS", Path(PROGRAM).parent))
needs_fortran = pytest.mark.skipif(not MPIRUN or "TAMARACK_FORTRAN" not in os.environ, reason="needs Fortran and MPI")


def prediction_of(model, **row):
    write_csv("row.csv", {name: [value] for name, value in row.items()})
    return float(run("predict", model, "row.csv", "-o", "-").stdout.split(",")[-1])


def test_the_cpp_and_c_examples():
    found = float(run(program=HOSTS / "rod").stdout.split()[-1])  # Kokkos 3 prints advice first
    assert abs(found) > 0.05
    assert found == pytest.approx(prediction_of("rod.h5", cell=4, hour=9), abs=1e-11)
    assert float(run("rod.h5", 4, 9, program=HOSTS / "forecast").stdout) == found
    assert "no group '99'" in run("rod.h5", 99, 9, program=HOSTS / "forecast", status=1).stderr


@needs_fortran
def test_the_fortran_example():
    found = float(run(program=HOSTS / "ensemble", ranks=3).stdout)
    assert found == pytest.approx(0.49, abs=0.02)  # 2 tanh(1/4)
    assert found == pytest.approx(prediction_of("ensemble.h5", station=1, wind=9), abs=1e-11)


@needs_fortran
@pytest.mark.parametrize("ranks", [1, 3])
def test_every_fortran_call_agrees_with_the_program(ranks):
    run(program=HOSTS / "every_call", ranks=ranks)
    formula = "y ~ s(x, min=-1, max=1) + c(day, levels='a|b c')"
    fit("fortran.csv", "--covariance", "--gamma", "1.2", formula=formula)
    expected, found = predict("fortran.csv", "--interval", "0.9"), read_csv("fortran.csv")
    for name, same in (("fitted", "prediction"), ("streamed", "prediction"), ("upper", "upper")):
        assert_allclose(numbers(found[name]), expected[same], atol=1e-7)


def test_the_manual_quotes_the_examples():
    root = Path(__file__).parents[2]
    sources = "".join(path.read_text() for path in (root / "apps/examples").glob("*/*"))
    lines = {line.strip() for line in sources.splitlines()} | {"..."}
    blocks = (root / "docs/library.md").read_text().split("```")[1::2]
    assert len(blocks) >= 4
    assert {line.strip() for block in blocks for line in block.splitlines()[1:]} <= lines
