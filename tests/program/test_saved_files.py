"""CSV files as portals and spreadsheets save them, and the messages that lead to the right reading."""

import gzip
from datetime import UTC, datetime, timedelta
from pathlib import Path

import h5py
import numpy as np
import pytest
from harness import fit, numbers, predict, read_csv, read_hdf5, run, summary, write_csv, write_hdf5
from numpy.testing import assert_allclose, assert_array_equal
from series import WAYS

HOURS = [datetime(2023, 12, 30) + timedelta(hours=hour) for hour in range(96)]


def converted(content, *options, **how):
    """The table, and what the program said."""
    Path("data.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    said = run("convert", "data.csv", "-o", "data.h5", *options, **how).stderr
    return {name: values.tolist() for name, values in read_hdf5("data.h5").items()}, said


def refusal(content, *options, status=1):
    Path("data.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    return fit("data.csv", *options, formula="y ~ 1", group=None, status=status).stderr


@WAYS
def test_gzip_in_another_encoding_with_units_and_a_footer(extra, ranks):
    rows = "".join(f"{i};Côte;{1000 * i:_}\n".replace("_", ".") for i in range(9000))
    text = f"Export\nt;région;y\nh;;€\n{rows}\nTotal;;1.000\n"
    content = gzip.compress(text.encode("utf-16"))
    table, said = converted(content, "--encoding", "UTF-16", "--thousands", ".", "--time", "t", *extra, ranks=ranks)
    assert table == {"t": list(range(9000)), "région": ["Côte".encode()] * 9000, "y": list(range(0, 9_000_000, 1000))}
    assert "passed over: 'h;;€'" in said
    assert "passed over: 'Total;;1.000'" in said


@WAYS
def test_a_footer_is_found_wherever_pieces_end(extra, ranks):
    footer = "".join(f"Remark {i}, on the data above, is long\r\n" for i in range(80))
    table, _ = converted("t,y\r\n" + "".join(f"{i},1\r\n" for i in range(33_500)) + footer, *extra, ranks=ranks)
    assert table["t"] == list(range(33_500))


@pytest.mark.parametrize("footer", ["Source: portal,\n", "# end", '"Made on 5 Jan, 2024",\n\n', "(2 rows)\n"])
def test_a_footer_under_keys(footer):
    assert converted("g,y\nNew York,1\nb,2\n" + footer)[0] == {"g": [b"New York", b"b"], "y": [1, 2]}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("t,y\n1,oops\n2,3\n", "line 2: column 'y' must hold numbers"),
        ("g,y\nnorth,oops\nsouth,3\n", "line 2: column 'y' must hold numbers"),
        ("y\n12 kW\n3\n", "line 2: column 'y' must hold numbers"),
        ("y\n3\noops\n", "line 3: column 'y' must hold numbers"),
        ("t,y\n1,2\nUTC,kW\n2,3\n", "line 3: column 'y' must hold numbers"),
        ("t,y\n1,2\nExported by the portal\n2,3\n", "line 3: the row has 1 field"),
        ("t,y\n2024-01-01,2\n2024-0", "line 3: the row has 1 field"),
        ("g,y\nNew York,2\nNew Y", "line 3: the row has 1 field"),
        (gzip.compress(b"y\n" + b"1\n" * 99, mtime=0)[:-9], "gzip that is cut short"),
        (b"y,caf\xe9\n1,2\n", "--encoding windows-1252"),
        ('y\n"3,706"\n', "--thousands , if that is 1234, or --decimal ,"),
    ],
)
def test_what_may_be_damaged_data_is_an_error(text, cause):
    assert cause in refusal(text)


def test_a_total_is_a_footer_only_where_it_is_no_group():
    assert converted("g,t,y\na,2024-01-01,1\nTotal,,1\n")[0]["g"] == [b"a"]
    assert converted("g,t,y\n7,2024-01-01,1\nTotal,2024-01-01,1\n")[0]["g"] == [b"7", b"Total"]
    assert converted("g\n1st Avenue\nMain Street\n")[0]["g"] == [b"1st Avenue", b"Main Street"]


@pytest.mark.parametrize(("formula", "group"), [("y ~ 1", "site"), ("y ~ c(site)", None)])
def test_labels_that_only_look_the_same_are_refused(formula, group):
    write_csv("data.csv", {"site": ["Le Mans", "Le\u00a0Mans", "St\u00a0Malo"], "y": [1, 2, 3]})
    assert "'Le Mans' both with and without a no-break" in fit(formula=formula, group=group, status=1).stderr
    write_csv("data.csv", {"site": ["Le Mans", "St\u00a0Malo"], "y": [1, 2]})
    fit(formula=formula, group=group)


