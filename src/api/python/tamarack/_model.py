"""A fitted model."""

import contextlib
import csv
import io
import operator
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Unpack

import numpy as np
from numpy.typing import NDArray

from tamarack._library import core
from tamarack._messages import UsageError, in_python_terms, tell
from tamarack._options import ROW_HELP, TEXT_HELP, bounds_of, encoded, lists_options, split_options, text_of
from tamarack._process import run, scratch_folder
from tamarack._results import Score, Summary, as_html
from tamarack._tables import Feed, Kind, array_of, feed_of, table_of, usual_kind
from tamarack._types import FilePath, Group, RowOptions, Table, TextOptions, Values

_IS_ONE_NUMBER = {name: is_one for name, _, is_one in core.describe_results()}


class Use(NamedTuple):
    feed: Feed
    options: dict[str, str | list[str]]


class Design(NamedTuple):
    """One group's fit in full: `design @ coefficients` is the sum of its terms."""

    design: NDArray[np.float64]
    penalty: NDArray[np.float64]
    coefficients: NDArray[np.float64]


class Updated(NamedTuple):
    """What an update did with the rows that have a target."""

    added: int
    known: int  #: no later than those that the model had, or lacking an input that adaptation needs
    corrected: int  #: those that changed a row of the history


def _use(call: str, table: Table, given: Mapping[str, object]) -> Use:
    options, text = split_options(call, given, ROW_HELP)
    return Use(feed_of(table, text), options)


def _name_of(group: Group) -> str:
    """Its keys as a line of CSV."""
    if not isinstance(group, tuple | list) or len(group) == 1:
        return text_of(group[0] if isinstance(group, tuple | list) else group, "group")
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow([text_of(key, "group") for key in group])
    return line.getvalue()


