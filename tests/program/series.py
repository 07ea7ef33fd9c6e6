"""Dated series with gaps and a change of the clocks, and plain definitions of the derived inputs."""

from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pytest
from harness import MPIRUN

# Alone; streamed through blocks; and on ranks.
WAYS = pytest.mark.parametrize(
    ("extra", "ranks"),
    [
        ([], None),
        (["--memory", "1500k"], None),
        pytest.param([], 3, marks=pytest.mark.skipif(not MPIRUN, reason="needs MPI")),
    ],
)


def dated_columns(days=24, gaps=0.03):
    """Two sites, hourly and shuffled. The clocks go back on 27 October."""
    random = np.random.default_rng(2)
    change = datetime(2024, 10, 27, 1, tzinfo=UTC)
    instants = [datetime(2024, 10, 11, 22, tzinfo=UTC) + timedelta(hours=hour) for hour in range(24 * days)]
    times = [t.astimezone(timezone(timedelta(hours=2 if t < change else 1))).isoformat() for t in instants]
    count = 2 * len(times)
    x = np.round(random.uniform(1, 5, count), 1)
    columns = {
        "site": np.repeat(["a", "b"], len(times)),
        "t": np.tile(times, 2),
        "x": np.where(random.random(count) < gaps, np.nan, x),
        "sky": random.choice(["sun", "rain", "fog"], count),
        "y": 100 + np.sin(x) + np.cumsum(random.normal(0, 0.1, count)),
    }
    return rows_of(columns, random.permutation(count)[: round(count * (1 - gaps))])


def autoregressive(random, shape, rho):
    """Groups × times, with innovations of variance 1."""
    values = random.normal(size=shape)
    for step in range(1, shape[1]):
        values[:, step] += rho * values[:, step - 1]
    return values


def panel(t, **columns):
    """A table with the keys `g` and `t`, from columns that are groups × times."""
    groups, rows = next(iter(columns.values())).shape
    keys = {"g": np.repeat(np.arange(groups), rows), "t": np.tile(t, groups)}
    return keys | {name: values.ravel() for name, values in columns.items()}


def rmse(found, expected):
    return np.sqrt(np.mean((found - expected) ** 2))


def rows_of(columns, rows):
    return {name: np.asarray(values)[rows] for name, values in columns.items()}


def moments(columns):
    return [datetime.fromisoformat(text) for text in columns["t"]]


def in_time_order(columns):
    return sorted(range(len(columns["t"])), key=moments(columns).__getitem__)


def lag(columns, values, hours=0, days=0):
    times = [t.replace(tzinfo=None) if days else t.astimezone(UTC) for t in moments(columns)]
    known = {(columns["site"][row], times[row]): values[row] for row in in_time_order(columns)}
    absent = "" if values.dtype.kind == "U" else np.nan
    return np.array(
        [
            known.get((site, t - timedelta(days, hours=hours)), absent)
            for site, t in zip(columns["site"], times, strict=True)
        ]
    )


def ewm(columns, values, alpha):
    """The usual step is an hour."""
    result, last, times = np.full(len(values), np.nan), {}, moments(columns)
    for row in in_time_order(columns):
        if not np.isnan(values[row]):
            site = columns["site"][row]
            mean, then = last.get(site, (values[row], times[row]))
            kept = (1 - alpha) ** ((times[row] - then) / timedelta(hours=1))
            result[row] = kept * mean + (1 - kept) * values[row]
            last[site] = result[row], times[row]
    return result