def test_an_encoding_is_checked():
    assert "line 3: byte 0x81 is not windows-1252" in refusal(b"y,g\n1,a\n2,\x81\n", "--encoding", "windows-1252")
    assert "is unknown" in refusal("y\n1\n", "--encoding", "latin-99", status=2)


@pytest.mark.parametrize(
    ("mark", "cells"),
    [
        (",", ["3,706", "-12,34,567.5", "0.125"]),
        (".", ["3.706", "-1.234.567,5", "0,125"]),
        (" ", ["3 706", "-1\u00a0234\u202f567,5", "0,125"]),
        ("'", ["3'706", "-1'234'567.5", "0.125"]),
    ],
)
def test_thousands(mark, cells):
    text = "t\ty\n" + "".join(f"1\t{cell}\n" for cell in cells)
    assert converted(text, "--thousands", mark)[0]["y"] == [3706, -1234567.5, 0.125]


@pytest.mark.parametrize(("mark", "cell"), [(",", "3,70"), (".", "1.5"), (".", "0.125"), (",", "1234,567")])
def test_a_mark_of_thousands_is_never_a_decimal_one(mark, cell):
    assert "not grouped as --thousands" in refusal(f"t;y\n1;{cell}\n", "--thousands", mark)


@pytest.mark.parametrize(("start", "line"), [(b"", 1), (b"g,y\na,1\n", 3)])
def test_a_row_past_the_limit_is_named(start, line):
    assert f"line {line}: the row is longer than the limit of 64 MiB" in refusal(start + b"n" * (2**26 + 1))


@pytest.mark.parametrize(
    "layout", ["%G-W%V-%u %H", "%Y %U %a %k", "%Y %W %w %H", "%y%j%H", "%c", "%x %r", "%C%y%m%d%H%M", "%-d %B %Y %l%p"]
)
def test_formats_read_what_strftime_writes(layout):
    random = np.random.default_rng(1)
    years = [datetime(year, 12, 26) for year in range(2003, 2031)]
    times = [start + timedelta(hours=int(hour)) for start in years for hour in random.integers(14 * 24, size=20)]
    text = "t,y\n" + "".join(f"{time.strftime(layout)},1\n" for time in times)
    assert converted(text, "--time", "t", "--date-format", layout)[0]["t"] == [t.isoformat().encode() for t in times]


@pytest.mark.parametrize(
    ("layout", "text", "time"),
    [
        ("%d/%m/%Y %H:%M", "31/12/2023 24:00", "2024-01-01T00:00:00"),
        ("%s", "1700000000.25", "2023-11-14T22:13:20.250000+00:00"),
        ("%s", "-1", "1969-12-31T23:59:59+00:00"),
        ("%F %R %Z", "2023-07-01 12:00 CEST", "2023-07-01T12:00:00+02:00"),
        ("%d/%m/%Y %H:%M", "31/12/2023 24:30", None),
        ("%s", "1700000000000", None),
        ("%F %H%M", "2023-07-01 130", None),
        ("%F %R %Z", "2023-07-01 12:00 IST", None),
        ("%d/%m/%y %H", "1/7/2023", None),
        ("%G-W%V", "2023-W53", None),
    ],
)
def test_the_edges_of_formats(layout, text, time):
    options = ["--time", "t", "--date-format", layout]
    if time:
        assert converted(f"t,y\n{text},1\n", *options)[0]["t"] == [time.encode()]
    else:
        assert "does not fit the date format" in refusal(f"t,y\n{text},1\n", *options, "--from", "1900-01-01")


@pytest.mark.parametrize(
    ("text", "advice"),
    [("1/1/11", "'%d/%m/%y' or '%m/%d/%y'\n"), ("1/31/2011 1:05:00 PM", " '%m/%d/%Y %I:%M:%S %p'\n")],
)
def test_only_formats_that_fit_are_advised(text, advice):
    assert refusal(f"t,y\n{text},1\n", "--time", "t", "--from", "1900-01-01").endswith(advice)


def test_unix_seconds_and_small_letters_tell_the_same_hours():
    y = np.array([time.hour for time in HOURS])
    write_csv("data.csv", {"t": [int(time.replace(tzinfo=UTC).timestamp()) for time in HOURS], "y": y})
    fit("data.csv", "--time", "t", "--date-format", "%s", formula="y ~ l(hour(t))", group=None)
    write_csv("new.csv", {"t": [f"{time:%Y-%m-%dt%H:%M}z" for time in HOURS]})
    assert_allclose(predict("new.csv")["prediction"], y, atol=1e-6)


