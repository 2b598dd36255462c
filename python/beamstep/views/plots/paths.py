"""Scores, held-out errors and coefficients as models grow."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import FixedLocator, MaxNLocator, NullLocator, StrMethodFormatter

from beamstep.inputs.arguments import check_integer
from beamstep.results.base import Floats, Integers, Result
from beamstep.results.tables import Errors, Trace
from beamstep.views.plots import canvas
from beamstep.views.plots.canvas import BLUE, COLOURS, GREY, INK, ORANGE, PALE, ask

# Score differences up to this are drawn to scale, and larger ones by their logarithm.
_LINEAR_SCORES = 10
_MOST_VECTOR_POINTS = 2000


def plot_criterion(result: Result, *, ax: Axes | None = None) -> Axes:
    """Draw each model's distance from the best score, by size. Beyond 10 it is logarithmic.

    Args:
        result: A search: a `MultiPathResult`, `PlausibleModels`, `Forest`, `Beam` or `Window`.
        ax: The axes to draw on and return; by default those of a new figure.
    """
    search = canvas.search_tables(result)
    name, models, chosen = search.criterion, search.models, search.chosen
    sizes, gaps = models["size"].to_numpy(), models["gap"].to_numpy()
    best = np.unique(sizes, return_index=True)[1]
    ax = canvas.start(ax, f"{name} by size")
    ax.set_yscale("symlog", linthresh=_LINEAR_SCORES, linscale=1.5)
    highest = max(1.3 * gaps.max(), 4.5)
    if search.margin < highest:
        ax.axhspan(0, search.margin, color=PALE, label=f"Within {search.margin:.3g} of the best")
    many = len(models) > _MOST_VECTOR_POINTS
    ax.plot(sizes, gaps, ".", color=GREY, ms=4, rasterized=many, label="All models found")
    ax.plot(sizes[best], gaps[best], ".-", color=BLUE, linewidth=1.3, label="Best of each size")
    if len(chosen):
        ax.plot(chosen["size"], chosen["gap"], "o", color=ORANGE, ms=4.5, label=search.title)
    decades = 10.0 ** np.arange(1, np.log10(highest))
    ax.set_yticks([0, 2, 4, 6, 8, *np.outer(decades, [1, 2, 5] if highest < 2000 else [1]).flat])
    ax.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    ax.yaxis.set_minor_locator(NullLocator())
    ax.set(ylim=(-0.5, highest), ylabel=f"{name} above the best ({models['score'].min():,.1f})")
    _complexity_axis(ax, search.size_name, sizes)
    ax.legend(loc="upper right" if many else "best", frameon=False, fontsize="small")
    return ax


def plot_validation(
    result: Result,
    X: Any = None,
    y: Any = None,
    *,
    weights: Any = None,
    offset: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the held-out error of every candidate, with one standard error either way.

    Args:
        result: A candidate from `select` or `cross_validate`, which shows the errors that chose
            it. Or a path, or a beam for its average path.
        X: The validation rows of a path or a beam.
        y: Their response. It may be left out if it is a column of X.
        weights: Their weights.
        offset: Their offset.
        ax: The axes to draw on and return; by default those of a new figure.
    """
    measure = ask(result, "error_table", "a beam, a path, or a candidate chosen from one")
    return draw_errors(measure(X, y, weights=weights, offset=offset), ax)


def draw_errors(errors: Errors, ax: Axes | None) -> Axes:
    table = errors.table
    complexity, *others = table.columns.drop(["error", "standard_error"])
    ax = canvas.start(ax, f"Error on {errors.source}")
    curves = table.groupby(others[0]) if others else [(None, table)]
    for number, (value, curve) in enumerate(curves):
        x, error, margin = (curve[name] for name in (complexity, "error", "standard_error"))
        colour = COLOURS[number % len(COLOURS)]
        label = f"{others[0]} = {value:g}" if others else None
        ax.plot(x, error, "-" if others else ".-", color=colour, linewidth=1.3, label=label)
        if errors.chosen in curve.index:
            ax.fill_between(x, error - margin, error + margin, color=colour, alpha=0.15, lw=0)
    at = table.iloc[errors.chosen]
    label = f"Chosen: {complexity} {at[complexity]:.3g}"
    ax.plot(at[complexity], at["error"], "o", mfc="none", mec=INK, ms=10, mew=1.5, label=label)
    banded = " ± standard error" if table["standard_error"].notna().any() else ""
    ax.set_ylabel(errors.loss_name.capitalize() + banded)
    _complexity_axis(ax, complexity.capitalize(), table[complexity].to_numpy())
    ax.legend(frameon=False, fontsize="small")
    return ax


