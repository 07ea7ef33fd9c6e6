"""Eight-digit dates, fractions of an hour, counts of nanoseconds and NaT."""

from datetime import date, timedelta

import h5py
import numpy as np
import pytest
from harness import fit, predict, read_csv, run, summary, write_csv, write_hdf5
from numpy.testing import assert_allclose
from series import WAYS

EXACT = ["--time", "t", "--ap=-30"]
DAYS = [date(2001, 1, 1) + timedelta(days) for days in range(6000)]
DIGITS = np.array([int(f"{day:%Y%m%d}") for day in DAYS])
WRITERS = pytest.mark.parametrize(("data", "write"), [("data.csv", write_csv), ("data.h5", write_hdf5)])


def write_counts(path, counts, units, y):
    write_hdf5(path, {"t": counts, "y": y})
    with h5py.File(path, "a") as file:
        file["t"].attrs["units"] = units


@WAYS
@WRITERS
def test_eight_digits_are_dates(data, write, extra, ranks):
    x = np.random.default_rng(1).normal(size=6000)
    y = np.arange(6000) / 100 + [day.weekday() == 5 for day in DAYS] + np.r_[np.nan, x[:-1]]
    write(data, {"t": DIGITS, "x": x, "y": y})
    formula = "y ~ l(t) + c(weekday(t)) + l(lag(x, '1d'))"
    fit(data, *EXACT, *extra, "--until", "20100101", formula=formula, group=None, ranks=ranks)
    assert_allclose(predict(data, *extra, ranks=ranks)["prediction"], y, atol=1e-6)
    write_csv("iso.csv", {"t": [str(day) for day in DAYS], "x": x})
    assert_allclose(predict("iso.csv", "--from", "20010201")["prediction"], y[31:], atol=1e-6)
    run("predict", "model.h5", data, "--from", "20040228", "--until", "2004-03-02", "-o", "out.csv")
    assert read_csv("out.csv")["t"] == ["20040228", "20040229", "20040301"]


@WAYS
@WRITERS
def test_one_value_that_is_no_date_makes_all_of_them_counts(data, write, extra, ranks):
    counts = np.r_[DIGITS[:-1], 20170632]
    write(data, {"t": counts, "y": (counts - 2e7) / 1e4})
    fit(data, *EXACT, *extra, formula="y ~ l(t)", group=None, ranks=ranks)
    write(data, {"t": DIGITS})
    assert_allclose(predict(data)["prediction"], (DIGITS - 2e7) / 1e4, atol=1e-8)


def test_rules_1_keep_eight_digits_as_counts():
    write_csv("data.csv", {"t": DIGITS, "y": (DIGITS - 2e7) / 1e4})
    fit("data.csv", *EXACT, "--rules", 1, formula="y ~ l(t)", group=None)
    assert_allclose(predict()["prediction"], (DIGITS - 2e7) / 1e4, atol=1e-8)


def test_a_model_of_dates_takes_eight_digits_only_if_all_are_dates():
    write_csv("data.csv", {"t": [str(day) for day in DAYS], "y": np.arange(6000)})
    fit("data.csv", *EXACT, formula="y ~ l(t)", group="month(t)")
    write_hdf5("new.h5", {"t": DIGITS[:70]})
    assert_allclose(predict("new.h5")["prediction"], np.arange(70), atol=1e-6)
    write_hdf5("new.h5", {"t": [20010228, 20010229]})
    assert "YYYYMMDD" in run("predict", "model.h5", "new.h5", "-o", "-", status=1).stderr


def test_a_fraction_belongs_to_the_last_field_and_a_day_ends_at_24():
    write_csv("data.csv", {"t": ["2024-01-01T00:00", "2024-01-02T00:00"], "y": [0, 86400]})
    fit("data.csv", *EXACT, formula="y ~ l(t)", group=None)
    clocks = {"13.5": 48600, "13,1": 47160, "13:30.5": 48630, "13:30:30.25": 48630.25, "24:00": 86400, "24": 86400}
    write_csv("new.csv", {"t": ["2024-01-01T" + clock for clock in clocks]})
    assert_allclose(predict("new.csv")["prediction"], list(clocks.values()), rtol=0, atol=1e-4)
    for clock in "24:30", "24.5", "24:00:01", "24:00:00.5":
        write_csv("new.csv", {"t": ["2024-01-01T" + clock]})
        assert clock in run("predict", "model.h5", "new.csv", "-o", "-", status=1).stderr


@pytest.mark.parametrize(("unit", "per_second"), [("nanoseconds", 10**9), ("microseconds", 10**6), ("ms", 1000)])
def test_fine_units_give_exact_hours_and_lags(unit, per_second):
    def write(path, year):
        seconds = np.datetime64(year, "s").astype(np.int64) + 3600 * np.arange(480)
        write_counts(path, seconds * per_second, unit + " since 1970-01-01", y)
        with h5py.File(path, "a") as file:
            file["x"] = x

    x = np.random.default_rng(2).normal(size=480)
    y = np.sin(np.arange(480) % 24) + np.r_[np.nan, x[:-1]]
    write("data.h5", "2003")
    fit("data.h5", *EXACT, formula="y ~ c(hour(t)) + l(lag(x, '1h'))", group=None)
    for year in "1700", "2005", "2200":
        write("new.h5", year)
        assert_allclose(predict("new.h5")["prediction"], y, atol=1e-6)


@WAYS
def test_not_a_time_is_missing(extra, ranks):
    counts = np.arange(9000)
    counts[[5, 8000]] = np.datetime64("NaT").astype(np.int64)
    write_counts("data.h5", counts, "hours since 2024-01-01", np.arange(9000.0))
    fit("data.h5", *EXACT, *extra, formula="y ~ l(t)", group=None, ranks=ranks)
    assert summary()["groups"][0]["dropped"] == 2
    got = predict("data.h5", *extra, ranks=ranks)["prediction"]
    assert_allclose(got, np.where(counts < 0, np.nan, counts), atol=1e-6)
