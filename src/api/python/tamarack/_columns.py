"""One column of any library, as the compiled module takes it. Values stay where they are, if their layout allows."""

import datetime
import decimal
import numbers
import sys
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tamarack._library import core
from tamarack._messages import Error

SECONDS = "seconds since 1970-01-01"
_PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
_IN_PLACE = {np.dtype(name) for name in ("f8", "f4", "i8", "u8", "i4")}
# DLPack's numbers for devices, and for the default stream of each, on which Kokkos works.
_HOST, _DEFAULT_STREAM = 1, {2: 1, 10: 0}


class Column(NamedTuple):
    values: Any  #: an array, a list of texts, a DLPack capsule or an Arrow column
    codes: NDArray[Any] | None = None  #: each row's place among the values, or -1
    has_gaps: bool = False  #: the least signed integer, or the greatest unsigned one, is missing
    per_second: float = 0  #: above 0 for counts of time
    is_date: bool = False
    zone: str = ""
    units: str = ""  #: CF's, of a time
    calendar: str = ""


def is_from(value: object, module: str, *classes: str) -> bool:
    """Imports nothing: a library that is not loaded has made no values."""
    loaded = sys.modules.get(module)
    return loaded is not None and isinstance(value, tuple(getattr(loaded, name, ()) for name in classes))


def is_arrow(value: object) -> bool:
    return hasattr(type(value), "__arrow_c_stream__") or hasattr(type(value), "__arrow_c_array__")


def zone_of(column: Column) -> str:
    return core.ArrowStream(column.values).zone() if is_arrow(column.values) else column.zone


def column_of(values: Any, name: str) -> Column:
    if isinstance(values, np.ndarray):
        return _from_numpy(values, name)
    if is_from(values, "pandas", "Series", "Index"):
        return (
            _from_numpy(values.to_numpy(), name)
            if isinstance(values.dtype, np.dtype)
            else _extension(values.array, name)
        )
    if is_from(values, "pandas.api.extensions", "ExtensionArray"):
        return _extension(values, name)
    if is_from(values, "polars", "Series") and values.dtype.is_object():
        return column_of(values.to_list(), name)
    if is_arrow(values) and not is_from(values, "pandas", "DataFrame"):
        return Column(values)
    if hasattr(values, "__dlpack__"):
        return _from_dlpack(values, name)
    # NumPy would turn a NaN among texts into the text 'nan'.
    if isinstance(values, list | tuple):
        return _from_objects(np.fromiter(values, object, len(values)), name)
    return _from_numpy(np.asanyarray(values), name)


def _from_numpy(array: NDArray[Any], name: str) -> Column:
    if array.ndim != 1:
        raise Error(f"column {name!r} must have one dimension, not {array.ndim}")
    if isinstance(array, np.ma.MaskedArray):
        present = np.flatnonzero(~np.ma.getmaskarray(array))
        codes = np.full(len(array), -1)
        codes[present] = np.arange(len(present))
        return _picked(_from_numpy(array.data[present], name), codes)
    kind = array.dtype.kind
    if kind in "biuf":
        return Column(np.require(array, array.dtype if array.dtype in _IN_PLACE else _widened(array.dtype), ["C", "A"]))
    if kind in "mM":
        unit = np.datetime_data(array.dtype)[0]
        if kind == "m" and unit in ("Y", "M"):
            raise Error(f"column {name!r} counts months or years, which have no one length")
        unit = unit if unit in _PER_SECOND else "ns" if unit in ("ps", "fs", "as") else "s"
        counts = np.require(array, f"{kind}8[{unit}]", ["C", "A"]).view(np.int64)
        return Column(counts, has_gaps=True, per_second=_PER_SECOND[unit], is_date=kind == "M")
    if kind in "OUST":
        return _from_objects(array, name)
    raise Error(f"column {name!r} holds neither numbers, text nor times: its type is {array.dtype}")


def _widened(dtype: np.dtype[Any]) -> np.dtype[Any]:
    native = dtype.newbyteorder("=")
    return native if native in _IN_PLACE else np.dtype("i4" if np.can_cast(dtype, "i4") else "f8")


def _picked(dictionary: Column, codes: NDArray[Any]) -> Column:
    if dictionary.codes is not None:
        codes = np.append(dictionary.codes, -1)[codes]
    return dictionary._replace(codes=np.require(codes, codes.dtype if codes.dtype in _IN_PLACE else "i4", ["C", "A"]))


def _is_missing(value: Any) -> bool:
    return (
        value is None
        or value is np.ma.masked
        or value is getattr(sys.modules.get("pandas"), "NA", None)
        or bool(value != value)
    )


