"""The types of arguments and results."""

import datetime
import os
from collections.abc import Sequence
from typing import Any, Protocol, TypeAlias, TypedDict

import numpy as np
from numpy.typing import NDArray


class _HasIsoformat(Protocol):
    def isoformat(self) -> str: ...


#: A pandas or polars frame, an Arrow table or stream, a dict of arrays, an xarray Dataset, or paths.
Table: TypeAlias = Any
FilePath: TypeAlias = str | os.PathLike[str]
Time: TypeAlias = str | float | np.datetime64 | _HasIsoformat
Span: TypeAlias = str | float | datetime.timedelta | np.timedelta64
#: A group's key, or a tuple of its keys.
Group: TypeAlias = Any
#: A column from the library: numbers, or codes and their texts.
Values: TypeAlias = NDArray[Any] | tuple[NDArray[Any], list[str]]


class TextOptions(TypedDict, total=False):
    date_format: str | None
    decimal: str | None
    thousands: str | None
    encoding: str | None
    wide: str | None


class RowOptions(TextOptions, total=False):
    start: Time | None
    until: Time | None
    missing: str | float | Sequence[str | float] | None
    memory: str | float | None


class CombineOptions(TextOptions, total=False):
    group: str | Sequence[str] | None
    horizon: Span | None
    time_zone: str | None
    missing: str | float | Sequence[str | float] | None
    memory: str | float | None
