"""Which terms the good models hold, and how much those models have in common."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, ListedColormap
from numpy.typing import NDArray

from beamstep.inputs.arguments import check_integer
from beamstep.results.base import Integers
from beamstep.results.forest import Forest
from beamstep.views.plots.canvas import (
    BLUE,
    INK,
    PALE,
    ROW_INCHES,
    canvas,
    first_of,
    inches,
    literal,
    name_rows,
    nothing_to_draw,
)
from beamstep.views.plots.sources import Featured, Search, featured

# Up to this many models, there is room to write numbers under the columns and in the cells.
_MOST_ANNOTATED = 12
_MOST_TICKS = 15


def plot_model_map(
    result: Search, *, top: int = 30, max_models: int = 30, ax: Axes | None = None
) -> Axes:
    """A column for each of the first `max_models` models, filled where it holds a term.

    The models are the plausible ones, Occam's window, a forest's best, or a beam's best of each
    size. The rows are the `top` terms that they hold most, by weight where models have one.
    """
    top, max_models = check_integer(top, "top", 1), check_integer(max_models, "max_models", 1)
    models = featured(result)
    forest, weights, shown = models.forest, models.weights, models.positions[:max_models]
    if not len(shown):
        return nothing_to_draw(ax, models.title, models.advice)
    terms, held = _holdings(forest, shown)
    if not len(terms):
        return nothing_to_draw(ax, models.title, "The only model is the one with no terms.")

    totals = held.sum(axis=0) if weights is None else _term_weights(models, weights)[terms]
    order = np.argsort(-totals.round(12), kind="stable")[:top]
    labels = literal(forest.schema.term_names[term] for term in terms[order])
    title = models.title + first_of(len(shown), len(models.positions), "models")
    width = np.clip(1.2 + 0.45 * len(shown), 3.2, 6.4) + inches(labels)
    ax = canvas(ax, title, width, 1.25 + ROW_INCHES * len(order))
    _cells(ax, held[:, order].T, ListedColormap([PALE, BLUE]))
    name_rows(ax, labels)
    ax.set_ylabel(first_of(len(order), len(terms), "terms").strip(" ()"))
    ax.set_xticks(*_ticks(models.numbers[: len(shown)]))
    ax.set_xlabel(models.number_name)
    if weights is not None:
        beside = ax.secondary_yaxis("right")
        beside.set_ticks(range(len(order)), [f"{total:.0%}" for total in totals[order]])
        beside.set_ylabel("Summed weight", size="small", color=INK)
        beside.tick_params(length=0, labelsize="small", labelcolor=INK)
        beside.spines[:].set_visible(False)
        if len(shown) <= _MOST_ANNOTATED:
            columns = range(len(shown))
            ax.set_xticks(columns, [f"{at}\n{weights[at]:.0%}" for at in columns])
            ax.set_xlabel("Model, and its weight")
    return ax


def plot_overlap(result: Search, *, max_models: int = 30, ax: Axes | None = None) -> Axes:
    """For each pair of the models of `plot_model_map`: terms in both over terms in either."""
    max_models = check_integer(max_models, "max_models", 1)
    models = featured(result)
    shown = models.positions[:max_models]
    if not len(shown):
        return nothing_to_draw(ax, "Overlap", models.advice)
    held = _holdings(models.forest, shown)[1].astype(float)
    both, sizes = held @ held.T, held.sum(axis=1)
    either = sizes[:, None] + sizes - both
    overlap = np.divide(both, either, out=np.ones_like(both), where=either > 0)

    side = np.clip(1.8 + 0.32 * len(shown), 2.8, 4.8)
    title = "Overlap" + first_of(len(shown), len(models.positions), "models")
    ax = canvas(ax, title, side + 0.8, side)
    _cells(ax, overlap, LinearSegmentedColormap.from_list("overlap", [PALE, "#7db8dc", "#00426b"]))
    scale = ax.figure.colorbar(ax.collections[-1], ax=ax)
    scale.set_label("Terms in both / terms in either", size="small")
    scale.ax.tick_params(labelsize="small")
    ticks = _ticks(models.numbers[: len(shown)])
    ax.set_xticks(*ticks)
    ax.set_yticks(*ticks)
    ax.set(xlabel=models.number_name, ylabel=models.number_name, ylim=(len(shown) - 0.5, -0.5))
    if len(shown) <= _MOST_ANNOTATED:
        for (row, column), share in np.ndenumerate(overlap):
            colour = "white" if share > 0.65 else "black"
            ax.text(column, row, f"{share:.2f}", ha="center", va="center", size=7, color=colour)
    return ax


def _holdings(forest: Forest, positions: Integers) -> tuple[Integers, NDArray[np.bool_]]:
    """The terms in use, forced ones too, and whether each model (rows) holds each of them."""
    sets = [[*forest.terms(at), *forest.schema.forced] for at in positions]
    terms = np.unique(np.concatenate(sets)).astype(np.intp)
    return terms, np.array([np.isin(terms, own) for own in sets])


def _term_weights(models: Featured, weights: np.ndarray) -> np.ndarray:
    """By term number, over all the models and not just those that are drawn."""
    forest = models.forest
    by_model = np.bincount(models.positions, weights, len(forest))
    totals = np.zeros(len(forest.schema.term_names))
    np.add.at(totals, forest.arrays["terms"], np.repeat(by_model, forest.sizes))
    totals[list(forest.schema.forced)] = 1
    return totals


def _cells(ax: Axes, values: np.ndarray, colours: ListedColormap | LinearSegmentedColormap) -> None:
    """Values from 0 to 1, with cell (i, j) centred on x = j, y = i."""
    rows, columns = (np.arange(count + 1) - 0.5 for count in values.shape)
    gap = min(1.0, 30 / max(values.shape))
    ax.pcolormesh(columns, rows, values, cmap=colours, vmin=0, vmax=1, ec="white", linewidth=gap)
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)


def _ticks(numbers: Integers) -> tuple[range, list[str]]:
    places = range(0, len(numbers), -(-len(numbers) // _MOST_TICKS))
    return places, [str(numbers[place]) for place in places]