def _from_objects(array: NDArray[Any], name: str) -> Column:
    places: dict[Any, int] = {}
    objects = array.tolist()
    try:
        codes = np.array([places.setdefault(value, len(places)) for value in objects], np.int64)
    except TypeError as error:
        raise Error(f"column {name!r} holds neither numbers, text nor times: {error}") from None
    present = [(place, value) for value, place in places.items() if not _is_missing(value)]
    values = [value for _, value in present]
    if any(getattr(value, "tzinfo", None) for value in values):
        # Python takes the two showings of a repeated hour for equal.
        return Column([None if _is_missing(value) else _text_of(value, name) for value in objects])
    renumbered = np.full(len(places), -1)
    renumbered[[place for place, _ in present]] = np.arange(len(present))
    return _picked(_from_distinct(values, name), renumbered[codes])


def _from_distinct(values: list[Any], name: str) -> Column:
    types = set(map(type, values))

    def all_are(*classes: type) -> bool:
        return bool(types) and all(issubclass(own, classes) for own in types)

    if all_are(datetime.date, np.datetime64):
        return _from_numpy(np.array(values, "M8[us]"), name)
    if all_are(datetime.timedelta, np.timedelta64):
        return _from_numpy(np.array(values, "m8[us]"), name)
    if all_are(numbers.Integral, np.bool_):
        is_long = any(abs(int(value)) >= 2**63 for value in values)
        return Column([str(value) for value in values] if is_long else np.array(values, np.int64))
    if all_are(numbers.Real, np.bool_, decimal.Decimal):
        return Column(np.array(values, np.float64))
    if values and all(is_from(value, "cftime", "datetime") for value in values):
        calendar, *others = {value.calendar for value in values}
        if others:
            raise Error(f"column {name!r} mixes the calendars {calendar!r} and {others[0]!r}")
        seconds = sys.modules["cftime"].date2num(values, SECONDS, calendar)
        return Column(np.asarray(seconds, np.float64), units=SECONDS, calendar=calendar)
    return Column([_text_of(value, name) for value in values])


def _text_of(value: object, name: str) -> str | bytes:
    if isinstance(value, str | bytes):
        return value
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, numbers.Real | decimal.Decimal) or is_from(value, "pandas", "Interval"):
        return str(value)
    raise Error(f"column {name!r} holds neither numbers, text nor times: it has a {type(value).__name__}")


def _extension(array: Any, name: str) -> Column:
    """One of pandas's own types."""
    pd = sys.modules["pandas"]
    dtype = array.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return _picked(column_of(dtype.categories, name), array.codes)
    if isinstance(dtype, pd.DatetimeTZDtype):
        return _from_numpy(array.tz_convert(None).to_numpy(), name)._replace(zone=_zone_name(dtype.tz, name))
    if isinstance(dtype, pd.PeriodDtype):
        return _from_numpy(array.to_timestamp().to_numpy(), name)
    if isinstance(array, pd.arrays.ArrowExtensionArray) and is_arrow(chunks := array.__arrow_array__()):
        return Column(chunks)
    if isinstance(array, pd.arrays.IntegerArray):
        wide = np.iinfo(np.uint64 if dtype.kind == "u" else np.int64)
        return Column(array.to_numpy(wide.dtype, na_value=wide.min or wide.max, copy=True), has_gaps=True)
    if isinstance(array, pd.arrays.FloatingArray | pd.arrays.BooleanArray):
        return _from_numpy(array.to_numpy(dtype.numpy_dtype if dtype.kind == "f" else float, na_value=np.nan), name)
    return _from_numpy(np.asarray(array), name)


def _zone_name(zone: datetime.tzinfo, name: str) -> str:
    """From zoneinfo, pytz or dateutil, or a fixed offset."""
    known = getattr(zone, "key", None) or getattr(zone, "zone", None) or getattr(zone, "_filename", "")
    if known := known.rpartition("zoneinfo/")[2]:
        return str(known)
    offset = zone.utcoffset(None)
    if offset is None:
        raise Error(f"the time zone of column {name!r} has no name; convert it, as in tz_convert('Europe/Paris')")
    return datetime.timezone(offset).tzname(None).removeprefix("UTC") or "UTC"


def _from_dlpack(array: Any, name: str) -> Column:
    """PyTorch's and CuPy's arrays."""
    if is_from(array, "torch", "Tensor"):
        array = array.detach().contiguous()
        if array.element_size() < 4:
            array = array.float()
    device = array.__dlpack_device__()[0]
    if device not in _DEFAULT_STREAM:
        return _from_numpy(np.from_dlpack(array) if device == _HOST else np.asarray(array), name)
    return Column(array.__dlpack__(stream=_DEFAULT_STREAM[device]))
