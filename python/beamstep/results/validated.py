"""A result with nothing to tune, and its error when its method is repeated on folds."""

from __future__ import annotations

from beamstep.results.base import (
    Result,
    forward,
    pd,
    table,
)
from beamstep.results.prediction import Predictor
from beamstep.results.printing import Printout, Section


class CrossValidated(Predictor):
    """What `cross_validate` gives for a method that has no size or penalty to choose.

    Attributes:
        result: What the method returns on all rows.
        predictor: What of it predicts: the result itself, or the best model of a forest or of an
            analysis in which no model is plausible.
        error: The family's loss on the held-out rows, averaged over the folds.
        standard_error: Of that mean, from the spread of the folds.
        source: The folds, in words.
    """

    result: Result
    predictor: Predictor
    error: float
    standard_error: float
    source: str

    schema = forward("predictor.schema")
    mixture = forward("predictor.mixture")
    details = forward("result.details")
    _member_fits = forward("predictor._member_fits")
    _uses_draws = forward("result._uses_draws")
    _training = forward("predictor._training")
    _keeper = forward("predictor._keeper")

    @property
    def warnings(self) -> tuple[str, ...]:
        """Those of `result`."""
        return tuple(getattr(self.result, "warnings", ()))

    @table
    def errors(self) -> pd.DataFrame:
        """`error` and `standard_error` in one row, to set beside a `Candidate`'s."""
        return pd.DataFrame({"error": [self.error], "standard_error": [self.standard_error]})

    def summary(self) -> Printout:
        """Return what printing this result shows: text or, in a notebook, HTML."""
        line = (
            f"Repeated on {self.source}, the method's {self.schema.traits.loss_name} is "
            f"{self.error:.4g}, with standard error {self.standard_error:.2g}."
        )
        body = self.result.summary().body
        return Printout(Section("Cross-validation", (line,)), *body, warnings=self.warnings)


def validation_section(
    result: Predictor,
    table: pd.DataFrame | None = None,
    horizon: float | None = None,
    effort: float | None = 1,
) -> Section:
    """What a report and the command show: this table, or a new one, or why there is none."""
    if table is None:
        try:
            table = result.validate(horizon=horizon, effort=effort, random_state=0)
        except ValueError as refusal:
            return Section("Validation", (f"There are no validated figures. {refusal}",))
    return Section("Validation", (table.attrs["note"],), table)
