import json

import h5py
import numpy as np
import pytest
from harness import fit, fitted_values, numbers, predict, read_csv, run, summary, write_csv, write_hdf5
from numpy.testing import assert_allclose
from series import WAYS, dated_columns, ewm, lag, moments, rows_of

DERIVED = (
    "y ~ s(lag(x, '2h'), k=3) + l(lag(y, '1d')) + l(ewm(lag(y, '1h'), 0.3)) + c(lag(sky, '1d'))"
    " + pid(log(x), w=3) + s(hour(t), k=3) + c(weekday(t))"
)
OPTIONS = ["--time", "t", "--ap=-3"]


@pytest.fixture
def dated():
    columns = dated_columns()
    write_csv("data.csv", columns)
    return columns


@WAYS
def test_derived_inputs_equal_columns_made_by_their_definitions(dated, extra, ranks):
    x, y = dated["x"], dated["y"]
    made = {
        "a": lag(dated, x, hours=2),
        "b": lag(dated, y, days=1),
        "c": ewm(dated, lag(dated, y, hours=1), 0.3),
        "d": lag(dated, dated["sky"], days=1),
        "e": np.log(x),
        "f": [t.hour for t in moments(dated)],
        "g": [t.weekday() for t in moments(dated)],
    }
    write_csv("made.csv", dated | made)
    expected = fitted_values(
        "made.csv", *OPTIONS, formula="y ~ s(a, k=3) + l(b) + l(c) + c(d) + pid(e, w=3) + s(f, k=3) + c(g)"
    )
    fit("data.csv", *OPTIONS, *extra, formula=DERIVED, ranks=ranks)
    assert np.isfinite(expected).mean() > 0.6
    assert_allclose(predict("data.csv", *extra, ranks=ranks)["prediction"], expected, atol=1e-9)


@WAYS
def test_a_span_and_the_tail_give_what_whole_tables_do(dated, extra, ranks):
    late = dated["t"] >= "2024-10-27"
    write_csv("early.csv", rows_of(dated, ~late))
    write_hdf5("late.h5", rows_of(dated, late))
    fit("early.csv", *OPTIONS, formula=DERIVED)
    expected = predict("data.csv")["prediction"][late]
    fit("data.csv", *OPTIONS, "--until", "2024-10-27", *extra, formula=DERIVED, ranks=ranks)
    assert_allclose(predict("late.h5", *extra, ranks=ranks)["prediction"], expected, atol=1e-9)
    assert_allclose(predict("data.csv", "--from", "2024-10-27", *extra, ranks=ranks)["prediction"], expected, atol=1e-9)
    with h5py.File("model.h5") as model:
        assert model["history/values_2"][()].max() < np.datetime64("2024-10-27", "s").astype(float)


def test_tomorrow_needs_no_target_column():
    write_csv("data.csv", {"t": np.arange(30) / 10, "y": 3 * 0.9 ** np.arange(30)})
    fit("data.csv", "--time", "t", "--ap=-30", formula="y ~ l(lag(y, 0.1))", group=None)
    assert summary()["groups"][0]["rows"] == 29
    write_csv("next.csv", {"t": [3.0, 3.1]})
    assert_allclose(predict("next.csv")["prediction"], [3 * 0.9**30, 3 * 0.9**31])
    fit("data.csv", "--time", "t", "--ap=-30", "--rules", 2, formula="y ~ l(lag(y, 0.1))", group=None)
    assert_allclose(predict("next.csv")["prediction"], [3 * 0.9**30, np.nan])


def test_calendar_parts_are_keys_and_have_their_own_cycles(dated):
    formula = "y ~ f(yearday(t), m=1, cyclic=True) + c(month(t), topo='ordinal')"
    fit("data.csv", *OPTIONS, formula=formula, group="site,hour(t)")
    assert summary()["periods"] == {"yearday(t)": 365.25}
    assert [group["name"] for group in summary()["groups"]][:3] == ["a,0", "a,1", "a,2"]
    write_csv("june.csv", {"site": ["b"], "t": ["2025-06-01T13:00+02:00"]})
    run("predict", "model.h5", "june.csv", "-o", "out.csv")
    assert read_csv("out.csv")["hour(t)"] == ["13"]
    assert np.isfinite(numbers(read_csv("out.csv")["prediction"])).all()


