"""Residuals, ROC and calibration, on held-out rows or else on the training rows."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from beamstep import metrics
from beamstep.inputs import Schema
from beamstep.inputs.arguments import check_integer
from beamstep.results.base import Result
from beamstep.results.diagnostics import Outcome, calibration, residuals, roc_curve
from beamstep.results.printing import counted
from beamstep.views.plots import canvas
from beamstep.views.plots.canvas import BLUE, COLOURS, GREY, INK, ORANGE, ask

_MOST_POINTS = 5000
_VALIDATED = "validated"
_WANTED = "a result that predicts, such as a model or a chosen candidate"


def plot_residuals(
    result: Result,
    X: Any = None,
    y: Any = None,
    *,
    weights: Any = None,
    offset: Any = None,
    strata: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw residuals against predictions, with their means in groups, which should lie near zero.

    They are Pearson residuals for counts, martingale residuals for cox, and otherwise observed
    minus predicted (for multinomial, of every class). Of many rows, 5,000 evenly spread ones and
    the extremes are drawn; the means use all.

    Args:
        result: A result that predicts.
        X: Held-out rows. By default the training rows are used.
        y: Their response. It may be left out if it is a column of X.
        weights: Their weights.
        offset: Their offset.
        strata: Their strata.
        ax: The axes to draw on and return; by default those of a new figure.
    """
    schema, parts, source = _outcomes(result, X, y, weights, offset, strata)
    rows, means = residuals(parts)
    ax = canvas.start(ax, f"Residuals, {source}", 4.6, 3.6)
    if schema.traits.is_survival:
        ax.set(xlabel="Log relative risk", ylabel="Martingale residual")
    else:
        name = "probability" if schema.classes else canvas.literal([schema.response])[0]
        ax.set_xlabel(f"Predicted {'count' if schema.traits.response == 'count' else name}")
        ax.set_ylabel("Pearson residual" if schema.traits.variance else "Observed - predicted")

    prediction, residual = rows.to_numpy().T
    drawn = np.arange(len(rows))
    if len(drawn) > _MOST_POINTS:
        order = np.argsort(residual)
        evenly = np.linspace(0, len(order) - 1, _MOST_POINTS).astype(np.intp)
        drawn = np.unique(np.r_[order[evenly], order[:100], order[-100:]])
    ax.axhline(0, color=INK, linewidth=0.8)
    few = len(drawn) <= 1000
    ax.scatter(
        prediction[drawn], residual[drawn], 14 if few else 5, BLUE, alpha=0.45, linewidths=0
    ).set_rasterized(not few)
    line = ax.plot(*means.to_numpy().T, ".-", color=ORANGE, linewidth=1.4)
    if np.ptp(prediction) == 0:
        ax.set(xlim=(prediction[0] - 1, prediction[0] + 1), xticks=prediction[:1])
    ax.set_ymargin(0.12)
    ax.legend(line, ["Mean by group"], fontsize="small", loc="upper right", edgecolor="none")
    return ax


