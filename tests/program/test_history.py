"""History over overlaps, gaps, month ends and calendar keys, against plain definitions.

Most targets are exact sums of the inputs as defined, so the right predictions are known.
"""

import re
from itertools import pairwise

import h5py
import numpy as np
import pytest
from harness import MPIRUN, fit, predict, read_hdf5, run, summary, write_csv
from numpy.testing import assert_allclose, assert_array_equal
from series import rows_of

EXACT = ["--time", "t", "--ap=-30"]
SMALL = ["--memory", "1500k"]
needs_mpi = pytest.mark.skipif(not MPIRUN, reason="needs MPI")
WAYS = pytest.mark.parametrize(
    ("memory", "ranks"),
    [([], None), (SMALL, None), pytest.param([], 3, marks=needs_mpi), pytest.param(SMALL, 2, marks=needs_mpi)],
)


def table(hours, sites=("a",), seed=0):
    """Rows at these hours of 2024, site after site."""
    random = np.random.default_rng(seed)
    hour = np.tile(hours, len(sites))
    return {
        "site": np.repeat(sites, len(hours)),
        "hour": hour,
        "t": (np.datetime64("2024-01-01T00:00") + hour * np.timedelta64(1, "h")).astype(str),
        "x": random.uniform(1, 5, len(hour)),
    }


def shuffled(columns):
    return rows_of(columns, np.random.default_rng(1).permutation(len(columns["t"])))


def lagged(columns, values, hours):
    places = list(zip(columns["site"].tolist(), columns["hour"].tolist(), strict=True))
    known = dict(zip(places, values, strict=True))
    return np.array([known.get((site, hour - hours), np.nan) for site, hour in places])


def runs(columns, values, daily):
    """The rows that have a value, in time order: for each site, or for each of its hours of the day."""
    found = {}
    for row in np.argsort(columns["hour"], kind="stable"):
        if not np.isnan(values[row]):
            found.setdefault((columns["site"][row], daily and columns["hour"][row] % 24), []).append(row)
    return found.values()


def smoothed(columns, values, kept, daily=False):
    """`kept` gives the old value's weight after so many hours."""
    means = np.full(len(values), np.nan)
    for rows in runs(columns, values, daily):
        means[rows[0]] = values[rows[0]]
        for before, row in pairwise(rows):
            weight = kept(columns["hour"][row] - columns["hour"][before])
            means[row] = weight * means[before] + (1 - weight) * values[row]
    return means


def controlled(columns, values, window, step=1, daily=False):
    """The recent mean and twice the last change, which pid can give."""
    sums = np.full(len(values), np.nan)
    for rows in runs(columns, values, daily):
        for part in np.split(rows, 1 + np.flatnonzero(np.diff(columns["hour"][rows]) > window * step)):
            for i, row in enumerate(part):
                change = values[row] - values[part[max(i - 1, 0)]]
                sums[row] = values[part[max(i + 1 - window, 0) : i + 1]].mean() + 2 * change
    return sums


def check(columns, expected, *extra, **options):
    write_csv("new.csv", columns)
    assert_allclose(predict("new.csv", *extra, **options)["prediction"], expected, rtol=0, atol=1e-7)


MIXED = "y ~ l(lag(x, '30h')) + l(ewm(lag(x, '2h'), 0.05)) + l(lag(log(ewm(x, '9h')), '1h')) + pid(x, w=5)"


def mixed(columns):
    x = columns["x"]
    slow = smoothed(columns, x, lambda hours: 0.5 ** (hours / 9))
    return (
        lagged(columns, x, 30)
        + 3 * smoothed(columns, lagged(columns, x, 2), lambda hours: 0.95**hours)
        - 5 * lagged(columns, np.log(slow), 1)
        + controlled(columns, x, 5)
    )


