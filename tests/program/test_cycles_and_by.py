"""Cyclic splines, by= and unseen=."""

import numpy as np
import pytest
from harness import fit, predict, run, summary, write_csv, write_hdf5
from numpy.testing import assert_allclose
from splines import cyclic_spline, even_spline, least_squares, stacked, tensor, unpenalised


def table(rows=400):
    random = np.random.default_rng(5)
    x, h, z, kind = random.random(rows), random.uniform(-30, 60, rows), random.normal(3, 2, rows), np.arange(rows) % 3
    y = np.sin(h * np.pi / 12 + kind) * (1 + x) + z * x**2 / 4 + random.normal(0, 0.2, rows)
    return {"x": x, "h": h, "z": z, "kind": kind, "y": y}


def train(columns, formula, *extra):
    write_hdf5("data.h5", columns)
    fit("data.h5", *extra, formula=formula, group=None)
    return predict("data.h5")["prediction"]


DATA = table()
X, CYCLE = even_spline(DATA["x"], 4), cyclic_spline(DATA["h"], 24, 11)
Z, KINDS = unpenalised(DATA["z"][:, None]), unpenalised(np.eye(3)[DATA["kind"]])
TERMS = {
    "s(h, period=24, k=11)": [CYCLE],
    "s(h, period=24, k=2) + s(h, period=7, k=6, deg=5, p=3) + s(x, period=0.5, k=12, deg=0, p=1)": [
        cyclic_spline(DATA["h"], 24, 2),
        cyclic_spline(DATA["h"], 7, 6, 5, 3),
        cyclic_spline(DATA["x"], 0.5, 12, 0, 1),
    ],
    "te(s(h, period=24, k=11), s(x, k=4)) + s(x, k=4, by=z)": [tensor(CYCLE, X), tensor(Z, X)],
    "te(s(x, k=4), s(h, period=24, k=11), by=z)": [tensor(Z, tensor(X, CYCLE))],
    "s(h, period=24, k=11, by=c(kind)) + s(x, k=4, by=c(kind))": [tensor(KINDS, CYCLE), tensor(KINDS, X)],
}


@pytest.mark.parametrize("terms", TERMS)
@pytest.mark.parametrize(("solver", "tolerance"), [("direct", 1e-6), ("cg", 1e-4)])
def test_the_fit_is_that_of_the_definition(terms, solver, tolerance):
    design, root = stacked(TERMS[terms], -3)
    expected = design @ least_squares(np.vstack([design, root]), DATA["y"])[0]
    found = train(DATA, f"y ~ {terms}", "--ap=-3", "--solver", solver)
    assert_allclose(found, expected, rtol=0, atol=tolerance * DATA["y"].std())


@pytest.mark.parametrize("ap", [-2, 9])
def test_a_long_cycle_has_a_band(ap):
    """By symmetry, a harmonic on the knots of a broken line is only scaled."""
    k = 1601
    y = np.cos(2 * np.pi * np.arange(k) / k)
    found = train({"x": np.arange(k) + 1e6 * k, "y": y}, f"y ~ s(x, period={k}, k={k}, deg=1, ap={ap})")
    assert summary()["groups"][0]["solver"] == "banded"
    assert_allclose(found, y / (1 + k * 10.0**ap * (2 * np.sin(np.pi / k)) ** 4), rtol=0, atol=1e-6)


def test_the_constant_of_a_torus_is_told_from_the_intercept_over_many_rows():
    x, z, h = np.random.default_rng(0).random((3, 20_000))
    truth = np.sin(2 * np.pi * h) * np.cos(2 * np.pi * z)
    formula = "y ~ te(s(h, period=1, k=80), s(z, period=1, k=80), ap=-5)"
    found = train({"h": h, "z": z, "y": truth + 0.1 * (x - 0.5)}, formula, "--memory", "200M")
    assert summary()["groups"][0]["iterations"] <= 2
    assert_allclose(found, truth, rtol=0, atol=0.05)


def test_a_calendar_part_has_its_own_period():
    hours = np.tile(np.arange(6, 20), 3)
    y = np.sin(hours / 3)
    dates = [f"2024-01-0{1 + row // 14}T{hour:02}:00" for row, hour in enumerate(hours)]
    assert_allclose(
        train({"t": dates, "y": y}, "y ~ s(hour(t), cyclic=True, ap=-4)"),
        train({"h": hours, "y": y}, "y ~ s(h, period=24, ap=-4)"),
    )


@pytest.mark.parametrize("unit", [1e-7, 1e7])
def test_tuning_does_not_depend_on_the_units_of_by(unit):
    formula = "y ~ s(h, period=24, by=z) + l(x, by=z) + s(x, by=c(kind))"
    expected = train(DATA, formula)
    assert_allclose(train(DATA | {"z": unit * DATA["z"]}, formula), expected, rtol=0, atol=1e-4)
    assert {label: len(ap) for label, ap in summary()["groups"][0]["ap"].items()} == {
        "s(h,by=z)": 1,
        "l(x,by=z)": 1,
        "s(x,by=c(kind))": 1,
    }


def test_by_makes_up_no_prediction():
    train(DATA, "y ~ s(x, by=z) + l(x, by=c(kind))")
    write_hdf5("new.h5", {"x": [0.5] * 4, "z": [20, 1e4, np.nan, 1], "kind": [0, 0, 0, 7]})
    assert np.isnan(predict("new.h5")["prediction"]).tolist() == [False, True, True, True]


@pytest.mark.parametrize("names", [["a", "b", "c", "new"], [10, 20, 30, 15]])
def test_a_new_level_gets_the_prior(names):
    columns = DATA | {"kind": np.array(names)[DATA["kind"]]}
    train(columns, "y ~ c(kind, unseen='zero', ap=-1) + c(kind, unseen='zero', by=z, ap=0)", "--covariance")
    indicators = KINDS[0], np.eye(3)
    design, root = stacked([indicators, (tensor(Z, indicators)[0], np.sqrt(10) * np.eye(3))], -1)
    inverse = np.linalg.inv(design.T @ design + root.T @ root)
    write_csv("new.csv", {"kind": [names[3], names[3], "NA"], "z": [0, 2, 2]})
    found = predict("new.csv", "--interval", 0.9)
    variances = inverse[0, 0] + (1 / 0.1 + np.array([0, 4, np.nan])) / len(design)
    assert_allclose(found["prediction"], (inverse @ design.T @ DATA["y"])[0] + 0 * variances)
    assert_allclose(found["se"], summary()["groups"][0]["sigma"] * np.sqrt(variances))


def test_the_report_draws_them():
    train(DATA, "y ~ s(h, period=24, by=c(kind)) + s(x, by=z) + c(kind, unseen='zero')", "--covariance")
    run("report", "model.h5", "data.h5", "-o", "report.html")
    with open("report.html", encoding="utf-8") as page:
        assert "s(x,by=z)" in page.read()