def test_a_model_remembers_its_date_format():
    days = np.arange(1, 29)
    write_csv("data.csv", {"t": [f"{day}/2/2024" for day in days], "y": days})
    assert "line 2" in fit("data.csv", *OPTIONS, formula="y ~ l(t)", group=None, status=1).stderr
    fit("data.csv", "--time", "t", "--ap=-30", "--date-format", "%d/%m/%Y", formula="y ~ l(t)", group=None)
    write_csv("next.csv", {"t": ["1/3/2024", "2024-03-02"]})
    assert_allclose(predict("next.csv")["prediction"], [30, 31])


@pytest.mark.parametrize(
    ("formula", "options", "status", "cause"),
    [
        ("y ~ l(lag(y, 1))", [], 1, "needs a unit"),
        ("y ~ l(log(lag(z, '1h')))", [], 1, "log() needs values above 0"),
        ("y ~ l(x)", ["--group", "site,lag(sky, '1d')"], 2, "cannot be that group's key"),
        ("y ~ l(x)", ["--date-format", "%Y-%q"], 2, "cannot have '%q'"),
        ("y ~ l(x)", ["--date-format", "%F %H:%M %p"], 2, "hours 1 to 12"),
        ("y ~ l(x)", ["--from", "yesterday"], 2, "ISO 8601"),
        ("y ~ l(x)", ["--from", "2024"], 1, "cannot be compared"),
        ("y ~ l(x)", ["--from", "2030-01-01"], 1, "no row in that span"),
    ],
)
def test_mistakes_are_named(dated, formula, options, status, cause):
    write_csv("data.csv", dated | {"z": dated["x"] - 2})
    group = None if "--group" in options else "site"
    assert cause in fit("data.csv", *OPTIONS, *options, formula=formula, group=group, status=status).stderr


@WAYS
def test_scores_are_those_of_the_predictions(dated, extra, ranks):
    dated["y"][:40], dated["y"][40:80] = 0, np.nan
    write_csv("data.csv", dated)
    error = fitted_values("data.csv", *OPTIONS, formula="y ~ s(x)") - dated["y"]
    scores = json.loads(
        run("score", "model.h5", "data.csv", "--json", "--from", "2024-10-20", *extra, ranks=ranks).stdout
    )
    known = ~np.isnan(error) & (dated["t"] >= "2024-10-20")
    for found, rows in (scores, known), (scores["groups"][1], known & (dated["site"] == "b")):
        own, y = error[rows], dated["y"][rows]
        expected = [
            len(own),
            np.sqrt(np.mean(own**2)),
            np.abs(own).mean(),
            100 * np.abs(own[y != 0] / y[y != 0]).mean(),
            own.mean(),
        ]
        assert_allclose([found[name] for name in ("rows", "rmse", "mae", "mape", "bias")], expected)


def test_times_with_no_offset_are_not_taken_for_utc(dated):
    fit("data.csv", *OPTIONS, formula="y ~ l(t)")
    write_csv("naive.csv", dated | {"t": [text[:19] for text in dated["t"]]})
    assert "must have offsets" in run("predict", "model.h5", "naive.csv", "-o", "-", status=1).stderr


def test_search_tries_the_length_of_a_lag():
    columns = dated_columns(gaps=0)
    formula = ["--formula", "y ~ l(ewm(lag(x, L), A))", "--try", "L=1h,3h", "A=0.5,1"]
    write_csv("data.csv", columns | {"y": lag(columns, columns["x"], hours=3)})
    trials = run(
        "search", "data.csv", *formula, *OPTIONS, "--group", "site", "--validate-from", "2024-10-28", "-o", "model.h5"
    )
    assert "l(ewm(lag(x, 3h), 1))" in trials.stdout