@WAYS
def test_rows_given_join_the_tail_and_win(memory, ranks):
    columns = table(np.arange(6000), ("a", "b"))
    hour = columns["hour"]
    write_csv("data.csv", rows_of(columns | {"y": mixed(columns)}, hour < 3000))
    fit("data.csv", *EXACT, *memory, formula=MIXED, ranks=ranks)
    # The rows between the corrections come from the tail alone.
    corrected = np.isin(hour, [2960, 2961, 2980, 2995, 2999])
    columns["x"][corrected] += 1
    columns["x"][hour == 2995] = np.nan
    given = corrected | (hour >= 3000)
    check(rows_of(columns, given), mixed(columns)[given], *memory, ranks=ranks)


@WAYS
def test_a_block_may_end_inside_the_overlap(memory, ranks):
    columns = table(np.arange(5000))
    hour = columns["hour"]
    formula = "y ~ l(lag(x, '1500h')) + l(ewm(x, 0.01))"

    def target():
        return lagged(columns, columns["x"], 1500) + smoothed(columns, columns["x"], lambda hours: 0.99**hours)

    write_csv("data.csv", rows_of(columns | {"y": target()}, hour < 4000))
    fit("data.csv", *EXACT, formula=formula)
    given = (hour >= 4000) | ((hour > 2600) & (hour % 7 > 0))
    columns["x"][given] *= 2
    write_csv("new.csv", rows_of(columns, given))
    found = predict("new.csv", *memory, ranks=ranks)["prediction"]
    assert_allclose(found[-1000:], target()[-1000:], rtol=0, atol=1e-7)


def test_an_absent_column_comes_from_the_tail():
    write_csv("data.csv", {"t": np.arange(30), "y": 3 * 0.9 ** np.arange(30)})
    for rules, expected in (2, [3 * 0.9**29, 3 * 0.9**30]), (1, [np.nan, np.nan]):
        fit("data.csv", *EXACT, "--rules", rules, formula="y ~ l(lag(y, 2))", group=None)
        check({"t": [29, 30]}, expected)


def gapped_hours():
    hours = np.flatnonzero(np.random.default_rng(4).random(9000) > 0.25)
    return hours[(hours < 3000) | (hours > 3100)]


@WAYS
def test_history_forgets_across_gaps(memory, ranks):
    columns = table(gapped_hours())
    x = columns["x"]
    x[500:520] = np.nan
    columns["y"] = smoothed(columns, x, lambda hours: 0.98**hours) + controlled(columns, x, 3)
    write_csv("data.csv", shuffled(rows_of(columns, columns["hour"] < 8000)))
    fit("data.csv", *EXACT, *memory, formula="y ~ l(ewm(x, 0.02)) + pid(x, w=3)", ranks=ranks)
    with h5py.File("model.h5") as model:
        assert model["fits/usual_step"][0] == 3600
    # New rows count the steps of training, however they are spaced themselves.
    columns = rows_of(columns, (columns["hour"] < 8000) | ((columns["hour"] > 8040) & (columns["hour"] % 2 == 0)))
    expected = smoothed(columns, columns["x"], lambda hours: 0.98**hours) + controlled(columns, columns["x"], 3)
    late = columns["hour"] >= 8000
    check(rows_of(columns, late), expected[late], *memory, ranks=ranks)


def test_rules_1_count_rows_and_not_time():
    columns = table(gapped_hours()[:500])
    columns["y"] = smoothed(columns, columns["x"], lambda _: 0.98) + controlled(columns, columns["x"], 3, np.inf)
    write_csv("data.csv", columns)
    fit("data.csv", *EXACT, "--rules", 1, formula="y ~ l(ewm(x, 0.02)) + pid(x, w=3)")
    check(columns, columns["y"])


def test_months_are_regular_steps():
    months = np.r_[0:100, 160:200]
    columns = table(months) | {"t": (np.datetime64("2001-01") + months).astype("datetime64[D]").astype(str)}
    columns["y"] = smoothed(columns, columns["x"], lambda gap: 0.97**gap) + controlled(columns, columns["x"], 1)
    write_csv("data.csv", columns)
    fit("data.csv", *EXACT, formula="y ~ l(ewm(x, 0.03)) + pid(x, w=1)")
    check(columns, columns["y"])


