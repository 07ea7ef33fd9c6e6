"""--time-zone against Python's zoneinfo, and the offsets that a model with no zone accepts."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import h5py
import numpy as np
import pytest
from harness import fit, numbers, predict, read_csv, run, write_csv, write_hdf5
from numpy.testing import assert_allclose
from series import WAYS, rows_of

PARIS = ZoneInfo("Europe/Paris")
EXACT = ["--time", "t", "--ap=-30"]
ZONED = [*EXACT, "--time-zone", "Europe/Paris"]


def instants(start, count, minutes=60):
    first = datetime.fromisoformat(start).replace(tzinfo=UTC)
    return [first + timedelta(minutes=minutes * step) for step in range(count)]


def naive(times, zone=PARIS):
    return [t.astimezone(zone).replace(tzinfo=None).isoformat() for t in times]


def with_offsets(times, zone=UTC):
    return [t.astimezone(zone).isoformat() for t in times]


def hours(times, zone=PARIS):
    return np.array([t.astimezone(zone).hour + t.astimezone(zone).minute / 60 for t in times])


def fit_hours(*options, formula="y ~ l(hour(t))", group=None):
    """On the winter's offset of Paris."""
    times = instants("2024-01-01", 72)
    write_csv("data.csv", {"t": with_offsets(times, PARIS), "y": hours(times)})
    fit("data.csv", *options, formula=formula, group=group)


@pytest.mark.parametrize("zone", ["Europe/Paris", "America/St_Johns", "Australia/Lord_Howe"])
def test_calendar_parts_are_those_of_the_zone_however_times_are_written(zone):
    own = ZoneInfo(zone)
    times = instants("2023-01-01", 400, minutes=1337)
    write_csv("data.csv", {"t": with_offsets(times), "y": hours(times, own)})
    fit("data.csv", *EXACT, "--time-zone", zone, formula="y ~ l(hour(t))", group=None)
    # Past 2037 the database has a rule, and no list of changes.
    later = instants("2050-01-01", 400, minutes=1337)
    write_hdf5("counts.h5", {"t": [t.timestamp() for t in later]})
    with h5py.File("counts.h5", "a") as file:
        file["t"].attrs["units"] = "seconds since 1970-01-01"
    write_csv("tokyo.csv", {"t": with_offsets(later, ZoneInfo("Asia/Tokyo"))})
    write_csv("naive.csv", {"t": naive(later, own)})
    for data in "counts.h5", "tokyo.csv", "naive.csv":
        assert_allclose(predict(data)["prediction"], hours(later, own), atol=1e-8)
    run("predict", "model.h5", "counts.h5", "-o", "out.csv")
    assert read_csv("out.csv")["t"] == with_offsets(later, own)


@WAYS
@pytest.mark.parametrize("order", ["by site", "by time", "by text", "newest first"])
def test_a_repeated_wall_time_takes_its_order_from_the_file(order, extra, ranks):
    # The change lies where two of three ranks meet.
    times = instants("2023-10-18T15:00", 1500, minutes=30)
    x = np.random.default_rng(1).normal(size=(3, 1500))
    y = np.column_stack([np.full(3, np.nan), x[:, :-1]]).ravel()
    columns = {"site": np.repeat(["a", "b", "c"], 1500), "t": naive(times) * 3, "x": x.ravel(), "y": y}
    by_time = np.argsort(np.tile(np.arange(1500), 3), kind="stable")
    rows = {
        "by site": np.arange(4500),
        "by time": by_time,
        "by text": np.argsort(columns["t"], kind="stable"),
        "newest first": by_time[::-1],
    }[order]
    write_csv("data.csv", rows_of(columns, rows))
    fit("data.csv", *ZONED, *extra, formula="y ~ l(lag(x, '30min'))", ranks=ranks)
    assert_allclose(predict("data.csv", *extra, ranks=ranks)["prediction"], y[rows], atol=1e-8)
    write_csv("utc.csv", columns | {"t": with_offsets(times) * 3})
    assert_allclose(predict("utc.csv")["prediction"], y, atol=1e-8)


def test_uneven_times_are_placed_by_where_the_clock_goes_back():
    times = instants("2023-10-28T22:00", 20, minutes=17)
    write_csv("data.csv", {"t": naive(times), "y": np.arange(20)})
    fit("data.csv", *ZONED, formula="y ~ l(t)", group=None)
    assert_allclose(predict()["prediction"], np.arange(20), atol=1e-8)


