"""What a method is, and how a public function runs one."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from functools import cache
from typing import Any, ClassVar, Generic, Self, TypeVar

from beamstep import _core
from beamstep.chunked import prepare_any
from beamstep.execution import Execution
from beamstep.inputs import DataOptions, Design, Schema, prepare
from beamstep.inputs.arguments import check_choice, check_number
from beamstep.inputs.preparation import is_survival
from beamstep.inputs.weighting import DesignEffects
from beamstep.methods.glossary import documented
from beamstep.methods.information import with_missing_information
from beamstep.results.base import Result
from beamstep.results.notes import warn
from beamstep.results.prediction import Predictor
from beamstep.results.recipe import Recipe

Found = TypeVar("Found", bound=Result)
Function = TypeVar("Function", bound=Callable[..., Any])

CRITERIA = ("aic", "aicc", "bic", "ebic", "ebicc")
SEPARATIONS = ("keep", "exclude")


@dataclass(frozen=True, eq=False, kw_only=True)
class Method(Generic[Found]):
    """All that decides a result, but for the rows. Declare subclasses with this same decorator.

    The fields are the user's arguments, under their public names, and the one home of their
    defaults. Labels of rows stay as the user gave them, so a method runs on any of those rows.
    """

    takes_chunks: ClassVar[bool] = True  # whether a summary can stand in for the rows
    yields: ClassVar[type[Result] | None] = Predictor  # the kind that `candidates` returns

    @classmethod
    @cache
    def arguments(cls) -> frozenset[str]:
        return frozenset(field.name for field in fields(cls) if field.init)

    @classmethod
    def among(cls, given: Mapping[str, Any]) -> Self:
        """Build it from those of `given` that are its arguments."""
        return cls(**{name: given[name] for name in cls.arguments() & given.keys()})

    @classmethod
    def call(
        cls, X: Any, y: Any, n_jobs: Any, progress: Any, options: DataOptions, **own: Any
    ) -> Found:
        """The body of a public function, which passes all its arguments as `**locals()`."""
        method, execution = cls(**own), Execution(n_jobs, progress)
        result = method.run(method.prepare(X, y, execution, options), execution)
        warn(getattr(result, "warnings", ()))
        return result

    def prepare(self, X: Any, y: Any, execution: Execution, options: DataOptions) -> Design:
        self.check_data_options(options)
        strata = self.by_row().get("strata")
        if strata is not None and is_survival(X, y, options):
            options = {**options, "strata": strata}  # they are the model's, and not only the draws'
        if self.takes_chunks:
            return prepare_any(X, y, execution, options, **self.by_row())
        return prepare(X, y, **options)

    def run(self, design: Design, execution: Execution) -> Found:
        """The result's warnings are left for the caller to raise."""
        with design.naming_errors():
            result = self._run(self.weigh(design, execution), execution)
        vars(result)["specification"] = self
        if self.yields:
            Recipe.begin(result, self.matching(result), design, execution)
        return result

    def _run(self, design: Design, execution: Execution) -> Found:
        raise NotImplementedError

    def settle_weights(self, design: Design) -> Design:
        """Give weights of no stated type the one that this method takes."""
        return design.weighted(design.schema.weighting.for_search(design, design.schema.traits))

    def weigh(self, design: Design, execution: Execution) -> Design:
        """The design that the method runs on."""
        return self.settle_weights(design).stacked()

    def check_data_options(self, options: DataOptions) -> None:
        """Refuse those that the method can't honour."""

    def by_row(self) -> dict[str, Any]:
        """The arguments that refer to single rows."""
        return {}

    def candidates(self, result: Found) -> Any:
        """What of a result predicts: one predictor, or several that held-out rows must judge."""
        return result

    def matching(self, result: Found) -> Self:
        """The method that gives the same candidates as `result` has, on other rows."""
        return self

    def for_prediction(self, uses_draws: bool) -> "Method[Any]":
        """This method, less the work that its predictions don't need."""
        return self


@dataclass(frozen=True, eq=False, kw_only=True)
class Scored(Method[Found]):
    """A method that ranks models by an information criterion."""

    criterion: str = "aic"
    ebic_gamma: float | None = 1.0
    separation: str = "keep"

    def weigh(self, design: Design, execution: Execution) -> Design:
        """Estimate the design effects once, for every stage of the search and for its summary."""
        design = super().weigh(design, execution)
        weighting, one = design.schema.weighting, design.unstacked
        if weighting.lacks_effects(design.schema.traits):
            first = design if one is None else replace(one, x=design.x[: one.n_rows])
            with execution.control("Design effects") as control:
                effects = DesignEffects.of(*_core.design_effects(first.core(), control))
            design = design.weighted(replace(weighting, effects=effects))
        return design if one is None else with_missing_information(design, execution)

    def scoring(self, schema: Schema) -> _core.Scoring:
        """Check the options, and refuse one that would have no effect."""
        criterion = check_choice(self.criterion, "criterion", CRITERIA)
        separation = check_choice(self.separation, "separation", SEPARATIONS)
        gamma = 1.0 if self.ebic_gamma is None else check_number(self.ebic_gamma, "ebic_gamma", 0)
        if gamma != 1 and criterion not in ("ebic", "ebicc"):
            raise ValueError(f"ebic_gamma needs criterion='ebic', but criterion is {criterion!r}.")
        if separation != "keep" and schema.traits.least_squares:
            raise ValueError(
                f"separation has no meaning for family={schema.family!r}. Leave it out."
            )
        return _core.Scoring(criterion=criterion, ebic_gamma=gamma, separation=separation)

    def scored_by(self) -> dict[str, Any]:
        """The options as a summary prints them: None where one is at its default."""
        gamma = self.ebic_gamma
        return {
            "criterion": self.criterion,
            "ebic_gamma": None if gamma is None or gamma == Scored.ebic_gamma else float(gamma),
            "separation": None if self.separation == Scored.separation else self.separation,
        }


def runs(method: type[Method[Any]]) -> Callable[[Function], Function]:
    """Mark the public function of a method, by which users name it to `cross_validate`."""

    def mark(function: Function) -> Function:
        vars(function)["method"] = method
        return documented(function)

    return mark


def require_least_squares(schema: Schema, name: str) -> None:
    if not schema.traits.least_squares:
        raise ValueError(
            f"{name} is for family='gaussian', not {schema.family!r}. "
            "beam_search and occams_window take every family."
        )
