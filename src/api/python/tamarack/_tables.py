"""Tables of any library on their way in, and results on their way out in the same kind."""

import importlib.util
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tamarack._columns import Column, column_of, is_arrow, is_from, zone_of
from tamarack._library import core
from tamarack._messages import Error, UsageError
from tamarack._options import encoded
from tamarack._types import Table, TextOptions, Values

Kind: TypeAlias = Literal["pandas", "polars", "arrow", "dict"]


def usual_kind() -> Kind:
    """For results that follow no table."""
    return "pandas" if importlib.util.find_spec("pandas") else "dict"


def array_of(values: Values) -> NDArray[Any]:
    if isinstance(values, tuple):
        codes, texts = values
        return np.array([*texts, None], object)[codes]
    return values


def table_of(columns: Mapping[str, Values], kind: Kind, index: Any = None) -> Table:
    """NaN becomes null in the libraries that tell the two apart."""
    arrays = {name: array_of(values) for name, values in columns.items()}
    if kind == "pandas":
        import pandas as pd

        return pd.DataFrame(arrays, index=index, copy=False)
    if kind == "polars":
        import polars as pl

        return pl.DataFrame(
            pl.Series(name, own.tolist(), pl.String) if own.dtype == object else pl.Series(name, own, nan_to_null=True)
            for name, own in arrays.items()
        )
    if kind == "arrow":
        import pyarrow as pa

        return pa.table({name: pa.array(own, from_pandas=True) for name, own in arrays.items()})
    return arrays


class Contents(NamedTuple):
    """What a job gets of a table: its columns, or a stream of them."""

    rows: int = 0
    columns: dict[str, Column] = {}  # noqa: RUF012
    stream: core.ArrowStream | None = None
    grid: object = None


class Feed:
    """A table, of which the library asks for the columns that it needs. By itself it stands for files."""

    def __init__(self, names: Sequence[str], kind: Kind, paths: Sequence[bytes] = ()) -> None:
        self.names = names
        self.kind = kind
        self.paths = paths
        self.text: TextOptions = {}
        self.is_fitted = False

    def zone(self, name: str) -> str:
        """Of a column of times that has one."""
        return ""

    def read(self, names: list[str], present: list[str], time: str) -> Contents:
        """The job knows of the `present` columns, and needs the values of `names`."""
        return Contents()

    def result(self, columns: Mapping[str, Values], target: str) -> Table:
        """From columns in the order of the rows that were read."""
        return table_of(columns, self.kind)


class Columns(Feed):
    """Columns in memory, which `get` gives by their own labels."""

    def __init__(self, labels: Sequence[Any], get: Callable[[Any], Any], kind: Kind, index: Any = None) -> None:
        super().__init__([str(label) for label in labels], kind)
        self.labels = dict(zip(self.names, labels, strict=True))
        self.get = get
        self.index = index
        self._columns: dict[str, Column] = {}

    def column(self, name: str) -> Column:
        if name not in self._columns:
            self._columns[name] = column_of(self.get(self.labels[name]), name)
        return self._columns[name]

    def zone(self, name: str) -> str:
        try:
            return zone_of(self.column(name))
        except Error:
            return ""  # if the job needs the column, it hears of this then

    def read(self, names: list[str], present: list[str], time: str) -> Contents:
        columns = {name: self.column(name) for name in names}
        if self.index is not None:
            return Contents(len(self.index), columns)
        return Contents(len(self.get(self.labels[(names or self.names)[0]])) if self.names else 0, columns)

    def result(self, columns: Mapping[str, Values], target: str) -> Table:
        return table_of(columns, self.kind, self.index)


class Stream(Feed):
    """Batches of rows. `select` gives a stream with some of the columns, if the source can spare reading the rest."""

    def __init__(self, producer: Any, kind: Kind, select: Callable[[list[str]], Any] | None = None) -> None:
        self.stream = core.ArrowStream(producer)
        fields = self.stream.fields()
        super().__init__([name for name, _ in fields], kind)
        self.zones = dict(fields)
        self.select = select
        self.is_reader = is_from(producer, "pyarrow", "RecordBatchReader")

    def zone(self, name: str) -> str:
        return self.zones[name]

    def read(self, names: list[str], present: list[str], time: str) -> Contents:
        return Contents(stream=core.ArrowStream(self.select(names or list(self.names))) if self.select else self.stream)

    def result(self, columns: Mapping[str, Values], target: str) -> Table:
        table = table_of(columns, self.kind)
        return table.to_reader() if self.is_reader else table


def _from_pandas(frame: Any) -> Feed:
    """The levels of its index count as columns."""
    labels = frame.columns.tolist()
    names = ["index"] if frame.index.names == [None] else frame.index.names
    levels = {name: level for level, name in enumerate(names) if name is not None and name not in labels}

    def get(label: Any) -> Any:
        return frame.index.get_level_values(levels[label]) if label in levels else frame[label]

    return Columns([*labels, *levels], get, "pandas", frame.index)


def _from_dataset(dataset: Any, kind: Kind) -> Feed:
    # Reading far ahead, as Arrow does by default, would hold gigabytes.
    def select(names: list[str]) -> Any:
        return dataset.scanner(columns=names, batch_readahead=2, fragment_readahead=1).to_reader()

    return Stream(dataset.schema.empty_table(), kind, select)


def _from_paths(paths: Sequence[Any]) -> Feed:
    names = [encoded(path) for path in paths]
    if not all(name.rstrip(b"/").lower().endswith((b".parquet", b".pq")) for name in names):
        return Feed([], usual_kind(), names)
    import pyarrow.dataset

    files = [os.path.abspath(os.fsdecode(name)) for name in names]
    return _from_dataset(pyarrow.dataset.dataset(files if files[1:] else files[0], partitioning="hive"), usual_kind())


def _feed_of(table: Any) -> Feed:
    if is_from(table, "pandas", "DataFrame"):
        return _from_pandas(table)
    if is_from(table, "polars", "DataFrame"):
        return Columns(table.columns, table.get_column, "polars")
    if is_from(table, "polars", "LazyFrame"):
        return Stream(table.clear().collect(), "polars", lambda names: table.select(names).collect())
    if is_from(table, "pyarrow", "Table", "RecordBatch"):
        return Columns(table.column_names, table.column, "arrow")
    if is_from(table, "pyarrow.dataset", "Dataset"):
        return _from_dataset(table, "arrow")
    if is_from(table, "xarray", "Dataset", "DataArray"):
        from tamarack._grids import Grids

        return Grids(table)
    if isinstance(table, Mapping):
        return Columns(list(table), table.__getitem__, "dict")
    if isinstance(table, np.ndarray) and table.dtype.names:
        return Columns(table.dtype.names, table.__getitem__, "dict")
    if isinstance(table, str | os.PathLike):
        return _from_paths([table])
    if isinstance(table, list | tuple) and table and all(isinstance(path, str | os.PathLike) for path in table):
        return _from_paths(table)
    if is_arrow(table) and not is_from(table, "pandas", "Series"):
        return Stream(table, "arrow" if importlib.util.find_spec("pyarrow") else "dict")
    raise TypeError(
        "a table is a pandas or polars frame, an Arrow table or stream, a dict of arrays, an xarray Dataset, or paths,"
        f" and not a {type(table).__name__}"
    )


def feed_of(table: Table, text: TextOptions) -> Feed:
    feed = _feed_of(table)
    feed.text = text
    if not feed.paths and (unused := sorted(text.keys() - {"date_format"})):
        raise UsageError(f"{unused[0]}= is for CSV, HDF5 and netCDF files, and not for other tables")
    return feed