def test_a_wall_time_that_was_skipped_is_an_error_but_a_day_is_not():
    write_csv("data.csv", {"t": ["2024-03-31T01:30", "2024-03-31T02:30"], "y": [1, 2]})
    message = fit("data.csv", *ZONED, formula="y ~ l(t)", group=None, status=1).stderr
    assert "'2024-03-31T02:30:00' in row 2" in message
    assert "Europe/Paris skipped" in message
    write_csv("data.csv", {"t": ["2018-11-03", "2018-11-04", "2018-11-05"], "y": [0, 24, 47]})
    fit("data.csv", *EXACT, "--time-zone", "America/Sao_Paulo", formula="y ~ l(t)", group=None)
    assert_allclose(predict()["prediction"], [0, 24, 47], atol=1e-8)


def test_spans_lags_in_days_and_origins_follow_the_wall_clock():
    times = instants("2024-03-20", 24 * 16)
    walls = [t.astimezone(PARIS).replace(tzinfo=None) for t in times]
    x = np.random.default_rng(2).normal(size=len(times))
    known = dict(zip(walls, x, strict=True))
    y = np.array([known.get(wall - timedelta(days=1), np.nan) for wall in walls])
    write_csv("data.csv", {"t": with_offsets(times), "x": x, "y": y})
    formula = "y ~ l(lag(x, '1d'))"
    fit("data.csv", *ZONED, formula=formula, group=None)
    chosen = [datetime(2024, 3, 31) <= wall < datetime(2024, 4, 2) for wall in walls]
    got = predict("data.csv", "--from", "2024-03-31", "--until", "2024-04-02")["prediction"]
    assert len(got) == 47
    assert_allclose(got, y[chosen], atol=1e-8)
    for start in "2024-03-30", "2024-03-29T23:00Z":
        run("backtest", "data.csv", "--formula", formula, *ZONED, "--from", start, "--every", "1d", "-o", "out.csv")
        out = read_csv("out.csv")
        assert out["origin"] == [str(datetime.fromisoformat(t).astimezone(PARIS).date()) for t in out["t"]]
        assert np.nanmax(abs(numbers(out["prediction"]) - numbers(out["actual"]))) < 1e-8


@pytest.mark.parametrize("zone", ["Europe/Atlantis", "localtime", "/etc/localtime", "Europe"])
def test_an_unknown_zone_is_refused_before_any_data_is_read(zone):
    assert f"time zone '{zone}' is unknown" in fit("absent.csv", "--time-zone", zone, status=2).stderr


def test_a_model_calendar_has_no_zone():
    write_hdf5("data.h5", {"t": np.arange(9.0), "y": np.arange(9.0)})
    with h5py.File("data.h5", "a") as file:
        file["t"].attrs.update(units="days since 2000-01-01", calendar="360_day")
    assert "no time zone" in fit("data.h5", *ZONED, formula="y ~ l(hour(t))", group=None, status=1).stderr


@pytest.mark.parametrize(
    ("formula", "group"), [("y ~ l(hour(t))", None), ("y ~ l(t)", "weekday(t)"), ("y ~ l(lag(y, '1d'))", None)]
)
def test_with_no_zone_offsets_must_be_near_those_of_training(formula, group):
    fit_hours(*EXACT, formula=formula, group=group)
    for offset, status in ("+01:00", 0), ("+02:00", 0), ("Z", 1), ("+02:30", 1), ("-01:00", 1):
        write_csv("new.csv", {"t": ["2024-01-04T12:00" + offset]})
        message = run("predict", "model.h5", "new.csv", "-o", "-", status=status).stderr
        assert ("--time-zone" in message) == bool(status)


@WAYS
def test_one_row_in_utc_is_found_anywhere_and_so_are_cf_times(extra, ranks):
    fit_hours(*EXACT)
    times = instants("2024-02-01", 5000)
    write_csv("new.csv", {"t": with_offsets(times[:-1], PARIS) + with_offsets(times[-1:])})
    write_hdf5("new.h5", {"t": np.arange(5000)})
    with h5py.File("new.h5", "a") as file:
        file["t"].attrs["units"] = "hours since 2024-02-01"
    for data in "new.csv", "new.h5":
        assert "+00:00" in run("predict", "model.h5", data, "-o", "out.csv", *extra, ranks=ranks, status=1).stderr


@pytest.mark.parametrize(("formula", "rules"), [("y ~ l(t)", 2), ("y ~ l(lag(y, '1h'))", 2), ("y ~ l(hour(t))", 1)])
def test_any_offset_serves_where_the_wall_clock_is_not_read_and_under_rules_1(formula, rules):
    fit_hours(*EXACT, "--rules", rules, formula=formula)
    write_csv("new.csv", {"t": ["2024-01-04T00:00Z"]})
    assert np.isfinite(predict("new.csv")["prediction"]).all()
