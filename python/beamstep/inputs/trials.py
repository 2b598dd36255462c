"""Whether events out of trials vary from row to row by more than independent trials would."""

from dataclasses import replace

import numpy as np

from beamstep import _core
from beamstep.inputs.design import Design
from beamstep.inputs.tables import Floats

# As the core tests counts: a deviate that chance seldom gives, and an excess that matters.
_CLEAR_DEVIATE, _LEAST_RATIO = 3.5, 1.1
_MOST_COLUMNS, _MOST_STEPS = 200, 30  # of the model that judges the dispersion


def allow_for_overdispersion(table: Design) -> Design:
    """If the rows clearly vary more than independent trials would, make each a cluster."""
    if table.clusters is not None or table.schema.weighting.dispersion is not None:
        return table
    groups = np.unique(table.kept_rows, return_inverse=True)[1]
    sums = [np.bincount(groups, table.row_weights * part) for part in (1, table.y)]
    trials, events = np.array(sums, np.float64)
    if len(trials) < 3 or trials.max() < 2:
        return table
    with table.naming_errors():
        fit = _pilot(table, trials, events)
    linear = table.x[:, fit["columns"]] @ fit["coefficients"][1:] + fit["coefficients"][0]
    linear += 0 if table.offset is None else table.offset[:, None]
    chance = np.empty(len(trials))
    chance[groups] = _core.inverse_link(table.schema.family, linear)[:, 0]
    # A squared residual has the mean v = m p (1 - p), and the variance v (1 - 6 v / m + 2 v).
    variance = np.maximum(trials * chance * (1 - chance), 1e-10)
    squares = (events - trials * chance) ** 2 * len(trials) / max(len(trials) - fit["rank"], 1)
    spread = variance * (1 - 6 * variance / trials + 2 * variance)
    # Pearson's sum, and the plain one, which tiny variances do not swamp.
    for scale in (1 / variance, np.ones(len(trials))):
        expected = scale @ variance
        chance_excess = _CLEAR_DEVIATE * np.sqrt(max(scale**2 @ spread, 0))
        if scale @ squares > max(_LEAST_RATIO * expected, expected + chance_excess):
            return replace(table, clusters=groups).counting_clusters()
    return table


def _pilot(table: Design, trials: Floats, events: Floats) -> "_core.Fit":
    """The fit of all terms if that leaves half the rows spare, and else of a few strong ones."""
    schema, count, control = table.schema, len(trials), _core.Control()
    data = table.core()
    terms = sorted(set(range(len(schema.term_names))) - {*schema.forced, *schema.excluded})
    if len(schema.column_names) + 1 > min(count / 2, _MOST_COLUMNS):
        scoring = _core.Scoring(criterion="aic", ebic_gamma=1, separation="keep")
        steps = min(len(terms), count // 2, _MOST_STEPS)
        models = _core.beam_search(data, 1, steps, scoring, control)["models"]
        outcomes = np.array([events, trials - events])
        saturated = np.sum(outcomes * np.log(np.maximum(outcomes, 1) / trials))
        # The rows' deviance, at its own dispersion if that is above 1, and a price for each term.
        mean = 2 * (saturated - models["log_likelihood"]) / count
        loss = count * (np.minimum(mean, 1) + np.log(np.maximum(mean, 1)))
        scores = loss + np.log(count * max(len(terms), 1)) * models["parameters"]
        best = int(np.argmin(np.where(models["parameters"] < count - 1, scores, np.inf)))
        terms = models["terms"][slice(*models["term_starts"][best : best + 2])].tolist()
    return _core.fit_each(data, [terms], control)[0]
