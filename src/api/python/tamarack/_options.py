"""From Python's arguments to the texts that the library's schema reads."""

import datetime
import difflib
import numbers
import os
import textwrap
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from tamarack._library import core
from tamarack._messages import UsageError, has_screen, in_python_terms
from tamarack._types import FilePath, TextOptions

TEXT_HELP = {
    "date_format": "As strptime takes it, for times in text that are not ISO 8601",
    "decimal": "A CSV file's decimal mark, where its numbers do not tell",
    "thousands": "The mark that groups digits in a CSV file",
    "encoding": "That of CSV files, if it is not UTF-8",
    "wide": "A pattern such as MT_*: each of a file's columns that it matches is the target of one group",
}
# `from` is one of Python's own words.
FIT_HELP = {
    "start" if flag == "from" else flag.replace("-", "_"): in_python_terms(text)
    for flag, text in core.describe_options().items()
} | TEXT_HELP
ROW_HELP = {name: FIT_HELP[name] for name in ("start", "until", "missing", "memory")} | TEXT_HELP
COMBINE_HELP = {
    "group": "Weigh the experts apart for each value of these columns",
    "horizon": "A row's weights use only targets at least this much older (default: any earlier)",
} | {name: FIT_HELP[name] for name in ("time_zone", "missing", "memory", *TEXT_HELP) if name != "wide"}

Function = TypeVar("Function", bound=Callable[..., Any])


def lists_options(helps: Mapping[str, str]) -> Callable[[Function], Function]:
    """Ends a function's docstring with the options that it takes."""

    def extend(function: Function) -> Function:
        first, _, rest = (function.__doc__ or "").partition("\n")
        entries = "".join(f"{name}\n    {text}.\n" for name, text in helps.items())
        function.__doc__ = f"{first}\n{textwrap.dedent(rest).rstrip()}\n\nOther Parameters\n{'-' * 16}\n{entries}"
        return function

    return extend


def text_of(value: object, name: str) -> str:
    """As the program's command line would have it."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, datetime.timedelta | np.timedelta64):
        if isinstance(value, np.timedelta64) and value.dtype in (np.dtype("m8[M]"), np.dtype("m8[Y]")):
            return f"{value.astype('m8[M]').astype(int)}mo"
        seconds = value.total_seconds() if isinstance(value, datetime.timedelta) else value / np.timedelta64(1, "s")
        return f"{int(seconds // 86400)}d" if seconds % 86400 == 0 else f"{float(seconds)!r}s"
    if isinstance(value, numbers.Integral):
        return str(int(value))
    if isinstance(value, numbers.Real):
        return repr(float(value)).removesuffix(".0")
    if isinstance(value, np.datetime64):
        return str(value.astype(np.promote_types(value.dtype, "M8[s]")))
    if hasattr(value, "isoformat"):
        return str(value.isoformat())
    raise TypeError(f"{name} cannot be a {type(value).__name__}")


def split_options(
    call: str, given: Mapping[str, object], known: Collection[str]
) -> tuple[dict[str, str | list[str]], TextOptions]:
    """Those of the library's schema, and those that say how text is read. None leaves the default."""
    options: dict[str, str | list[str]] = {}
    text: Any = {}
    for name, value in given.items():
        if name not in known:
            near = ["start"] if name.strip("_") == "from" else difflib.get_close_matches(name, known, n=1)
            hint = f"; did you mean {near[0]!r}?" if near else ""
            raise TypeError(f"{call}() got an unexpected keyword argument {name!r}{hint}")
        if value is None:
            continue
        if name in TEXT_HELP:
            text[name] = text_of(value, name)
        elif isinstance(value, Iterable) and not isinstance(value, str | bytes):
            options["from" if name == "start" else name] = [text_of(item, name) for item in value]
        else:
            options["from" if name == "start" else name] = text_of(value, name)
    return options, text


def bounds_of(
    interval: float | None, quantiles: Sequence[float] | float | None, reconcile: object = None
) -> dict[str, Any]:
    """Those that are stated, as the library takes them."""
    asked: dict[str, Any] = {} if interval is None else {"interval": float(interval)}
    if quantiles is not None:
        asked["quantiles"] = [float(level) for level in np.ravel(quantiles)]
    if reconcile is not None:
        asked["reconcile"] = text_of(reconcile, "reconcile")
        if not asked["reconcile"]:
            raise UsageError("reconcile= takes the key of the totals, which cannot be empty")
    return asked


def encoded(path: FilePath) -> bytes:
    name = os.fsencode(path)
    if b"\0" in name or not name:
        raise UsageError(f"{os.fspath(path)!r} is not a file's name")
    return name


def handle_of(comm: Any) -> int | None:
    """An mpi4py communicator as the library takes it."""
    if comm is None:
        return None
    if not core.has_mpi:
        raise UsageError("comm= needs a build with MPI: CMAKE_ARGS=-DTAMARACK_ENABLE_MPI=ON pip install ...")
    from mpi4py import MPI

    if not isinstance(comm, MPI.Intracomm) or comm == MPI.COMM_NULL:
        raise TypeError(f"comm must be an mpi4py intracommunicator, not {comm!r}")
    if MPI.Is_initialized() and not MPI.Is_finalized() and MPI.Query_thread() < MPI.THREAD_SERIALIZED:
        raise UsageError("comm= needs MPI's thread level 'serialized' or 'multiple', which is mpi4py's default")
    return int(comm.py2f())


def shows_progress(progress: bool | None) -> bool:
    return has_screen() if progress is None else bool(progress)
