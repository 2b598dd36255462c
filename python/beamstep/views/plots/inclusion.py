"""Bars of a pooled model's inclusion weights."""

import numpy as np
from matplotlib.axes import Axes

from beamstep.inputs.arguments import check_integer
from beamstep.results.pooled import PooledModel
from beamstep.views.plots.canvas import (
    BLUE,
    GREY,
    ROW_INCHES,
    canvas,
    first_of,
    inches,
    literal,
    name_rows,
    nothing_to_draw,
)
from beamstep.views.plots.sources import wrong_type


def plot_inclusion(result: PooledModel, *, top: int = 25, ax: Axes | None = None) -> Axes:
    """The `top` highest inclusion weights, with the result's `variables` in colour.

    Forced and excluded terms are left out.
    """
    top = check_integer(top, "top", 1)
    if not isinstance(result, PooledModel):
        raise wrong_type(result, "a pooled beam after select or cross_validate")
    schema = result.schema
    fixed = [schema.term_names[term] for term in (*schema.forced, *schema.excluded)]
    free = result.inclusion.drop(fixed)
    if free.empty:
        return nothing_to_draw(ax, "Inclusion", "Every term is forced or excluded.")

    shown, selected = free.head(top), set(result.variables)
    labels = literal(shown.index)
    title = "Inclusion" + first_of(len(shown), len(free), "terms")
    ax = canvas(ax, title, 4.6 + inches(labels), 1.1 + ROW_INCHES * len(shown))
    colours = [BLUE if name in selected else GREY for name in shown.index]
    ax.barh(np.arange(len(shown)), shown.to_numpy(), 0.72, color=colours)
    name_rows(ax, labels)
    ax.set(xlim=(0, 1.02), xlabel="Weight of the pooled models that hold the term")
    return ax
