"""Draws the table of one group's curves."""

from collections.abc import Mapping
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from numpy.typing import NDArray

Curve = Mapping[str, NDArray[Any]]
_MOST_TICKS = 12


def _literal(text: str) -> str:
    """matplotlib would read what lies between two $ as mathematics."""
    return text.replace("$", r"\$")


def _labels(curve: Curve, suffix: str) -> dict[float, str]:
    """Of an input's values, if they are levels or dates."""
    labels = curve.get(f"label{suffix}")
    return {} if labels is None or labels[0] is None else dict(zip(curve[f"x{suffix}"], labels, strict=True))


def _name_ticks(axis: Any, labels: dict[float, str], are_levels: bool) -> None:
    places = sorted(labels)[:: -(-len(labels) // (_MOST_TICKS if are_levels else 4))]
    names = [labels[place] for place in places]
    if not are_levels and len({name[:10] for name in names}) == len(names):
        names = [name[:10] for name in names]
    is_long = axis.axis_name == "x" and sum(map(len, names)) > 36
    axis.set_ticks(places, map(_literal, names), **({"rotation": 30, "ha": "right"} if is_long else {}))


def _are_levels(labels: dict[float, str], points: int) -> bool:
    return bool(labels) and (len(labels) != points or not any(own[4:5] == "-" for own in labels.values()))


def _draw_line(axes: Any, curve: Curve, are_levels: bool, label: str | None = None) -> None:
    x, effect, margin = curve["x"], curve["effect"], 2 * curve["se"]
    margin = np.where(np.isfinite(margin), margin, np.nan)
    has_band = np.isfinite(margin).any()
    if are_levels:
        axes.errorbar(x, effect, margin if has_band else None, fmt="o", markersize=4, label=label)
        return
    (line,) = axes.plot(x, effect, label=label)
    if has_band:
        axes.fill_between(x, effect - margin, effect + margin, color=line.get_color(), alpha=0.2, linewidth=0)


def _draw_term(axes: Any, curve: Curve, points: int) -> None:
    inputs = [name[1:] for name in curve if name[0] == "x" and name[1:] in ("", "2", "3", "4", "5", "6")]
    inputs = [suffix for suffix in inputs if not np.isnan(curve[f"x{suffix}"]).all()]
    # Further inputs stay at their first value.
    for suffix in inputs[2:]:
        curve = {name: values[curve[f"x{suffix}"] == curve[f"x{suffix}"][0]] for name, values in curve.items()}
        held = _labels(curve, suffix).get(curve[f"x{suffix}"][0], f"{curve[f'x{suffix}'][0]:.4g}")
        axes.set_xlabel(_literal(f"{axes.get_xlabel()} input {suffix} at {held}"))
    first, second = _labels(curve, ""), _labels(curve, "2")
    if first:
        _name_ticks(axes.xaxis, first, _are_levels(first, points))
    if len(inputs) < 2:
        _draw_line(axes, curve, _are_levels(first, points))
    elif _are_levels(second, points) and len(second) <= _MOST_TICKS:
        for level, label in second.items():
            own = {name: values[curve["x2"] == level] for name, values in curve.items()}
            _draw_line(axes, own, _are_levels(first, points), _literal(label))
        axes.legend(fontsize="small", ncols=1 + len(second) // 5)
    else:
        (x, columns), (y, rows) = (np.unique(curve[name], return_inverse=True) for name in ("x", "x2"))
        surface = np.full((len(y), len(x)), np.nan)
        surface[rows, columns] = curve["effect"]
        reach = np.nanmax(np.abs(surface))
        axes.figure.colorbar(axes.pcolormesh(x, y, surface, cmap="RdBu_r", vmin=-reach, vmax=reach), ax=axes)
        if second:
            _name_ticks(axes.yaxis, second, _are_levels(second, points))


def plot_curves(curves: Curve, terms: list[str], title: str, points: int) -> Any:
    columns = min(3, max(1, len(terms)))
    rows = max(1, -(-len(terms) // columns))
    figure = plt.figure(figsize=(4 * columns, 3 * rows), layout="constrained")
    for place, term in enumerate(terms):
        axes = figure.add_subplot(rows, columns, place + 1, title=_literal(term))
        if (is_own := curves["term"] == term).any():
            _draw_term(axes, {name: values[is_own] for name, values in curves.items()}, points)
    if title:
        figure.suptitle(_literal(title))
    return figure