def test_each_origin_has_the_usual_step_of_its_own_past():
    columns = table(np.r_[0:400:4, 400:800])
    write_csv("data.csv", columns | {"y": np.sin(columns["hour"] / 30) + columns["x"]})
    options = ["--formula", "y ~ l(ewm(x, 0.1), min=0, max=6)", "--time", "t", "--ap=-3"]
    run("backtest", "data.csv", *options, "--from", "2024-01-15", "--every", "10d", "-o", "all.h5")
    run("fit", "data.csv", *options, "--until", "2024-01-25", "-o", "model.h5")
    expected = predict("data.csv", "--from", "2024-01-25")["prediction"]
    assert_allclose(read_hdf5("all.h5")["prediction"][-len(expected) :], expected, atol=1e-9)


@pytest.mark.parametrize(("by", "months"), [("1mo", 1), ("1y", 12)])
def test_a_month_end_reads_a_month_end(by, months):
    ends = (np.datetime64("2019-02") + np.arange(74)).astype("datetime64[D]") - 1
    x = np.random.default_rng(0).normal(size=74)
    columns = {"t": ends.astype(str), "x": x, "y": np.r_[[np.nan] * months, x[:-months]]}
    write_csv("data.csv", rows_of(columns, slice(73)))
    fit("data.csv", *EXACT, formula=f"y ~ l(lag(x, '{by}'))", group=None)
    check(columns, columns["y"])
    check({"t": ["2025-02-28"]}, columns["y"][-1:])
    fit("data.csv", *EXACT, "--rules", 1, formula=f"y ~ l(lag(x, '{by}'))", group=None)
    check({"t": ["2025-02-28"]}, [np.nan])


def test_a_row_on_the_same_date_comes_before_the_month_end():
    days = np.arange("2023-01-01", "2023-05-01", dtype="datetime64[D]")
    day_of_month = [day.day for day in days.tolist()]
    write_csv("data.csv", {"t": days[:58].astype(str), "x": day_of_month[:58], "y": day_of_month[:58]})
    fit("data.csv", *EXACT, formula="y ~ l(lag(x, '1mo'))", group=None)
    check({"t": ["2023-02-28"]}, [28])


ACROSS = "y ~ l(lag(x, '3h')) + l(lag(ewm(x, '6h'), '1d')) + l(lag(ewm(x, 0.3), '1h')) + pid(x, w=2)"


def across(columns):
    x = columns["x"]
    return (
        lagged(columns, x, 3) * (1 + columns["hour"] % 24)
        + lagged(columns, smoothed(columns, x, lambda hours: 0.5 ** (hours / 6)), 24)
        + lagged(columns, smoothed(columns, x, lambda hours: 0.7 ** (hours / 24), daily=True), 1)
        + controlled(columns, x, 2, 24, daily=True)
    )


@WAYS
@pytest.mark.parametrize(
    ("group", "sites", "order"),
    [("site,hour(t)", "ab", dict), ("site,hour(t)", "abcd", shuffled), ("hour(t),site", "ab", shuffled)],
)
def test_lags_and_half_lives_look_across_calendar_keys(group, sites, order, memory, ranks):
    columns = order(table(gapped_hours()[:4000], list(sites)))
    columns["y"] = across(columns)
    write_csv("data.csv", columns)
    fit("data.csv", *EXACT, "--until", "2024-06-01T07:00", *memory, formula=ACROSS, group=group, ranks=ranks)
    check(columns, columns["y"], *memory, ranks=ranks)
    late = columns["t"] >= "2024-06-01T03:00"
    check(rows_of(columns, late), columns["y"][late], *memory, ranks=ranks)


@WAYS
def test_terms_that_learn_see_all_of_a_group_in_a_series(memory, ranks):
    columns = table(np.arange(6000))
    write_csv("data.csv", columns | {"y": np.sin(lagged(columns, columns["x"], 1))})
    options = {"formula": "y ~ t(lag(x, '1h'), n_trees=1, split_strategy='quantile')", "group": "weekday(t)"}
    fit("data.csv", "--time", "t", "--ap=-4", **options)
    expected = predict()["prediction"]
    fit("data.csv", "--time", "t", "--ap=-4", *memory, ranks=ranks, **options)
    assert_allclose(predict()["prediction"], expected, atol=1e-9)