def plot_roc(
    result: Result,
    X: Any = None,
    y: Any = None,
    *,
    weights: Any = None,
    offset: Any = None,
    validated: pd.DataFrame | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the ROC curve, with its area. Multinomial has one for each class against the rest.

    Args:
        result: A result that predicts classes.
        X: Held-out rows. By default the training rows are used.
        y: Their response. It may be left out if it is a column of X.
        weights: Their weights.
        offset: Their offset.
        validated: The result's `validate()`, whose curve is then drawn in place of any rows'.
        ax: The axes to draw on and return; by default those of a new figure.
    """
    if validated is not None:
        curves = [(_validated_curve(validated, "roc", X).to_numpy().T, validated.validated.auc)]
        names, source, count = [""], _VALIDATED, 1
    else:
        schema, parts, source = _outcomes(result, X, y, weights, offset)
        if schema.classes is None:
            raise ValueError(
                f"An ROC curve needs classes, which the {schema.family} family does not have. Use "
                "plot_calibration or plot_residuals."
            )
        shown = _commonest([part for part in parts if np.ptp(part.observed) > 0])
        if not shown:
            raise ValueError(
                "An ROC curve needs rows of two classes, and these rows have only one."
            )
        curves = [(roc_curve(part), _area(part)) for part in shown]
        names, count = _class_labels([part.name for part in shown]), len(parts)
    ax = _square(ax, f"ROC, {source}")
    for (rates, area), name, colour in zip(curves, names, COLOURS, strict=False):
        label = f"AUC {area:.3f}" + (f", {name}" if name else "")
        ax.plot(*rates, color=colour, linewidth=1.6, label=label)
    ax.set(xlabel="1 - specificity", ylabel="Sensitivity", xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    title = canvas.first_of(len(curves), count, "classes")
    ax.legend(loc="lower right", frameon=False, fontsize="small", title=title)
    return ax


def plot_calibration(
    result: Result,
    X: Any = None,
    y: Any = None,
    *,
    bins: int = 10,
    weights: Any = None,
    offset: Any = None,
    strata: Any = None,
    horizon: float | None = None,
    validated: pd.DataFrame | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the observed mean against the predicted one in groups of rows, with 95% intervals.

    Multinomial has a curve for each class. Cox compares the chance of the event by a horizon,
    under the baseline hazard of the training rows, with the Kaplan-Meier estimate.

    Args:
        result: A result that predicts.
        X: Held-out rows. By default the training rows are used.
        y: Their response. It may be left out if it is a column of X.
        weights: Their weights.
        offset: Their offset.
        strata: Their strata.
        horizon: For cox. By default the median of these rows' event times.
        bins: The number of groups, which have about equally many rows.
        validated: The result's `validate()`, whose curve is then drawn in place of any rows'.
        ax: The axes to draw on and return; by default those of a new figure.
    """
    bins = check_integer(bins, "bins", 1)
    if validated is not None:
        frame, schema = (
            _validated_curve(validated, "calibration", X),
            ask(result, "schema", _WANTED),
        )
        by_class = (
            dict(list(frame.groupby("class", sort=False))) if "class" in frame else {None: frame}
        )
        classes, count = list(by_class)[: len(COLOURS)], len(by_class)
        curves = [by_class[name].iloc[:, :4] for name in classes]
        horizon, source = validated.attrs["horizon"], _VALIDATED
    else:
        schema, parts, source = _outcomes(result, X, y, weights, offset, strata)
        shown, count = _commonest(parts), len(parts)
        curves = [calibration(part, bins, schema.classes is not None, horizon) for part in shown]
        horizon, classes = curves[0].attrs["horizon"], [part.name for part in shown]
    names = _class_labels(classes)
    ax = _square(ax, f"Calibration, {source}", 0.6 + canvas.inches(names) if count > 1 else 0)
    for curve, name, colour in zip(curves, names, COLOURS, strict=False):
        x, observed, lower, upper = curve.to_numpy().T
        ax.vlines(x, lower, upper, color=colour, linewidth=1, alpha=0.5)
        ax.plot(x, observed, "o-", color=colour, ms=4, linewidth=1.2, label=name)
    if horizon is not None:
        ax.set(xlabel=f"Predicted risk by time {horizon:.4g}", ylabel="Kaplan-Meier estimate")
    elif schema.classes is None:
        name = canvas.literal([schema.response])[0]
        ax.set(xlabel=f"Predicted {name}", ylabel=f"Observed {name}")
    else:
        event = f" of {canvas.literal(schema.classes)[1]}" if count == 1 else ""
        ax.set(xlabel=f"Predicted probability{event}", ylabel="Observed share")
    are_shares = schema.classes or horizon is not None
    ends = (-0.02, 1.02) if are_shares else (*ax.get_xlim(), *ax.get_ylim())
    ax.set(xlim=(min(ends), max(ends)), ylim=(min(ends), max(ends)))
    if count > 1:
        title = canvas.first_of(len(curves), count, "classes")
        ax.legend(
            loc="center left", bbox_to_anchor=(1, 0.5), frameon=False, fontsize="small", title=title
        )
    return ax


def _outcomes(
    result: Any, X: Any, y: Any, weights: Any, offset: Any, strata: Any = None
) -> tuple[Schema, list[Outcome], str]:
    """The outcomes, and words that say which rows they are of."""
    parts = ask(result, "outcomes", _WANTED)(X, y, weights=weights, offset=offset, strata=strata)
    source = counted(len(parts[0].observed), "training row" if X is None else "held-out row")
    return result.schema, parts, source


def _commonest(parts: list[Outcome]) -> list[Outcome]:
    """As many classes as there are colours, in their own order."""
    order = np.argsort([-part.observed @ part.weights for part in parts], kind="stable")
    return [parts[at] for at in sorted(order[: len(COLOURS)])]


def _validated_curve(validated: Any, name: str, X: Any) -> pd.DataFrame:
    if X is not None:
        raise ValueError("validated has its own held-out rows. Leave X out.")
    if name not in getattr(validated, "attrs", ()):
        raise ValueError(
            f"validated has no {name} curve. validate() gives an ROC curve for two classes, and a "
            "calibration curve unless a Cox model has late entry."
        )
    return pd.DataFrame(validated.attrs[name])


def _area(part: Outcome) -> float:
    return metrics.auc(metrics.Observed(part.observed, None, part.weights), part.prediction)


def _class_labels(classes: list[Any]) -> list[str]:
    return canvas.literal(("" if name is None else f"class {name}" for name in classes), 28)


def _square(ax: Axes | None, title: str, legend_inches: float = 0) -> Axes:
    """Axes for equal limits, with their diagonal."""
    ax = canvas.start(ax, title, 3.6 + legend_inches, 3.6)
    ax.set_box_aspect(1)
    ax.plot([0, 1], [0, 1], "--", color=GREY, linewidth=1, transform=ax.transAxes)
    return ax
