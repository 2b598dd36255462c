"""Bars of the terms' stability scores."""

import numpy as np
from matplotlib.axes import Axes

from beamstep.inputs.arguments import check_integer, check_number
from beamstep.results.multipath import MultiPathResult
from beamstep.results.stability import Stability
from beamstep.views.plots.canvas import (
    BLUE,
    GREY,
    ORANGE,
    ROW_INCHES,
    canvas,
    first_of,
    inches,
    literal,
    name_rows,
    nothing_to_draw,
)
from beamstep.views.plots.sources import wrong_type


def plot_stability(
    result: MultiPathResult | Stability,
    *,
    top: int = 25,
    tau: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The `top` highest scores, each with one Monte Carlo standard error either way.

    `tau` draws a line, by default at the result's own. Forced and excluded terms are left out.
    """
    top = check_integer(top, "top", 1)
    if isinstance(result, MultiPathResult):
        tau = result.plausible_models.tau if tau is None else tau
        result = result.stability
    if not isinstance(result, Stability):
        raise wrong_type(result, "the result of multipath_aic or stability")
    tau = None if tau is None else check_number(tau, "tau", 0, 1)
    schema = result.schema
    free = np.setdiff1d(np.arange(len(result.scores)), [*schema.forced, *schema.excluded])
    if not len(free):
        return nothing_to_draw(ax, "Stability", "Every term is forced or excluded.")

    terms = free[np.argsort(-result.scores[free], kind="stable")[:top]]
    scores, rows = result.scores[terms], np.arange(len(terms))
    labels = literal(schema.term_names[term] for term in terms)
    title = "Stability" + first_of(len(terms), len(free), "terms")
    ax = canvas(ax, title, 4.6 + inches(labels), 1.1 + ROW_INCHES * len(terms))
    ax.barh(rows, scores, 0.72, color=[BLUE if score >= (tau or 0) else GREY for score in scores])
    ax.errorbar(
        scores, rows, xerr=result.errors[terms], fmt="none", color="black", lw=0.9, capsize=2
    )
    if tau is not None:
        ax.axvline(tau, color=ORANGE, linestyle="--", linewidth=1.2, label=f"τ = {tau:g}")
        ax.legend(loc="lower right", frameon=False, fontsize="small")
    name_rows(ax, labels)
    ax.set(xlim=(0, 1.02), xlabel="Stability ± Monte Carlo standard error")
    return ax