def test_the_design_of_one_group_reads_the_others():
    columns = table(np.arange(240), ("a", "b"))
    columns["y"] = lagged(columns, columns["x"], 3)
    write_csv("data.csv", columns)
    fit("data.csv", *EXACT, formula="y ~ l(lag(x, '3h'))", group="site,hour(t)")
    run("design", "model.h5", "data.csv", "--only", "b,5", "-o", "design.h5")
    found = read_hdf5("design.h5")
    assert_allclose(found["design"] @ found["coefficients"], columns["y"][245::24], atol=1e-9)
    refused = fit("data.csv", *EXACT, "--rules", 1, formula="y ~ l(lag(x, '3h'))", group="site,hour(t)", status=1)
    assert "same group" in refused.stderr


def test_a_half_life_in_plain_numbers_is_named():
    columns = table(gapped_hours()[:200])
    columns |= {"t": columns["hour"], "y": smoothed(columns, columns["x"], lambda gap: 0.5 ** (gap / 4))}
    write_csv("data.csv", columns)
    fit("data.csv", *EXACT, formula="y ~ l(ewm(x, halflife=4))")
    check(columns, columns["y"])
    assert "not both" in fit("data.csv", *EXACT, formula="y ~ l(ewm(x, 0.1, halflife=4))", status=2).stderr
    assert "ewm(x,'4h')" in fit("data.csv", *EXACT, formula="y ~ l(ewm(x, '4h'))", status=1).stderr


@WAYS
@pytest.mark.parametrize("group", ["site,hour(t)", "hour(t),site"])
def test_a_backtest_hides_targets_across_calendar_keys(group, memory, ranks):
    columns = table(np.arange(3600), ("a", "b"))
    factors = np.where(columns["hour"] % 2 == 0, 0.9, -0.8)
    y = np.zeros(7200)
    for row in np.flatnonzero(columns["hour"] >= 13):
        y[row] = factors[row] * y[row - 13] + columns["x"][row]
    hidden = columns["t"] >= "2024-02-20"
    write_csv("data.csv", columns | {"y": np.where(hidden, 1000, y)})
    options = ["--formula", "y ~ l(lag(y, '13h')) + l(x)", "--group", group, *EXACT, *memory]
    run("backtest", "data.csv", *options, "--from", "2024-02-20", "--every", "1y", "-o", "out.h5", ranks=ranks)
    assert_allclose(read_hdf5("out.h5")["prediction"], y[hidden], atol=1e-7)


@pytest.mark.parametrize(
    ("term", "rules", "is_held"),
    [
        ("l(lag(y, 1))", 2, False),
        ("te(l(lag(y, 1)), c(day))", 2, False),
        ("s(lag(y, 1))", 2, True),
        ("l(lag(y, 1)) + l(log(lag(y, 1)))", 2, True),
        ("s(lag(y, 1))", 1, False),
    ],
)
def test_only_a_linear_model_feeds_back_beyond_its_range(term, rules, is_held):
    t = np.arange(70)
    write_csv("data.csv", {"t": t, "day": t % 2, "y": 100.0 + t})
    options = ["--formula", f"y ~ {term}", "--time", "t", "--ap=-9", "--rules", rules]
    run("backtest", "data.csv", *options, "--from", 60, "--every", 99, "-o", "all.h5")
    found = read_hdf5("all.h5")["prediction"]
    assert_allclose(found, 159 if is_held else 100 + t[60:], atol=0.01)


def test_forecasts_that_no_lag_reads_are_not_held():
    t = np.arange(70)
    write_csv("data.csv", {"t": t, "y": 100.0 + t})
    options = ["--formula", "y ~ s(lag(y, 5))", "--time", "t", "--ap=-9"]
    run("backtest", "data.csv", *options, "--from", 60, "--every", 5, "-o", "all.h5")
    assert_allclose(read_hdf5("all.h5")["prediction"], 100 + t[60:], atol=0.01)


