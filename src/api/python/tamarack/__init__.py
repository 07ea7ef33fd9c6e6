"""Exact additive models, one per group, for many time series at once.

    model = tamarack.fit(table, "load ~ s(temp) + s(hour(t))", group="meter", time="t")
    model.predict(tomorrow)

A table is a pandas or polars frame, an Arrow table or stream, a dict of arrays, an xarray Dataset, or paths.
"""

import importlib
from typing import TYPE_CHECKING, Any

from tamarack._fitting import backtest, combine, fit, search
from tamarack._messages import Error, Note, UsageError
from tamarack._model import Model, load
from tamarack._process import has_mpi, run, set_threads, version
from tamarack._results import Backtest, Score, Search, Summary
from tamarack._schema import FitOptions

if TYPE_CHECKING:
    from tamarack import sklearn as sklearn

__version__ = version
__all__ = [
    "Backtest",
    "Error",
    "FitOptions",
    "Model",
    "Note",
    "Score",
    "Search",
    "Summary",
    "UsageError",
    "backtest",
    "combine",
    "fit",
    "has_mpi",
    "load",
    "run",
    "search",
    "set_threads",
]

# Tracebacks and pickles then have the public names.
for _class in (Backtest, Error, Model, Note, Score, Search, Summary, UsageError):
    _class.__module__ = __name__


def __getattr__(name: str) -> Any:
    """scikit-learn takes a second to import, and need not be installed."""
    if name == "sklearn":
        return importlib.import_module("tamarack.sklearn")
    raise AttributeError(f"module 'tamarack' has no attribute {name!r}")
