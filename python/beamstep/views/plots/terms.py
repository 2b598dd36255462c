"""Bars of a score for each term."""

from typing import Any

from matplotlib.axes import Axes

from beamstep.inputs.arguments import check_integer, check_number
from beamstep.results.base import Result
from beamstep.views.plots import canvas
from beamstep.views.plots.canvas import BLUE, GREY, ORANGE, ask


def plot_stability(
    result: Result, *, top: int = 25, tau: float | None = None, ax: Axes | None = None
) -> Axes:
    """Draw the highest stability scores, each with one Monte Carlo standard error either way.

    Args:
        result: A `MultiPathResult` or a `Stability`. Forced and excluded terms are left out.
        top: The most terms to draw.
        tau: Where to draw a line; by default at the result's own.
        ax: The axes to draw on and return; by default those of a new figure.
    """
    top = check_integer(top, "top", 1)
    scores = ask(result, "stability_table", "the result of multipath_aic or stability")()
    tau = scores.attrs.get("tau") if tau is None else check_number(tau, "tau", 0, 1)
    label, pi = "Stability ± Monte Carlo standard error", scores["pi"]
    ax = _bars(ax, "Stability", label, pi, pi >= (tau or 0), top)
    if len(shown := scores.head(top)):
        errors = shown["standard_error"]
        ax.errorbar(
            shown["pi"], range(len(shown)), xerr=errors, fmt="none", c="black", lw=0.9, capsize=2
        )
    if len(shown) and tau is not None:
        ax.axvline(tau, color=ORANGE, linestyle="--", linewidth=1.2, label=f"τ = {tau:g}")
        ax.legend(loc="lower right", frameon=False, fontsize="small")
    return ax


def plot_inclusion(result: Result, *, top: int = 25, ax: Axes | None = None) -> Axes:
    """Draw the highest inclusion weights, with the result's `variables` in colour.

    Args:
        result: A `PooledModel`. Forced and excluded terms are left out.
        top: The most terms to draw.
        ax: The axes to draw on and return; by default those of a new figure.
    """
    top = check_integer(top, "top", 1)
    terms = ask(result, "inclusion_table", "a pooled beam after select or cross_validate")()
    label = "Weight of the pooled models that hold the term"
    return _bars(ax, "Inclusion", label, terms["inclusion"], terms["selected"], top)


def _bars(ax: Axes | None, title: str, label: str, scores: Any, coloured: Any, top: int) -> Axes:
    if scores.empty:
        return canvas.nothing_to_draw(ax, title, "Every term is forced or excluded.")
    names = canvas.literal(scores.index[:top])
    title += canvas.first_of(len(names), len(scores), "terms")
    ax = canvas.start(ax, title, 4.6 + canvas.inches(names), 1.1 + canvas.ROW_INCHES * len(names))
    colours = [BLUE if each else GREY for each in coloured.head(top)]
    ax.barh(range(len(names)), scores.head(top).to_numpy(), 0.72, color=colours)
    canvas.name_rows(ax, names)
    ax.set(xlim=(0, 1.02), xlabel=label)
    return ax
