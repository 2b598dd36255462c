"""Refitting a chosen model in statsmodels, so that it takes the rows that ours takes."""

import inspect
from dataclasses import dataclass
from typing import Any

import numpy as np

from beamstep.inputs import Schema
from beamstep.results.base import Integers, pd
from beamstep.results.labels import INTERCEPT, column_names
from beamstep.results.training import Rows


def refit_in_statsmodels(
    schema: Schema, rows: Rows, columns: Integers, intercept: float, theta: float
) -> Any:
    """Return statsmodels' fitted results. The negative binomial's theta is held fixed."""
    import statsmodels.api as sm

    family, names = schema.traits, list(column_names(schema, columns))
    y, weights, offset = rows.observed.y.copy(), rows.observed.weights, rows.offset
    if weights is not None and family.statsmodels is None:
        raise ValueError(
            f"statsmodels has no weighted {family.name} model. Use model.coefficients()."
        )
    weight_type = schema.weighting.weight_type
    if weights is not None and weight_type == "sampling":
        weights = weights / weights.mean()
    x = pd.DataFrame(rows.x, columns=names)
    if _has_ones(schema):
        x.insert(0, INTERCEPT, 1.0, allow_duplicates=True)
    elif not names:
        raise ValueError(f"statsmodels can't fit a {family.name} model that has no terms.")

    if family.is_survival:
        # With our intercept in the offset, risks and the baseline are those of the mean row.
        offset = intercept + (np.zeros(len(y)) if offset is None else offset)
        event, start, strata = rows.observed.event, rows.observed.start, rows.observed.strata
        # statsmodels has a row at risk at its entry itself.
        entry = None if start is None else np.nextafter(start, np.inf)
        fitted = sm.PHReg(y, x, event, entry, strata, offset, ties="efron").fit()
    elif family.has_thresholds:
        from statsmodels.miscmodels.ordinal_model import OrderedModel

        fitted = OrderedModel(y, x, offset, distr="logit").fit(method="newton", disp=False)
    elif family.predictor_per_class:
        fitted = sm.MNLogit(y, x).fit(disp=False)
    elif family.least_squares and offset is None and weight_type != "frequency":
        fitted = (sm.OLS(y, x) if weights is None else sm.WLS(y, x, weights=weights)).fit()
    elif family.statsmodels is None:
        raise ValueError(f"statsmodels has no {family.name} model. Use model.coefficients().")
    else:
        are_precisions = family.estimates_scale and weight_type != "frequency"
        weighting = {"var_weights" if are_precisions else "freq_weights": weights}
        model = sm.GLM(y, x, family.statsmodels(sm.families, theta), offset, **weighting)
        fitted = model.fit(use_t=family.estimates_scale)

    own = getattr(fitted, "_results", fitted)
    for name in ("predict", "get_prediction"):
        if hasattr(own, name):
            shift = 0.0 if family.has_intercept else intercept
            method = _Encoding(own, name, schema, columns, list(x.columns), shift)
            setattr(fitted, name, method)
    return fitted


def _has_ones(schema: Schema) -> bool:
    return schema.traits.has_intercept and not schema.traits.has_thresholds


@dataclass(frozen=True, eq=False)
class _Encoding:
    """Stands in for a method of statsmodels' results, and encodes the `exog` that it is given.

    statsmodels alone would read columns by position, and take a missing offset as 0.
    """

    results: Any
    method: str
    schema: Schema
    columns: Integers
    names: list[str]  # of the design that statsmodels holds
    shift: float

    def __call__(self, *given: Any, **options: Any) -> Any:
        method = getattr(type(self.results), self.method)
        # A lone table is the new rows, though the first argument of a Cox model's is a time.
        is_table = len(given) == 1 and np.ndim(given[0]) != 1 and "exog" not in options
        names = ["exog"] if is_table else list(inspect.signature(method).parameters)[1:]
        options.update(zip(names, given, strict=False))
        exog = options.pop("exog", None)
        if exog is not None and options.get("transform", True) and not self._is_encoded(exog):
            x, offset = self.schema.encode(exog, options.pop("offset", None), self.columns)
            index = exog.index if isinstance(exog, pd.DataFrame) else None
            x = np.column_stack((np.ones(len(x)), x)) if _has_ones(self.schema) else x
            exog = pd.DataFrame(x, index, self.names)
            if offset is not None:
                options["offset"] = offset
        if exog is not None and self.shift:
            options["offset"] = self.shift + options.get("offset", np.zeros(len(exog)))
        return method(self.results, exog=exog, **options)

    def _is_encoded(self, exog: Any) -> bool:
        """Whether it is laid out as statsmodels' own design, and is not the user's table."""
        schema, has_ones = self.schema, _has_ones(self.schema)
        if isinstance(exog, pd.DataFrame) and list(exog.columns) == self.names:
            return has_ones or not set(schema.required(self.columns)) <= set(self.names)
        if not isinstance(exog, np.ndarray | list) or np.shape(exog)[-1] != len(self.names):
            return False
        if has_ones:
            return bool(np.all(np.asarray(exog)[..., 0] == 1))
        return len(self.names) != len(schema.encoder.widths()) or schema.formula is not None