def plot_coefficient_paths(
    result: Result, X: Any = None, *, top: int = 8, ax: Axes | None = None
) -> Axes:
    """Draw the coefficients along a path, or those of a search's best model of each size.

    Args:
        result: A search, a path or a candidate. A relaxed lasso shows the lasso, and a candidate
            the curve that it lies on.
        X: Rows in whose standard deviations the coefficients are given. By default they are the
            result's training rows; if it holds none, the coefficients are per unit.
        top: How many of the largest coefficients to name.
        ax: The axes to draw on and return; by default those of a new figure.
    """
    top = check_integer(top, "top")
    trace: Trace = ask(result, "coefficient_trace", "a search, a path or a candidate")(X)
    x, names, curves = trace.table.index.to_numpy(), trace.table.columns, trace.table.to_numpy().T
    if not np.nan_to_num(curves).any():
        return canvas.nothing_to_draw(
            ax, trace.title, "No model has a finite, nonzero coefficient."
        )
    drawn = np.nan_to_num(curves)
    order = np.argsort(-np.abs(drawn).max(axis=1), kind="stable")
    order = order[drawn[order].any(axis=1)]
    # The legend lists the curves in the order in which they end.
    named = sorted(order[:top], key=lambda curve: -drawn[curve, -1])

    labels = canvas.literal(names[curve] for curve in named)
    ax = canvas.start(ax, trace.title, 5.0 + canvas.inches(labels))
    ax.axhline(0, color=INK, linewidth=0.6)
    rest = [np.column_stack((x, curves[curve])) for curve in order[top:]]
    ax.add_collection(LineCollection(rest, colors=GREY, linewidths=0.6))
    lines = []
    for number, curve in enumerate(named):
        lap, colour = divmod(number, len(COLOURS))
        style = ("." if len(x) <= 25 else "") + ("-", "--", ":")[lap % 3]
        lines += ax.plot(x, curves[curve], style, color=COLOURS[colour], linewidth=1.4)
    if trace.chosen is not None:
        lines.append(ax.axvline(trace.chosen, color=INK, linestyle="--", linewidth=1))
        labels.append("(chosen)")
    if lines:
        place: dict[str, Any] = {"loc": "center left", "bbox_to_anchor": (1, 0.5)}
        # matplotlib before 3.10 would drop a label that starts with an underscore.
        ax.legend(lines, [f" {each}" for each in labels], frameon=False, fontsize="small", **place)
    label = "Coefficient per standard deviation" if trace.is_standardised else "Coefficient"
    if trace.may_be_unbounded:  # none may flatten the rest
        label += _compress_largest(ax, np.abs(drawn[order]).max(axis=1))
    ax.autoscale_view()
    ax.set_ylabel(label)
    _complexity_axis(ax, trace.table.index.name, x)
    return ax


def _compress_largest(ax: Axes, peaks: Floats) -> str:
    """Go logarithmic beyond the usual curve, if another dwarfs it. Return a note for the axis."""
    usual = np.quantile(peaks, 0.5, method="lower") if len(peaks) else np.inf
    if peaks.max(initial=0) <= 10 * usual:
        return ""
    linear = float(f"{2 * usual:.0e}")
    ticks = linear * np.append([0, 0.5], 10 ** np.arange(np.log10(peaks.max() / linear) + 1))
    ax.set_yscale("symlog", linthresh=linear, linscale=1.5)
    ax.yaxis.set_major_locator(FixedLocator(np.union1d(ticks, -ticks[1:]).tolist()))
    ax.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    ax.yaxis.set_minor_locator(NullLocator())
    return f"\n(logarithmic beyond ±{linear:g})"


def _complexity_axis(ax: Axes, name: str, values: Floats | Integers) -> None:
    """Sizes are whole numbers and penalties logarithmic. Models grow to the right."""
    ax.set_xlabel(name)
    if values.dtype.kind != "f":
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
        return
    if values.min() > 0:
        ax.set_xscale("log")
    ax.xaxis.set_inverted(True)
