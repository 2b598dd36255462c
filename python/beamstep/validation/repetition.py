"""Repeating all that made a predictor, on each fold."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

from beamstep.execution import Execution
from beamstep.inputs import Design
from beamstep.results.prediction import Predictor
from beamstep.results.recipe import Recipe
from beamstep.results.training import NOT_PICKLED, RowsUnavailable
from beamstep.validation.folds import Splits, are_random, fold_rows
from beamstep.validation.repeats import Fold, Units, deal

Verdict = TypeVar("Verdict")
# Of (a fold's predictor, its training rows, its held-out rows).
Judge = Callable[[Predictor, Design, Design], Verdict]


@dataclass(frozen=True, eq=False)
class Repetition:
    recipe: Recipe
    design: Design
    units: Units
    labels: Any  # a fold for each row, if the user gave them
    block_length: int | None

    @classmethod
    def of(cls, predictor: Predictor, folds: Any = None) -> Self:
        """Labels that were given to `cross_validate` are used again, unless `folds` has others."""
        recipe: Recipe | None = predictor.recipe
        if recipe is None:
            if predictor.holds_rows:
                raise ValueError(
                    "This model was picked by its row, or by stability scores from elsewhere, and "
                    "a fold can't repeat that. Validate best_model(), or a result of select or "
                    "multipath_aic, or one of its models."
                )
            raise RowsUnavailable("a result that was loaded from a file has no rows")
        if recipe.training is None:
            raise RowsUnavailable(NOT_PICKLED)
        if recipe.training.summary is not None:
            raise ValueError(
                "A result that was computed in chunks has no rows to make folds of. Give held-out "
                "rows to evaluate(), or run the analysis in memory."
            )
        design = recipe.training.design()
        given = getattr(recipe.method, "folds", None) if folds is None else folds
        labels = None if are_random(given) or isinstance(given, Splits) else given
        block_length = recipe.method.by_row().get("block_length")
        units = Units.of(design, block_length, labels)
        return cls(recipe, design, units, labels, block_length)

    def deal(self, folds: Any, repeats: int, seed: int) -> list[Fold]:
        """Without labels, `folds` is a number, or None for the default."""
        if self.labels is not None:
            return deal(self.design, self.labels, 1, self.block_length, seed)
        folds = self.units.default_folds(self.design.schema.traits) if folds is None else folds
        return deal(self.design, folds, repeats, self.block_length, seed)

    def run(self, judge: Judge[Verdict], folds: list[Fold], execution: Execution) -> list[Verdict]:
        # Each fold has its rows, so that the recipe need not carry them to a backend.
        shared = judge, replace(self.recipe, training=None)
        return list(execution.map(_run_fold, shared, folds, "Validation"))


def _run_fold(shared: tuple[Judge[Verdict], Recipe], fold: Fold, execution: Execution) -> Verdict:
    judge, recipe = shared
    with fold_rows(fold.design, fold.split) as (training, held_out):
        return judge(recipe.follow(training, execution), training, held_out)