class Model:
    """One additive model for each group. `fit` and `load` make one, and it never changes.

    Its tables are of the kind that it was fitted to. For files and grids they are pandas frames, or else dicts.
    """

    #: The counts of the `update` that made this model, if one did.
    updated: Updated | None = None

    def __init__(self, fitted: core.Model, kind: Kind) -> None:
        if not isinstance(fitted, core.Model):
            raise TypeError("a Model comes from tamarack.fit or tamarack.load")
        self._core = fitted
        self._kind = kind

    @property
    def formula(self) -> str:
        return self._core.formula()

    @property
    def terms(self) -> list[str]:
        """Their labels, such as "s(x)"."""
        return self._core.terms()

    @property
    def options(self) -> dict[str, Any]:
        """Those of its fit, as `fit` takes them."""
        return {"start" if name == "from" else name: value for name, value in self._core.options().items()}

    @property
    def groups(self) -> Table:
        """A row for each group, with its keys and every result that is one number, such as `status` and `edf`."""
        results = {name: self._core.result(name) for name, is_one in _IS_ONE_NUMBER.items() if is_one}
        keys = {f"group:{name}" if name in results else name: own for name, own in self._core.keys().items()}
        return self._table(keys | results)

    def result(self, name: str) -> NDArray[Any]:
        """One of these results, with a row for each of `groups`."""
        values = array_of(self._core.result(name))
        return values if _IS_ONE_NUMBER[name] else values.reshape(self._core.count_groups(), -1)

    result.__doc__ = f"{result.__doc__}\n\n" + "".join(
        f"{name}\n    {in_python_terms(text)}.\n" for name, text, _ in core.describe_results()
    )

    @lists_options(ROW_HELP)
    def predict(
        self,
        table: Table,
        *,
        terms: bool = False,
        interval: float | None = None,
        quantiles: Sequence[float] | float | None = None,
        reconcile: str | float | None = None,
        **options: Unpack[RowOptions],
    ) -> Table:
        """Give each row's `prediction`, in a table of the same kind, with the same index or coordinates.

        A row that cannot be predicted has none, and a `Note` says why.

        Parameters
        ----------
        terms
            Add `intercept`, and each term's contribution as `term:LABEL`.
        interval
            Add `se`, and the bounds `lower` and `upper` that hold this share of new rows. It needs a model with
            `covariance=True` or `adapt=True`.
        quantiles
            Add `se`, and these quantiles of new rows, as `q0.05` and so on. They need the same.
        reconcile
            A group with this key is a total, to which the others are made to add up.
        """
        use = _use("predict", table, options)
        columns = core.predict(self._core, use, {"terms": bool(terms)} | bounds_of(interval, quantiles, reconcile))
        if interval is not None and "lower" not in columns:
            tell([f"the family {self.options['family']} has no distribution of new rows, so interval= gives se alone"])
        return use.feed.result(columns, core.target_of(self.formula))

    @lists_options(ROW_HELP)
    def score(
        self,
        table: Table,
        *,
        interval: float | None = None,
        quantiles: Sequence[float] | float | None = None,
        reconcile: str | float | None = None,
        **options: Unpack[RowOptions],
    ) -> Score:
        """Measure the errors on a table that has the target.

        `interval`, `quantiles` and `reconcile` are as in `predict`. Bounds add `coverage`, `width` and `pinball`.
        """
        use = _use("score", table, options)
        with scratch_folder() as folder:
            core.score(self._core, use, bounds_of(interval, quantiles, reconcile), encoded(folder))
            return Score(folder, use.feed.kind)

    @lists_options(ROW_HELP)
    def update(self, table: Table, **options: Unpack[RowOptions]) -> "Model":
        """Give a new model, whose history and adaptive state have these rows too. Nothing is fitted anew.

        The state learns from each time once, so doing it twice is harmless. The new model's `updated` counts the rows.
        """
        fitted, *counts = core.update(self._core, _use("update", table, options))
        model = Model(fitted, self._kind)
        model.updated = Updated(*counts)
        return model

    def summary(self) -> Summary:
        """Describe the fit on one screen."""
        return Summary(self._core.summary(), self._summary_json)

    def coefficients(self, *, group: Group = None, maps: bool = False) -> Table:
        """Give slopes, the effects of levels, and harmonics, in the inputs' own units.

        The columns are the keys, `term`, `parameter`, `estimate`, `se` and `p`. The last two need `covariance=True`.
        `group` keeps one group. With `maps`, a model of a grid gives an xarray Dataset.
        """
        if maps:
            return self._maps("coefficients", group)
        return self._table(self._core.read_out(None, self._number_of(group), True))

    def curves(self, points: int = 100, *, group: Group = None, maps: bool = False) -> Table:
        """Give each term's effect, at even steps across each group's range.

        The columns are the keys, `term`, `x` (and `x2`), `effect` and `se`. `group` and `maps` are as in
        `coefficients`.
        """
        if maps:
            return self._maps("curves", group, points=points)
        return self._table(self._core.read_out(operator.index(points), self._number_of(group), True))

    def plot(self, group: Group = None, *, terms: Sequence[str] | None = None, points: int = 100) -> Any:
        """Draw one group's terms, and return the matplotlib Figure. With `covariance=True` they have bands of 2 se.

        `group` is a key, or a tuple of keys. By default it is the first group that was fitted.
        """
        from tamarack._plot import plot_curves

        number = int(np.argmax(self.result("status") == "ok")) if group is None else self._only(group)
        name = self._core.group_name(number)
        if self.result("status")[number] != "ok":
            raise UsageError(f"the group {name!r} has no fit to draw")
        chosen = self.terms if terms is None else [terms] if isinstance(terms, str) else list(terms)
        if unknown := [term for term in chosen if term not in self.terms]:
            raise UsageError(f"the model has no term {unknown[0]!r}; its terms are {', '.join(self.terms)}")
        curves = {key: array_of(own) for key, own in self._core.read_out(points, number, False).items()}
        return plot_curves(curves, chosen, name if self.options["group"] else "", points)

    @lists_options(ROW_HELP)
    def report(
        self, path: FilePath, table: Table = None, *, group: Group = None, **options: Unpack[RowOptions]
    ) -> None:
        """Write an HTML page of the curves. With a table, it also has the fit and its residuals."""
        use = None if table is None else _use("report", table, options)
        if use is None and options:
            raise UsageError(f"{next(iter(options))}= is for the rows of a table, which is not given")
        with self._saved() as saved:
            page = core.report(self._core, encoded(saved), use, None if group is None else _name_of(group))
        Path(path).write_text(page, "utf-8", "replace")

    @lists_options(TEXT_HELP)
    def design(self, table: Table, group: Group = None, **options: Unpack[TextOptions]) -> Design:
        """Give one group's design matrix for its rows of a table, with its penalty and its coefficients."""
        feed = feed_of(table, split_options("design", options, TEXT_HELP)[1])
        design, penalty, coefficients = core.design(self._core, feed, self._only(group))
        return Design(design.reshape(-1, len(coefficients)), penalty.reshape(-1, len(coefficients)), coefficients)

    def save(self, path: FilePath) -> None:
        """Write the model file, which the program and every other language read too."""
        self._core.save(encoded(path))

    def __repr__(self) -> str:
        return repr(self.summary())

    def _repr_html_(self) -> str:
        return as_html(repr(self))

    def __getstate__(self) -> dict[str, Any]:
        with self._saved() as saved:
            return {"file": saved.read_bytes(), "kind": self._kind}

    def __setstate__(self, state: dict[str, Any]) -> None:
        with scratch_folder() as folder:
            (folder / "model.h5").write_bytes(state["file"])
            self._core, self._kind = core.load(encoded(folder / "model.h5")), state["kind"]

    def __deepcopy__(self, memo: object) -> "Model":
        return self

    @contextlib.contextmanager
    def _saved(self) -> Iterator[Path]:
        with scratch_folder() as folder:
            self.save(folder / "model.h5")
            yield folder / "model.h5"

    def _summary_json(self) -> str:
        with self._saved() as saved:
            return run("summary", saved, json=True)

    def _maps(self, command: str, group: Group, **options: int) -> Table:
        if not self._core.has_grid() or group is not None:
            raise UsageError("maps=True is for a model of a grid, and gives all its groups")
        import xarray as xr

        with self._saved() as saved:
            run(command, saved, comm=None, progress=False, output=saved.with_name("maps.nc"), **options)
            return xr.load_dataset(saved.with_name("maps.nc"))

    def _number_of(self, group: Group) -> int | None:
        return None if group is None else self._core.find_group(_name_of(group))

    def _only(self, group: Group) -> int:
        if group is None and (count := self._core.count_groups()) > 1:
            raise UsageError(f"the model has {count} groups; choose one, as in group={self._core.group_name(0)!r}")
        return self._number_of(group) or 0

    def _table(self, columns: dict[str, Values]) -> Table:
        """The library holds keys as floats. Whole ones are integers here, so that they join with the user's."""
        for name in list(columns)[: len(self._core.options()["group"])]:
            keys = columns[name]
            if isinstance(keys, np.ndarray) and np.all((keys == np.floor(keys)) & (np.abs(keys) < 2**53)):
                columns[name] = keys.astype(np.int64)
        return table_of(columns, self._kind)


def load(path: FilePath) -> Model:
    """Read a model file, as `Model.save` or the program wrote it."""
    return Model(core.load(encoded(path)), usual_kind())
