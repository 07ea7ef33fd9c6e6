"""An xarray Dataset as a table. As in a file, its rows go cell by cell, with the time running fastest."""

import copy
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from tamarack._columns import SECONDS, Column, column_of
from tamarack._messages import Error
from tamarack._tables import Contents, Feed, array_of, usual_kind
from tamarack._types import Table, Values

_PACKING = {"_FillValue", "missing_value", "scale_factor", "add_offset", "_Unsigned"}


class Variable(NamedTuple):
    name: str
    sizes: dict[str, int]
    column: Column
    attributes: dict[str, str]


class Grid(NamedTuple):
    """What a model keeps, to write maps."""

    sizes: dict[str, int]  #: of the axes other than the time
    variables: list[Variable]
    units: dict[str, str]
    coordinates: str  #: the names of those that are not an axis's own


def _column_of(variable: Any, name: str) -> Column:
    column = column_of(variable.values.reshape(-1), name)
    # CF's times are UTC.
    if column.is_date:
        return column._replace(is_date=False, units=SECONDS, calendar="proleptic_gregorian")
    if " since " in (units := str(variable.attrs.get("units", ""))).lower() and not column.units:
        return column._replace(units=units, calendar=str(variable.attrs.get("calendar", "")))
    return column


class Grids(Feed):
    def __init__(self, dataset: Any) -> None:
        if isinstance(dataset, xr.DataArray):
            dataset = dataset.to_dataset(name="values" if dataset.name is None else dataset.name)
        if any(_PACKING & variable.attrs.keys() for variable in dataset.variables.values()):
            dataset = xr.decode_cf(dataset, decode_times=False, decode_timedelta=False)
        self.dataset = dataset
        super().__init__(
            [name for name in {**dataset.variables, **dataset.sizes} if isinstance(name, str)], usual_kind()
        )
        self.dims: list[str] = []  # as the arrays have them
        self.sizes: dict[str, int] = {}  # as the rows go through them

    def read(self, names: list[str], present: list[str], time: str) -> Contents:
        widest_first = sorted((self.dataset[name].dims for name in present), key=len, reverse=True)
        self.dims = list(dict.fromkeys(dim for dims in widest_first for dim in dims))
        cells = self._cell_axes(time)
        self.sizes = {dim: self.dataset.sizes[dim] for dim in [*cells, *self.dims]}
        columns = {name: self._spread(name) for name in names if name not in cells}
        return Contents(math.prod(self.sizes.values()), columns, grid=self._grid(cells, present) if cells else None)

    def _cell_axes(self, time: str) -> list[str]:
        if len(self.dims) < 2 or not (time or self.is_fitted):
            return []
        along = list(self.dataset[time].dims) if time in self.names else self.dims
        if time in self.names and len(along) > 1:
            # Each station has its own times, and only the stations' axis has variables of its own.
            along = [dim for dim in along if not any(own.dims == (dim,) for own in self.dataset.variables.values())]
            along = along or self.dims
        if len(along) > 1:
            raise Error(f"the Dataset is a grid over {', '.join(self.dims)}, and time= must name its time axis")
        return [dim for dim in self.dims if dim not in along]

    def _spread(self, name: str) -> Column:
        variable = self.dataset[name].variable
        column = _column_of(variable.transpose(*self.sizes, missing_dims="ignore"), name)
        if variable.ndim == len(self.sizes):
            return column
        shape = [size if dim in variable.dims else 1 for dim, size in self.sizes.items()]
        own = column.values if column.codes is None else column.codes
        spread = np.broadcast_to(own.reshape(shape), list(self.sizes.values())).flatten()
        return column._replace(values=spread) if column.codes is None else column._replace(codes=spread)

    def _grid(self, cells: list[str], present: list[str]) -> Grid:
        variables = []
        for name, coordinate in self.dataset.coords.items():
            if not set(coordinate.dims) <= set(cells) or not (name in cells or coordinate.dtype.kind in "iufM"):
                continue
            column = copy.deepcopy(_column_of(coordinate, name))  # the model outlives the Dataset's values
            attributes = {key: own for key, own in coordinate.attrs.items() if isinstance(own, str) and key != "bounds"}
            attributes |= {"units": column.units, "calendar": column.calendar} if column.calendar else {}
            variables.append(Variable(str(name), dict(coordinate.sizes), column, attributes))
        units = {name: str(own["units"]) for name in present if "units" in (own := self.dataset[name].attrs)}
        others = " ".join(own.name for own in variables if own.name not in cells)
        return Grid({dim: self.sizes[dim] for dim in cells}, variables, units, others)

    def result(self, columns: Mapping[str, Values], target: str) -> Table:
        units = self.dataset[target].attrs.get("units") if target in self.names else None
        arrays = {
            name: (
                list(self.sizes),
                array_of(values).reshape(list(self.sizes.values())),
                {"units": units} if units and name in ("prediction", "actual", "lower", "upper") else {},
            )
            for name, values in columns.items()
        }
        coordinates = {name: own for name, own in self.dataset.coords.items() if set(own.dims) <= set(self.dims)}
        return xr.Dataset(arrays, coordinates).transpose(*self.dims)
