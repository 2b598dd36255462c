"""A model's effect of one column, with its band."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from beamstep.results.base import Result
from beamstep.results.multipath import MultiPathResult
from beamstep.views.plots import canvas
from beamstep.views.plots.canvas import COLOURS, INK, ask

_MOST_LEVELS = 40


def plot_effect(
    result: Result, column: str, X: Any = None, *, level: float = 0.95, ax: Axes | None = None
) -> Axes:
    """Draw a model's `effect` of one column: a curve with its band, or a factor's levels.

    The band is Wald's at each point, and ignores selection.

    Args:
        result: One model, or the result of `select` or `multipath_aic` for its best.
        column: A column of the data, or a factor as the formula spells it.
        X: Rows that give the range. By default the training rows do.
        level: The coverage of the band.
        ax: The axes to draw on and return; by default those of a new figure.
    """
    model: Any = result.model(0) if isinstance(result, MultiPathResult) else result
    table = ask(model, "effect", "one model, or the result of select")(column, X, level=level)
    schema, (name,) = model.schema, canvas.literal([column])
    curves = {"": table}
    if table.index.nlevels > 1:
        curves = {label: table.xs(label) for label in table.index.unique("class")[: len(COLOURS)]}
    ratio, levels = schema.traits.ratio, schema.levels.get(column)
    scale = f"Log {ratio.replace('_', ' ')}" if ratio else "Change in the linear predictor"
    if schema.traits.least_squares:
        scale = f"Change in {canvas.literal([schema.response])[0]}"
    title = f"Effect of {name}, with {100 * level:g}% {'intervals' if levels else 'band'}"
    names = canvas.literal(levels[:_MOST_LEVELS] if levels else ())
    if levels:
        title += canvas.first_of(len(names), len(levels), "levels")
        height = 1.3 + canvas.ROW_INCHES * len(names) * max(1, len(curves) / 2)
        ax = canvas.start(ax, title, 4.2 + canvas.inches(names), height)
        canvas.name_rows(ax, names)
        ax.axvline(0, color=INK, linewidth=0.8)
        ax.set_xlabel(f"{scale}, against {names[0]}")
    else:
        ax = canvas.start(ax, title, 4.6, 3.4)
        ax.axhline(0, color=INK, linewidth=0.8)
        ax.set(xlabel=name, ylabel=f"{scale}, against the median")
    marks = []
    for at, (curve, colour) in enumerate(zip(curves.values(), COLOURS, strict=False)):
        effect, lower, upper = curve.to_numpy()[: len(names) or None].T
        if levels:
            rows = np.arange(len(names)) + 0.6 * ((at + 0.5) / len(curves) - 0.5)
            ax.hlines(rows, lower, upper, colour, linewidth=1.4)
            marks += ax.plot(effect, rows, "o", color=colour, markersize=4)
        else:
            ax.fill_between(curve.index, lower, upper, color=colour, alpha=0.18, linewidth=0)
            marks += ax.plot(curve.index, effect, color=colour, linewidth=1.6)
    if table.index.nlevels > 1:
        ax.legend(marks, canvas.literal(curves), fontsize="small", edgecolor="none")
    return ax
