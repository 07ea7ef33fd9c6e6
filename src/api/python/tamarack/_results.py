"""What calls give other than tables. Each prints as the program does."""

import html
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from tamarack._messages import in_python_terms
from tamarack._tables import Kind, table_of
from tamarack._types import Table

if TYPE_CHECKING:
    from tamarack._model import Model

_NOT_ERRORS = ("groups", "leads", "horizon")


def as_html(text: str) -> str:
    return f'<pre style="white-space: pre; overflow-x: auto">{html.escape(text)}</pre>'


class Printed:
    def __init__(self, text: str) -> None:
        self._text = in_python_terms(text).rstrip()

    def __repr__(self) -> str:
        return self._text

    def _repr_html_(self) -> str:
        return as_html(self._text)


class Summary(Printed):
    """A model on one screen."""

    def __init__(self, text: str, as_json: Callable[[], str]) -> None:
        super().__init__(text)
        self._as_json = as_json

    def to_dict(self) -> dict[str, Any]:
        """Every group, as the program's `summary --json` has it."""
        return dict(json.loads(self._as_json()))


class Score(Printed):
    """Errors over the rows that have a target. An error is the prediction less that."""

    rows: int
    unpredicted: int
    rmse: float
    mae: float
    mape: float  #: in percent, over the targets that are not 0
    bias: float
    deviance: float  #: the family's, per row
    # With `interval`, and the last with `quantiles` too.
    coverage: float
    width: float
    pinball: float

    def __init__(self, folder: Path, kind: Kind) -> None:
        super().__init__((folder / "text").read_text("utf-8", "replace"))
        self._all = json.loads((folder / "json").read_text("utf-8", "replace"))
        self._kind = kind
        vars(self).update({name: _number(own) for name, own in self._all.items() if name not in _NOT_ERRORS})

    @property
    def groups(self) -> Table:
        """The same errors, with a row for each group."""
        return self._table("groups")

    def to_dict(self) -> dict[str, Any]:
        """As the program's `score --json` has it."""
        return dict(self._all)

    def _table(self, part: str) -> Table:
        rows = self._all.get(part, [])
        columns = {name: np.array([_number(row[name]) for row in rows]) for name in (rows[0] if rows else ())}
        return table_of(
            {name: own.astype(object) if own.dtype.kind == "U" else own for name, own in columns.items()}, self._kind
        )


def _number(value: Any) -> Any:
    return np.nan if value is None else value


class Backtest(Score):
    """The errors of a backtest, and its forecasts."""

    #: `origin`, `actual`, `prediction` and any bounds, for each row. Those before the first origin have no prediction.
    predictions: Table

    def __init__(self, folder: Path, kind: Kind, predictions: Table) -> None:
        super().__init__(folder, kind)
        self.predictions = predictions

    @property
    def leads(self) -> Table:
        """The errors by `lead`, the time from a row's origin. With dates it is in seconds."""
        return self._table("leads")


@dataclass(frozen=True, repr=False)
class Search:
    """The best model that a search found."""

    model: "Model"
    log: str  #: a line for each trial

    @property
    def formula(self) -> str:
        """With the best values."""
        return self.model.formula

    def __repr__(self) -> str:
        return self.log.rstrip()

    def _repr_html_(self) -> str:
        return as_html(repr(self))
