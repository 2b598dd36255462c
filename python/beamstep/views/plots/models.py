"""Which terms the good models hold, and how much those models have in common."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, ListedColormap

from beamstep.inputs.arguments import check_integer
from beamstep.results.base import Integers, Result
from beamstep.views.plots import canvas
from beamstep.views.plots.canvas import BLUE, INK, PALE

# Up to this many models, there is room to write numbers under the columns and in the cells.
_MOST_ANNOTATED = 12
_MOST_TICKS = 15


def plot_model_map(
    result: Result, *, top: int = 30, max_models: int = 30, ax: Axes | None = None
) -> Axes:
    """Draw a column for each model, filled where it holds a term.

    The models are the plausible ones, Occam's window, a forest's best, or a beam's best of each
    size.

    Args:
        result: A search: a `MultiPathResult`, `PlausibleModels`, `Forest`, `Beam` or `Window`.
        top: The most terms to draw: those held most, by weight where models have one.
        max_models: The most models to draw.
        ax: The axes to draw on and return; by default those of a new figure.
    """
    top, max_models = check_integer(top, "top", 1), check_integer(max_models, "max_models", 1)
    search = canvas.search_tables(result)
    shown, weights = search.featured.index[:max_models], search.featured.get("weight")
    if shown.empty:
        return canvas.nothing_to_draw(ax, search.title, search.advice)
    holdings, count = search.holdings(max_models), len(search.featured)
    terms, held = holdings.columns, holdings.to_numpy()
    if terms.empty:
        return canvas.nothing_to_draw(ax, search.title, "The only model is the one with no terms.")

    # Weights are summed over all the models, and not just those that are drawn.
    totals = held.sum(axis=0) if weights is None else np.dot(weights, search.holdings(count)[terms])
    order = np.argsort(-totals.round(12), kind="stable")[:top]
    labels = canvas.literal(terms[order])
    title = search.title + canvas.first_of(len(shown), count, "models")
    width = np.clip(1.2 + 0.45 * len(shown), 3.2, 6.4) + canvas.inches(labels)
    ax = canvas.start(ax, title, width, 1.25 + canvas.ROW_INCHES * len(order))
    _cells(ax, held[:, order].T, ListedColormap([PALE, BLUE]))
    canvas.name_rows(ax, labels)
    ax.set_ylabel(canvas.first_of(len(order), len(terms), "terms").strip(" ()"))
    ax.set_xticks(*_ticks(shown))
    ax.set_xlabel(shown.name)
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


def plot_overlap(result: Result, *, max_models: int = 30, ax: Axes | None = None) -> Axes:
    """Draw, for each pair of the models of `plot_model_map`, terms in both over terms in either.

    Args:
        result: A search: a `MultiPathResult`, `PlausibleModels`, `Forest`, `Beam` or `Window`.
        max_models: The most models to draw.
        ax: The axes to draw on and return; by default those of a new figure.
    """
    max_models = check_integer(max_models, "max_models", 1)
    search = canvas.search_tables(result)
    shown = search.featured.index[:max_models]
    if shown.empty:
        return canvas.nothing_to_draw(ax, "Overlap", search.advice)
    held = search.holdings(max_models).to_numpy(float)
    both, sizes = held @ held.T, held.sum(axis=1)
    either = sizes[:, None] + sizes - both
    overlap = np.divide(both, either, out=np.ones_like(both), where=either > 0)

    side = np.clip(1.8 + 0.32 * len(shown), 2.8, 4.8)
    title = "Overlap" + canvas.first_of(len(shown), len(search.featured), "models")
    ax = canvas.start(ax, title, side + 0.8, side)
    _cells(ax, overlap, LinearSegmentedColormap.from_list("overlap", [PALE, "#7db8dc", "#00426b"]))
    scale = ax.figure.colorbar(ax.collections[-1], ax=ax)
    scale.set_label("Terms in both / terms in either", size="small")
    scale.ax.tick_params(labelsize="small")
    ticks = _ticks(shown)
    ax.set_xticks(*ticks)
    ax.set_yticks(*ticks)
    ax.set(xlabel=shown.name, ylabel=shown.name, ylim=(len(shown) - 0.5, -0.5))
    if len(shown) <= _MOST_ANNOTATED:
        for (row, column), share in np.ndenumerate(overlap):
            colour = "white" if share > 0.65 else "black"
            ax.text(column, row, f"{share:.2f}", ha="center", va="center", size=7, color=colour)
    return ax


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
