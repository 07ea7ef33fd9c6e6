"""The calls that learn from a table."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Unpack

from tamarack._library import core
from tamarack._messages import UsageError
from tamarack._model import Model
from tamarack._options import (
    COMBINE_HELP,
    FIT_HELP,
    bounds_of,
    encoded,
    handle_of,
    lists_options,
    shows_progress,
    split_options,
    text_of,
)
from tamarack._process import lists_of, scratch_folder
from tamarack._results import Backtest, Search
from tamarack._schema import FitOptions
from tamarack._tables import Feed, feed_of
from tamarack._types import CombineOptions, Span, Table, Time


class Request(NamedTuple):
    feed: Feed
    formula: str
    options: dict[str, str | list[str]]
    communicator: int | None
    progress: bool


def own_zone(feed: Feed, mentions: str) -> str:
    """That of the times which a call mentions. Those at a fixed offset keep it, as in a file."""
    used = [name for name in feed.names if name in mentions and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", mentions)]
    zones = sorted({zone for zone in map(feed.zone, used) if zone and zone[0] not in "+-"})
    if len(zones) > 1:
        raise UsageError(f"the table has times in the zones {zones[0]} and {zones[1]}; choose one with time_zone=")
    return zones[0] if zones else ""


def _request(call: str, table: Table, formula: str, given: Mapping[str, object], comm: Any, progress: Any) -> Request:
    if not isinstance(formula, str):
        raise TypeError(f"the formula is text such as 'y ~ s(x)', and not a {type(formula).__name__}")
    options, text = split_options(call, given, FIT_HELP)
    feed = feed_of(table, text)
    feed.is_fitted = True
    if not options.get("time_zone"):
        mentions = f"{formula} {options.get('time', '')} {options.get('group', '')} {options.get('scale', '')}"
        options["time_zone"] = own_zone(feed, mentions)
    return Request(feed, formula, options, handle_of(comm), shows_progress(progress))


@lists_options(FIT_HELP)
def fit(
    table: Table, formula: str, *, comm: Any = None, progress: bool | None = None, **options: Unpack[FitOptions]
) -> Model:
    """Fit one additive model for each group of a table.

    Parameters
    ----------
    table
        A pandas or polars frame, an Arrow table or stream, a dict of arrays, an xarray Dataset, or paths.
    formula
        Such as "load ~ s(temp) + c(day)".
    comm
        An mpi4py communicator, in a build with MPI. Each rank passes its own rows, and gets the whole model.
    progress
        Whether a long fit shows a bar. By default it does on a terminal and in a notebook.
    """
    request = _request("fit", table, formula, options, comm, progress)
    return Model(core.fit(request), request.feed.kind)


@lists_options(FIT_HELP)
def search(
    table: Table,
    formula: str,
    choices: Mapping[str, Iterable[str | float]],
    *,
    validate_from: Time | None = None,
    validate: Table = None,
    comm: Any = None,
    **options: Unpack[FitOptions],
) -> Search:
    """Choose the values of a formula's parameters, by the error on rows that are not fitted.

    Parameters
    ----------
    table, comm
        As in `fit`.
    formula
        With names in place of values, as in "y ~ s(x, k=K)".
    choices
        The values to try for each name, as in {"K": [5, 10, 20]}.
    validate_from
        Fit the rows before this time, and judge by the rest.
    validate
        Or else, judge by the rows of this table.
    """
    if not isinstance(choices, Mapping):
        raise TypeError("choices is a dict of the values to try, such as {'K': [5, 10, 20]}")
    request = _request("search", table, formula, options, comm, False)
    other = None if validate is None else feed_of(validate, request.feed.text)
    start = "" if validate_from is None else text_of(validate_from, "validate_from")
    model, log = core.search(request, lists_of(choices), start, other)
    return Search(Model(model, request.feed.kind), log)


@lists_options(FIT_HELP | {"start": "The first origin", "until": "The first time not to forecast"})
def backtest(
    table: Table,
    formula: str,
    *,
    every: Span,
    window: Span | None = None,
    gap: Span | None = None,
    one_step: bool = False,
    interval: float | None = None,
    quantiles: Sequence[float] | float | None = None,
    comm: Any = None,
    progress: bool | None = None,
    **options: Unpack[FitOptions],
) -> Backtest:
    """Refit at each of a series of origins, and forecast the rows up to the next. It needs `time` and `start`.

    Parameters
    ----------
    table, formula, comm, progress
        As in `fit`.
    every
        The time from one origin to the next, such as "7d".
    window
        Fit only this much time before each origin. By default all is fitted.
    gap
        Hide the targets from this long before each origin.
    one_step
        Lags and adaptation read the actual targets after each origin.
    interval, quantiles
        Add these bounds, as `Model.predict` does, and score them.
    """
    request = _request("backtest", table, formula, options, comm, progress)
    steps = {
        "every": text_of(every, "every"),
        "window": "" if window is None else text_of(window, "window"),
        "gap": "" if gap is None else text_of(gap, "gap"),
        "one_step": bool(one_step),
    } | bounds_of(interval, quantiles)
    with scratch_folder() as folder:
        forecasts = core.backtest(request, steps, encoded(folder))
        return Backtest(folder, request.feed.kind, request.feed.result(forecasts, core.target_of(formula)))


@lists_options(COMBINE_HELP)
def combine(
    table: Table, target: str, experts: Sequence[str], *, time: str, comm: Any = None, **options: Unpack[CombineOptions]
) -> Table:
    """Mix several forecasts by how each has done so far.

    It gives `prediction`, and `weight:NAME` for each expert, in a table of the kind that it was given.

    Parameters
    ----------
    table, comm
        As in `fit`.
    target
        The column that the experts forecast. Rows that lack it get a prediction too.
    experts
        The columns that hold their forecasts.
    time
        The time column.
    """
    split_options("combine", options, COMBINE_HELP)
    request = _request("combine", table, target, {**options, "time": time}, comm, False)
    names = experts.split(",") if isinstance(experts, str) else [text_of(name, "experts") for name in experts]
    return request.feed.result(core.combine(request, names), target)