@pytest.mark.parametrize(("day", "clock"), [("%Y-%m-%d", "{}:00"), ("%Y%m%d", "{}"), ("%d.%m.%Y", "{:02}h")])
def test_the_day_and_the_hour_ending_in_two_columns(day, clock):
    y = np.array([(time.hour + 1) % 24 for time in HOURS])
    columns = {"day": [time.strftime(day) for time in HOURS], "clock": [clock.format(time.hour + 1) for time in HOURS]}
    write_csv("data.csv", columns | {"y": y})
    layout = ["--date-format", f"{day} %Hh"] if "." in day else []
    fit("data.csv", "--time", "t=day+clock", *layout, formula="y ~ l(hour(t))", group=None)
    out = predict("data.csv")
    assert_allclose(out["prediction"], y, atol=1e-6)
    assert [datetime.fromisoformat(text.decode()) - timedelta(hours=1) for text in out["t"]] == HOURS
    write_csv("new.csv", {"t": ["2024-06-01T07:00"]})
    assert_allclose(predict("new.csv")["prediction"], 7, atol=1e-6)


@WAYS
def test_rows_that_repeat_exactly_count_once(extra, ranks):
    random = np.random.default_rng(2)
    x = random.normal(size=6000)
    once = {"t": np.arange(6000), "x": x, "y": np.roll(x, 1) + random.normal(size=6000)}
    rows = np.r_[0:4000, 3000:6000]
    write_csv("twice.csv", {name: values[rows] for name, values in once.items()})
    said = fit("twice.csv", "--time", "t", *extra, formula="y ~ l(lag(x, 1), ap=-30)", group=None, ranks=ranks).stderr
    assert "1000 rows dropped: an exact repeat" in said
    line = np.r_[np.nan, np.polyval(np.polyfit(x[:-1], once["y"][1:], 1), x[:-1])]
    assert_allclose(predict("twice.csv", *extra)["prediction"], line[rows], atol=1e-9)
    assert '"rows":5999' in run("score", "model.h5", "twice.csv", "--json", *extra).stdout.replace(" ", "")


@WAYS
def test_a_wide_table_is_its_long_form(extra, ranks):
    x = np.random.default_rng(3).normal(size=4000)
    meters = {"MT_1": 2 * x, "MT_2": np.where(x > 1, np.nan, 5 - x), "MT_3": x * 0 + 7}
    write_csv("a.csv", {"x": x[:3000], "other": x[:3000]} | {name: y[:3000] for name, y in meters.items()})
    write_hdf5("b.h5", {"x": x[3000:], "MT_4": 4 * x[3000:]})
    fit("a.csv", "b.h5", "--wide", "MT_*", "--ap=-30", *extra, formula="y ~ l(x)", group=None, ranks=ranks)
    rows = {group["name"]: group["rows"] for group in summary()["groups"]}
    assert rows == {"MT_1": 3000, "MT_2": np.sum(x[:3000] <= 1), "MT_3": 3000, "MT_4": 1000}
    run("predict", "model.h5", "a.csv", "b.h5", "--wide", "MT_*", "-o", "out.csv", *extra)
    out = read_csv("out.csv")
    assert out["series"] == [*meters] * 3000 + ["MT_4"] * 1000
    right = np.r_[np.column_stack([2 * x, 5 - x, x * 0 + 7])[:3000].ravel(), 4 * x[3000:]]
    assert_allclose(numbers(out["prediction"]), right, atol=1e-9)


@WAYS
def test_one_long_text_pads_no_other_row(extra, ranks):
    notes = ["ok"] * 7000 + ["n" * 5000, "", "é"]
    table, _ = converted("x,note,z\n" + "".join(f"{i},{note},1\n" for i, note in enumerate(notes)), *extra, ranks=ranks)
    assert table == {"x": list(range(7003)), "note": [note.encode() for note in notes], "z": [1] * 7003}
    assert Path("data.h5").stat().st_size < 10 * Path("data.csv").stat().st_size


def test_a_long_key_survives_in_a_model():
    write_csv("data.csv", {"site": ["n" * 5000, *range(500)], "y": np.arange(501)})
    fit(formula="y ~ 1")
    assert_array_equal(predict()["prediction"], np.arange(501))
    with h5py.File("model.h5") as model:
        assert model["keys/labels_0"].id.get_storage_size() < 20 * 501
