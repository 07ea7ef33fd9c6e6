from pathlib import Path

import numpy as np
import pytest
from harness import FORMULA, fit, fitted_values, run, summary, write_hdf5


def test_json_describes_every_group(sample):
    residuals = (fitted_values() - sample["y"])[sample["site"] == "north"]
    described = summary()
    assert (described["formula"], described["coefficients"], described["periods"]) == (FORMULA, 17, {"hour": 24})
    assert [group["name"] for group in described["groups"]] == ["north", "south", "île"]
    north = described["groups"][0]
    fields = "name status rows dropped solver iterations residual ap term_edf edf gcv reml rho gamma sigma"
    fields += " deviance dispersion irls_steps knots"
    assert " ".join(north) == fields
    assert (north["status"], north["rows"], north["dropped"], north["solver"]) == ("ok", len(residuals), 0, "direct")
    assert north["ap"] == {"s(x)": [-3], "f(hour)": [-4], "c(day)": [-2]}
    assert north["sigma"] == pytest.approx(np.sqrt(np.sum(residuals**2) / (north["rows"] - north["edf"])))


def test_json_has_a_reason_and_nulls_for_an_empty_group():
    Path("data.csv").write_text("a,b,x,y\n1,u,0,0\n1,u,1,1\n2,v,0,NA\n")
    fit(formula="y ~ l(x, ap=-3)", group="a,b")
    empty = summary()["groups"][1]
    assert (empty["name"], empty["status"], empty["reason"], empty["dropped"]) == ("2,v", "empty", "no usable row", 1)
    assert [empty[field] for field in ("solver", "edf", "gcv", "sigma")] == [None] * 4


def test_text_shows_terms_periods_levels_and_groups(sample):
    fit()
    lines = [" ".join(line.split()) for line in run("summary", "model.h5").stdout.splitlines()]
    assert {"groups 3 by site: 3 ok, 0 empty, 0 failed", "periods hour 24", "levels day 3"} <= set(lines)
    edf = sorted(round(group["term_edf"]["s(x)"], 2) for group in summary()["groups"])
    assert f"s(x) 9 {edf[0]:g} to {edf[-1]:g} -3" in lines
    assert lines[-1].startswith("île ok")


def test_text_has_every_term_and_a_few_groups_while_json_lists_all():
    rows = np.arange(9000)
    write_hdf5("data.h5", {"site": rows // 3, "x": rows % 3, "y": np.sin(rows)})
    fit("data.h5", "--ap", "-3", formula="y ~ " + " + ".join(["l(x)"] * 14))
    lines = run("summary", "model.h5").stdout.splitlines()
    assert sum(line.startswith("l(x)") for line in lines) == 14
    assert len(lines) <= 14 + 14
    assert len(summary()["groups"]) == 3000


def test_labels_cannot_drive_a_terminal_or_break_the_json():
    write_hdf5("data.h5", {"site": [b"\x1b[2J", b"caf\xe9"], "x": [0, 1], "y": [0, 1]})
    fit("data.h5", formula="y ~ l(x, ap=-3)")
    assert "\\x1b[2J" in run("summary", "model.h5").stdout
    assert [group["name"] for group in summary()["groups"]] == ["\x1b[2J", "caf\ufffd"]
