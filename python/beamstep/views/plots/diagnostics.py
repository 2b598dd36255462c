"""Residuals, ROC and calibration, on held-out rows or else on the training rows."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from beamstep import metrics
from beamstep.inputs.arguments import check_integer
from beamstep.results.prediction import Mixture, Predictor
from beamstep.results.printing import counted
from beamstep.views.plots.canvas import (
    BLUE,
    COLOURS,
    GREY,
    INK,
    ORANGE,
    canvas,
    first_of,
    inches,
    literal,
)
from beamstep.views.plots.fit import Groups, Outcome, calibration, outcomes, roc_curve
from beamstep.views.plots.sources import wrong_type

_MOST_POINTS = 5000


def plot_residuals(
    result: Predictor,
    X: Any = None,
    y: Any = None,
    *,
    weights: Any = None,
    offset: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Residuals against predictions, with their means in groups, which should lie near zero.

    They are Pearson residuals for counts, martingale residuals for cox, and otherwise observed
    minus predicted (for multinomial, of every class). Of many rows, 5,000 evenly spread ones and
    the extremes are drawn; the means use all.
    """
    mixture = _mixture(result)
    parts, source = _outcomes(result, X, y, weights, offset)
    observed, expected, prediction, row_weights = (
        np.concatenate([getattr(part, name) for part in parts])
        for name in ("observed", "expected", "prediction", "weights")
    )
    residuals, schema = observed - expected, mixture.schema
    ax = canvas(ax, f"Residuals, {source}", 4.6, 3.6)
    if schema.family in ("poisson", "negative_binomial"):
        residuals /= np.sqrt(expected + expected**2 / mixture.theta)
        ax.set(xlabel="Predicted count", ylabel="Pearson residual")
    elif schema.family == "cox":
        ax.set(xlabel="Log relative risk", ylabel="Martingale residual")
    else:
        name = "probability" if schema.classes else literal([schema.response])[0]
        ax.set(xlabel=f"Predicted {name}", ylabel="Observed - predicted")

    drawn = np.arange(len(residuals))
    if len(drawn) > _MOST_POINTS:
        order = np.argsort(residuals)
        evenly = np.linspace(0, len(order) - 1, _MOST_POINTS).astype(np.intp)
        drawn = np.unique(np.r_[order[evenly], order[:100], order[-100:]])
    ax.axhline(0, color=INK, linewidth=0.8)
    few = len(drawn) <= 1000
    ax.scatter(
        prediction[drawn], residuals[drawn], 14 if few else 5, BLUE, alpha=0.45, linewidths=0
    ).set_rasterized(not few)
    whole = Outcome(None, observed, expected, prediction, row_weights)
    groups = Groups.of(whole, int(np.clip(len(residuals) // 20, 1, 15)))
    means = groups.mean(prediction), groups.mean(residuals)
    line = ax.plot(*means, ".-", color=ORANGE, linewidth=1.4)
    if np.ptp(prediction) == 0:
        ax.set(xlim=(prediction[0] - 1, prediction[0] + 1), xticks=prediction[:1])
    ax.set_ymargin(0.12)
    ax.legend(line, ["Mean by group"], fontsize="small", loc="upper right", edgecolor="none")
    return ax


def plot_roc(
    result: Predictor,
    X: Any = None,
    y: Any = None,
    *,
    weights: Any = None,
    offset: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """The ROC curve and its area. Multinomial has one for each class against the rest."""
    schema = _mixture(result).schema
    if schema.classes is None:
        raise ValueError(
            f"An ROC curve needs classes, which the {schema.family} family does not have. Use "
            "plot_calibration or plot_residuals."
        )
    parts, source = _outcomes(result, X, y, weights, offset)
    shown = _commonest([part for part in parts if np.ptp(part.observed) > 0])
    if not shown:
        raise ValueError("An ROC curve needs rows of two classes, and these rows have only one.")
    ax = _square(ax, f"ROC, {source}")
    for part, name, colour in zip(shown, _class_labels(shown), COLOURS, strict=False):
        area = metrics.auc(metrics.Observed(part.observed, None, part.weights), part.prediction)
        label = f"AUC {area:.3f}" + (f", {name}" if name else "")
        ax.plot(*roc_curve(part), color=colour, linewidth=1.6, label=label)
    ax.set(xlabel="1 - specificity", ylabel="Sensitivity", xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    title = first_of(len(shown), len(parts), "classes")
    ax.legend(loc="lower right", frameon=False, fontsize="small", title=title)
    return ax


def plot_calibration(
    result: Predictor,
    X: Any = None,
    y: Any = None,
    *,
    bins: int = 10,
    weights: Any = None,
    offset: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """The observed mean against the predicted one, with 95% intervals, in `bins` equal groups.

    Multinomial has a curve for each class. Cox compares the chance of the event by the median
    event time, under the baseline hazard of the same rows, with the Kaplan-Meier estimate.
    """
    bins = check_integer(bins, "bins", 1)
    schema = _mixture(result).schema
    parts, source = _outcomes(result, X, y, weights, offset)
    shown = _commonest(parts)
    curves = [calibration(part, bins, schema.classes is not None) for part in shown]
    horizon, names = curves[0].horizon, _class_labels(shown)
    ax = _square(ax, f"Calibration, {source}", 0.6 + inches(names) if len(parts) > 1 else 0)
    for curve, name, colour in zip(curves, names, COLOURS, strict=False):
        x = curve.predicted
        ax.vlines(x, curve.lower, curve.upper, color=colour, linewidth=1, alpha=0.5)
        ax.plot(x, curve.observed, "o-", color=colour, ms=4, linewidth=1.2, label=name)
    if horizon is not None:
        ax.set(xlabel=f"Predicted risk by time {horizon:.4g}", ylabel="Kaplan-Meier estimate")
    elif schema.classes is None:
        name = literal([schema.response])[0]
        ax.set(xlabel=f"Predicted {name}", ylabel=f"Observed {name}")
    else:
        event = f" of {literal(schema.classes)[1]}" if schema.family == "binomial" else ""
        ax.set(xlabel=f"Predicted probability{event}", ylabel="Observed share")
    are_shares = schema.classes or horizon is not None
    ends = (-0.02, 1.02) if are_shares else (*ax.get_xlim(), *ax.get_ylim())
    ax.set(xlim=(min(ends), max(ends)), ylim=(min(ends), max(ends)))
    if len(parts) > 1:
        title = first_of(len(shown), len(parts), "classes")
        ax.legend(
            loc="center left", bbox_to_anchor=(1, 0.5), frameon=False, fontsize="small", title=title
        )
    return ax


def _mixture(result: Predictor) -> Mixture:
    if not isinstance(result, Predictor):
        raise wrong_type(result, "a result that predicts, such as a model or a chosen candidate")
    return result.mixture


def _outcomes(
    result: Predictor, X: Any, y: Any, weights: Any, offset: Any
) -> tuple[list[Outcome], str]:
    """The outcomes, and words that say which rows they are of."""
    observed, predicted = result.observed_and_predicted(X, y, weights=weights, offset=offset)
    parts = outcomes(result.mixture.schema, observed, predicted)
    return parts, counted(len(parts[0].observed), "training row" if X is None else "held-out row")


def _commonest(parts: list[Outcome]) -> list[Outcome]:
    """As many classes as there are colours, in their own order."""
    order = np.argsort([-part.observed @ part.weights for part in parts], kind="stable")
    return [parts[at] for at in sorted(order[: len(COLOURS)])]


def _class_labels(parts: list[Outcome]) -> list[str]:
    return literal(("" if part.name is None else f"class {part.name}" for part in parts), 28)


def _square(ax: Axes | None, title: str, legend_inches: float = 0) -> Axes:
    """Axes for equal limits, with their diagonal."""
    ax = canvas(ax, title, 3.6 + legend_inches, 3.6)
    ax.set_box_aspect(1)
    ax.plot([0, 1], [0, 1], "--", color=GREY, linewidth=1, transform=ax.transAxes)
    return ax
