"""Scores, held-out errors and coefficients as models grow."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import FixedLocator, MaxNLocator, NullLocator, StrMethodFormatter

from beamstep.inputs import Schema
from beamstep.inputs.arguments import check_integer
from beamstep.inputs.rows import check_finite
from beamstep.inputs.tables import as_table
from beamstep.results.base import Floats, Integers
from beamstep.results.beam import Beam
from beamstep.results.model import Model
from beamstep.results.path import LOSS_NAMES, Candidate, Path
from beamstep.results.prediction import spread
from beamstep.results.training import training_rows
from beamstep.views.plots.canvas import (
    BLUE,
    COLOURS,
    GREY,
    INK,
    ORANGE,
    PALE,
    canvas,
    inches,
    literal,
    nothing_to_draw,
)
from beamstep.views.plots.sources import Search, best_of_each_size, featured, size_label, wrong_type

# Score differences up to this are drawn to scale, and larger ones by their logarithm.
_LINEAR_SCORES = 10
_MOST_VECTOR_POINTS = 2000


def plot_criterion(result: Search, *, ax: Axes | None = None) -> Axes:
    """Each model's distance from the best score, by size. Beyond 10 the scale is logarithmic."""
    models = featured(result)
    forest, chosen = models.forest, models.chosen
    name, sizes = forest.criterion.upper(), forest.sizes
    gaps, best = forest.scores - forest.scores.min(), best_of_each_size(forest)
    ax = canvas(ax, f"{name} by size")
    ax.set_yscale("symlog", linthresh=_LINEAR_SCORES, linscale=1.5)
    highest = max(1.3 * gaps.max(), 4.5)
    if models.margin is not None and models.margin < highest:
        ax.axhspan(0, models.margin, color=PALE, label=f"Within {models.margin:.3g} of the best")
    many = len(forest) > _MOST_VECTOR_POINTS
    ax.plot(sizes, gaps, ".", color=GREY, ms=4, rasterized=many, label="All models found")
    ax.plot(sizes[best], gaps[best], ".-", color=BLUE, linewidth=1.3, label="Best of each size")
    if len(chosen):
        ax.plot(sizes[chosen], gaps[chosen], "o", color=ORANGE, ms=4.5, label=models.title)
    decades = 10.0 ** np.arange(1, np.log10(highest))
    ax.set_yticks([0, 2, 4, 6, 8, *np.outer(decades, [1, 2, 5] if highest < 2000 else [1]).flat])
    ax.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    ax.yaxis.set_minor_locator(NullLocator())
    ax.set(ylim=(-0.5, highest), ylabel=f"{name} above the best ({forest.scores.min():,.1f})")
    _complexity_axis(ax, size_label(forest), sizes)
    ax.legend(loc="upper right" if many else "best", frameon=False, fontsize="small")
    return ax


