"""What results say of weights, clusters, overdispersion and missing values."""

from __future__ import annotations

import numpy as np

from beamstep import _core
from beamstep.inputs import Schema
from beamstep.results.base import Floats, pd
from beamstep.results.printing import counted, listed


def describe_weighting(schema: Schema) -> list[str]:
    """Sentences on how the rows count, and on what the scores were corrected by."""
    weighting, effects = schema.weighting, schema.weighting.effects
    lines = _describe_gaps(schema)
    if weighting.weight_type == "frequency":
        lines.append("The weights are frequencies, so each individual counts as a row.")
    if weighting.dispersion not in (None, 1):
        lines.append(
            f"A dispersion of {weighting.dispersion:g} divides the log-likelihood in scores, and "
            "multiplies variances that are not robust."
        )
    if effects and effects.by_term:
        values = np.delete(effects.by_term, [*schema.forced, *schema.excluded])
        missing = "missing information" if schema.n_imputations else ""
        causes = " and ".join(filter(None, (_causes(schema, effects.overdispersion), missing)))
        least, most = f"{values.min():.3g}", f"{values.max():.3g}"
        size = least if least == most else f"{least} to {most} (median {np.median(values):.3g})"
        lines.append(
            f"Scores are corrected for {causes}: the evidence "
            f"for a term is divided by its design effect, {size}. aic is not corrected."
        )
    return lines


def _describe_gaps(schema: Schema) -> list[str]:
    if not (gaps := schema.gaps) or not gaps.counts:
        return []
    where = listed([f"{name} ({count:,})" for name, count in gaps.counts.items()])
    if gaps.n_imputations:
        return [f"Missing values have {gaps.n_imputations} imputations: {where}."]
    return [f"Missing values have an indicator or a level of their own: {where}."]


def describe_errors(schema: Schema, fit: _core.Fit) -> list[str]:
    lines = ["The imputations are pooled by Rubin's rules."] if schema.n_imputations else []
    if fit.get("robust_units"):
        lines.append(f"Standard errors are robust to {_causes(schema, fit['overdispersion'])}.")
    return lines


def effect_table(schema: Schema) -> pd.Series:
    effects = schema.weighting.effects
    values = (effects and effects.by_term) or schema.weighting.dispersion or 1.0
    every = pd.Series(values, pd.Index(schema.term_names, name="term"), name="design_effect")
    return every.drop([schema.term_names[term] for term in (*schema.forced, *schema.excluded)])


def corrected_bic(schema: Schema, models: _core.Models) -> Floats:
    """With the log-likelihood divided by the common design effect."""
    weighting = schema.weighting
    common = weighting.effects.common if weighting.effects else weighting.dispersion or 1
    return models["bic"] + 2 * models["log_likelihood"] * (1 - 1 / common)


def _causes(schema: Schema, overdispersion: float) -> str:
    weighting = schema.weighting
    causes = {
        "sampling weights": weighting.weight_type == "sampling",
        counted(weighting.n_clusters, "cluster"): weighting.n_clusters > 0,
        f"overdispersion (Pearson's dispersion is {overdispersion:.3g})": overdispersion > 1,
    }
    return " and ".join(cause for cause, applies in causes.items() if applies)