def test_a_held_forecast_is_what_the_lag_reads():
    random = np.random.default_rng(6)
    x, y = random.uniform(-1, 1, 200), np.zeros(200)
    x[[150, 170]] = 9, -9
    for t in range(1, 200):
        y[t] = 0.2 * y[t - 1] + x[t]
    write_csv("data.csv", {"t": np.arange(200), "x": x, "y": y})
    options = ["--formula", "y ~ s(lag(y, 1)) + l(x)", "--time", "t", "--ap=-9"]
    run("backtest", "data.csv", *options, "--from", 140, "--every", 99, "-o", "all.h5")
    for t in range(140, 200):
        y[t] = np.clip(0.2 * y[t - 1] + x[t], y[1:140].min(), y[1:140].max())
    assert_allclose(read_hdf5("all.h5")["prediction"], y[140:], atol=1e-5)


@WAYS
@pytest.mark.parametrize("apart", [False, True])
def test_search_scores_all_candidates_on_the_same_rows(apart, memory, ranks):
    hours = np.arange(6000)
    columns = table(hours[hours % 500 // 10 != 30])
    lags = {hours: lagged(columns, columns["x"], hours) for hours in (1, 7, 900, 9000)}
    columns["y"] = np.nan_to_num(lags[7], nan=50) + np.random.default_rng(5).normal(0, 0.1, len(lags[7]))
    # The rows that the right lag cannot predict would decide any comparison that had them.
    late = columns["hour"] >= 4000
    columns["y"][np.isnan(lags[7]) & ~late] = np.nan
    write_csv("early.csv", rows_of(columns, ~late))
    write_csv("late.csv", rows_of(columns, late))
    write_csv("data.csv", columns)
    source = (
        ["early.csv", "--validate", "late.csv"] if apart else ["data.csv", "--validate-from", columns["t"][late][0]]
    )
    options = ["--formula", "y ~ l(lag(x, L))", "--try", "L=1h,7h,900h,9000h", *EXACT, *memory]
    done = run("search", *source, *options, "-o", "model.h5", ranks=ranks)
    assert summary()["formula"] == "y ~ l(lag(x, 7h))"
    shared = late & ~np.isnan(lags[1] + lags[7] + lags[900])
    assert f"{late.sum() - shared.sum()} validation rows not used" in done.stderr
    for hours in 1, 7, 900:
        trained = ~late & ~np.isnan(lags[hours] + columns["y"])
        line = np.polyfit(lags[hours][trained], columns["y"][trained], 1)
        rmse = np.sqrt(np.mean((np.polyval(line, lags[hours]) - columns["y"])[shared] ** 2))
        assert float(re.search(rf"L={hours}h  RMSE (\S+)$", done.stdout, re.MULTILINE)[1]) == pytest.approx(rmse)


def test_a_candidate_that_predicts_nothing_leaves_the_rows_alone():
    columns = table(np.arange(300))
    columns |= {"y": columns["x"], "early": np.where(columns["hour"] < 240, columns["x"], np.nan)}
    write_csv("data.csv", columns)
    options = ["--formula", "y ~ n(x, others=O, n_neurons=5)", "--try", "O=early,hour", "--time", "t"]
    done = run("search", "data.csv", *options, "--validate-from", "2024-01-11", "-o", "model.h5")
    assert "60 rows not predicted" in done.stdout
    assert "not used" not in done.stderr
    assert "others=hour" in summary()["formula"]


@needs_mpi
def test_the_model_keeps_one_tail_however_it_was_cut():
    columns = shuffled(table(gapped_hours()[:4000], ("a", "b")))
    write_csv("data.csv", columns | {"y": np.where(columns["hour"] < 4500, across(columns), np.nan)})
    tails = []
    for memory, ranks in ([], None), (SMALL, 3):
        fit("data.csv", *EXACT, *memory, formula=ACROSS, group="hour(t),site", ranks=ranks)
        with h5py.File("model.h5") as file:
            tails.append({name: values[()] for name, values in file["history"].items()})
    for name, values in tails[0].items():
        assert_array_equal(tails[1][name], values, err_msg=name)