def plot_validation(
    result: Candidate | Path | Beam,
    X: Any = None,
    y: Any = None,
    *,
    weights: Any = None,
    offset: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """The held-out error of every candidate, with one standard error either way.

    A candidate from `select` or `cross_validate` shows the errors that chose it. A path, or a
    beam's average path, needs validation rows.
    """
    if isinstance(result, Beam):
        result = result.path()
    if isinstance(result, Path):
        if X is None:
            raise ValueError("The validation error needs held-out rows: give X and y.")
        result = result.select(X, y, weights=weights, offset=offset)
    elif not isinstance(result, Candidate):
        raise wrong_type(result, "a beam, a path, or a candidate chosen from one")
    elif any(given is not None for given in (X, y, weights, offset)):
        raise ValueError("A candidate has its errors already. For other rows, plot its .path.")
    table = result.errors
    assert result.choice is not None
    complexity, *others = result.path.tuning
    ax = canvas(ax, f"Error on {result.choice.source}")
    curves = table.groupby(others[0]) if others else [(None, table)]
    for number, (value, curve) in enumerate(curves):
        x, error, margin = (curve[name] for name in (complexity, "error", "standard_error"))
        colour = COLOURS[number % len(COLOURS)]
        label = f"{others[0]} = {value:g}" if others else None
        ax.plot(x, error, "-" if others else ".-", color=colour, linewidth=1.3, label=label)
        if result.index in curve.index:
            ax.fill_between(x, error - margin, error + margin, color=colour, alpha=0.15, lw=0)
    at = table.iloc[result.index]
    label = f"Chosen: {complexity} {at[complexity]:.3g}"
    ax.plot(at[complexity], at["error"], "o", mfc="none", mec=INK, ms=10, mew=1.5, label=label)
    banded = " ± standard error" if table["standard_error"].notna().any() else ""
    ax.set_ylabel(LOSS_NAMES[result.schema.family].capitalize() + banded)
    _complexity_axis(ax, complexity.capitalize(), table[complexity].to_numpy())
    ax.legend(frameon=False, fontsize="small")
    return ax


@dataclass(frozen=True)
class _Trace:
    """Coefficients along one axis of complexity."""

    schema: Schema
    title: str
    axis_name: str
    complexity: Floats | Integers
    columns: Integers
    slopes: Floats  # points x columns x predictors
    rows: Floats | None = None  # the training rows of `columns`, if the result holds them
    chosen: float | None = None


def plot_coefficient_paths(
    result: Search | Path | Candidate, X: Any = None, *, top: int = 8, ax: Axes | None = None
) -> Axes:
    """Coefficients along a path, or those of a search's best model of each size.

    They are per standard deviation of each column in X, or else in the result's training rows;
    with neither, per unit. The `top` largest are named. A relaxed lasso shows the lasso, and a
    candidate the curve that it lies on.
    """
    top = check_integer(top, "top")
    trace = _path_trace(result) if isinstance(result, Path | Candidate) else _search_trace(result)
    schema, x = trace.schema, trace.complexity
    if not np.nan_to_num(trace.slopes).any():
        return nothing_to_draw(ax, trace.title, "No model has a finite, nonzero coefficient.")
    names, rows = [schema.column_names[column] for column in trace.columns], trace.rows
    if X is not None:
        rows = schema.encoder.encode(as_table(X), trace.columns.astype(np.intp))
        check_finite(rows, names, np.arange(len(rows)), "Fill them, or remove those rows.")
    slopes = trace.slopes if rows is None else trace.slopes * rows.std(axis=0)[:, None]
    if schema.classes and schema.family == "multinomial":
        names = [f"{name}: {label}" for name in names for label in schema.classes[1:]]
    curves = slopes.reshape(len(x), -1).T
    drawn = np.nan_to_num(curves)
    order = np.argsort(-np.abs(drawn).max(axis=1), kind="stable")
    order = order[drawn[order].any(axis=1)]
    # The legend lists the curves in the order in which they end.
    named = sorted(order[:top], key=lambda curve: -drawn[curve, -1])

    labels = literal(names[curve] for curve in named)
    ax = canvas(ax, trace.title, 5.0 + inches(labels))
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
    label = "Coefficient" if rows is None else "Coefficient per standard deviation"
    # Beams and paths do not know which coefficients are unbounded, so none may flatten the rest.
    if schema.family != "gaussian" and isinstance(result, Beam | Path | Candidate):
        label += _compress_largest(ax, np.abs(drawn[order]).max(axis=1))
    ax.autoscale_view()
    ax.set_ylabel(label)
    _complexity_axis(ax, trace.axis_name, x)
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


def _path_trace(result: Path | Candidate) -> _Trace:
    path, index = (result, None) if isinstance(result, Path) else (result.path, result.index)
    (name, complexity), *others = path.tuning.items()
    title, kept = "Coefficient paths", np.ones(len(path), dtype=bool)
    for other, values in others:
        value = values.max() if index is None else values[index]
        kept &= values == value
        title += f", {other} = {value:g}"
    chosen = None if index is None else complexity[index]
    slopes, axis_name = path.coefficients[kept, 1:], name.capitalize()
    return _Trace(
        path.schema, title, axis_name, complexity[kept], path.columns, slopes, None, chosen
    )


def _search_trace(result: Search) -> _Trace:
    forest = featured(result).forest
    best, title = best_of_each_size(forest), "Best model of each size"
    bounded = best if forest.schema.family == "gaussian" else best[~forest.perfect[best]]
    if 0 < len(bounded) < len(best):
        best, title = bounded, f"{title}, until separation"
    sizes, rows = forest.sizes[best], None
    if isinstance(result, Beam):
        path = result.path("best")
        columns, slopes = path.columns, path.coefficients[sizes, 1:]
    else:
        if forest.training is None and not all(str(at) in forest.fits for at in best):
            raise ValueError(
                "Coefficient paths need the best model of each size, and a loaded result has no "
                "rows to fit them to. Plot before saving, or save the forest by itself."
            )
        fits = [(each.fit["columns"], _bounded(each)) for each in forest.fitted(best)]
        columns = np.unique(np.concatenate([own for own, _ in fits]))
        slopes = spread(fits, columns)[:, 1:]
        if np.isnan(slopes).any():
            title += ", where bounded"
        if forest.training is not None and forest.training.summary is None:
            rows = training_rows(forest.training, columns).x
    return _Trace(forest.schema, title, size_label(forest), sizes, columns, slopes, rows)


def _bounded(model: Model) -> Floats:
    """NaN for a coefficient with no finite optimum, whose size would flatten all the others."""
    return np.where(np.isinf(model.variances), np.nan, model.fit["coefficients"])


def _complexity_axis(ax: Axes, name: str, values: Floats | Integers) -> None:
    """Sizes are whole numbers and penalties logarithmic. Models grow to the right."""
    ax.set_xlabel(name)
    if values.dtype.kind != "f":
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
        return
    if values.min() > 0:
        ax.set_xscale("log")
    ax.xaxis.set_inverted(True)
