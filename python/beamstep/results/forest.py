"""The models that a search found, by size and then by score."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from beamstep import _core
from beamstep.execution import Execution
from beamstep.inputs import Design, Schema
from beamstep.results import labels
from beamstep.results.base import Floats, Integers, Result, table
from beamstep.results.model import Model
from beamstep.results.notes import perfect_note, warning_sections
from beamstep.results.plotting import SearchPlots
from beamstep.results.prediction import are_positions
from beamstep.results.printing import Printout, Section, counted
from beamstep.results.training import Training

if TYPE_CHECKING:
    import pandas as pd

_STOP_SENTENCES = {
    "size_reached": "The search reached its limit on size (K); larger models may score better.",
    "no_improvement": "The search stopped because no further term improved the score.",
    "no_terms_left": "The search stopped because no term was left to add.",
    "perfect_fit": "The search stopped because every model of its last step fits perfectly.",
    "exhausted": "The search was exact and finished: no better model exists.",
    "time_limit": "The search ran out of time: these are the best models found, not proven so.",
}


@dataclass(frozen=True, eq=False, repr=False)
class Forest(Result, SearchPlots):
    """A model's position is its row in `all_models`, and its entry in the core's `arrays`."""

    schema: Schema
    arrays: _core.Models
    step_counts: Integers  # steps x (parents, candidates, survivors, cut)
    stop_reason: str
    n_rejected: int  # candidates with no residual degree of freedom, valid fit or defined score
    n_rows: int
    n_dropped: int
    settings: dict[str, Any]  # the arguments of the search, by name
    warnings: tuple[str, ...]
    training: Training | None
    fits: dict[str, _core.Fit] = field(default_factory=dict)  # so far, by position as text

    @classmethod
    def from_core(
        cls,
        design: Design,
        found: _core.Forest,
        settings: dict[str, Any],
        execution: Execution,
        notes: tuple[str, ...] = (),
    ) -> Self:
        """Wrap a search's output. Its `warnings` are `notes`, and one on any perfect fit."""
        schema, arrays = design.schema, found["models"]
        if np.count_nonzero(arrays["perfect"]):
            smallest = labels.term_names(schema, _terms(arrays, int(arrays["perfect"].argmax())))
            notes = (*notes, perfect_note(schema.family, smallest))
        return cls(
            schema=schema,
            arrays=arrays,
            step_counts=found["steps"],
            stop_reason=found["stop_reason"],
            n_rejected=found["rejected"],
            n_rows=design.n_rows,
            n_dropped=design.n_dropped,
            settings=settings,
            warnings=notes,
            training=Training.keep(design, np.bincount(arrays["terms"]).nonzero()[0], execution),
        )

    def __len__(self) -> int:
        return len(self.scores)

    @property
    def scores(self) -> Floats:
        return self.arrays["score"]

    @property
    def sizes(self) -> Integers:
        """The number of terms in each model, not counting the forced ones."""
        return np.diff(self.arrays["term_starts"])

    @property
    def perfect(self) -> np.ndarray:
        """Whether each model fits y exactly, or separates the classes completely."""
        return self.arrays["perfect"]

    @property
    def criterion(self) -> str:
        return str(self.settings.get("criterion", "aic"))

    @table
    def all_models(self) -> pd.DataFrame:
        """variables, size, score and aic of every model, by size and then by score."""
        return self.describe(np.arange(len(self)))

    @property
    def frontiers(self) -> tuple[pd.DataFrame, ...]:
        """The rows of `all_models` that survived step 1, step 2, and so on."""
        return tuple(models for size, models in self.all_models.groupby("size") if size > 0)

    @table
    def steps(self) -> pd.DataFrame:
        """Each step's parents, candidates and survivors, and whether L cut any models."""
        import pandas as pd

        index = pd.RangeIndex(1, len(self.step_counts) + 1, name="step")
        names = ["parents", "candidates", "survivors", "cut"]
        frame = pd.DataFrame(self.step_counts, index=index, columns=names).astype({"cut": bool})
        best = pd.Series(self.scores).groupby(self.sizes).min()
        return frame.assign(best_score=best.reindex(index))

    def terms(self, position: int) -> Integers:
        """The numbers of a model's terms, without the forced ones."""
        return _terms(self.arrays, position)

    def variables(self, position: int) -> tuple[str, ...]:
        """The names of a model's terms, with the forced ones."""
        return labels.term_names(self.schema, self.terms(position).tolist())

    def describe(self, positions: Integers) -> pd.DataFrame:
        """Some rows of `all_models`, numbered afresh."""
        import pandas as pd

        return pd.DataFrame(
            {
                "variables": pd.Series([self.variables(each) for each in positions], dtype=object),
                "size": self.sizes[positions],
                "score": self.scores[positions],
                "aic": self.arrays["aic"][positions],
            }
        )

    def model(self, index: int) -> Model:
        """The model in this row of `all_models`, fitted."""
        return self.fitted([check_index(index, len(self), "index")])[0]

    def best_model(self) -> Model:
        """The model of lowest score, fitted."""
        return self.model(int(self.scores.argmin()))

    def fitted(self, positions: Iterable[int]) -> list[Model]:
        """Several models, fitted in one pass over the rows and remembered."""
        keys = [str(position) for position in positions]
        if missing := [key for key in keys if key not in self.fits]:
            if self.training is None and not self.fits:
                raise ValueError("A beam's forest keeps no rows to fit. Use the beam's model().")
            if self.training is None:
                raise ValueError(
                    f"Model {missing[0]} of the forest was not saved, and a loaded result has no "
                    "rows to fit it to. Save the forest by itself to keep every model."
                )
            term_sets = [self.terms(int(key)) for key in missing]
            fits = self.training.fit_each(self.schema, term_sets)
            self.fits.update(zip(missing, fits, strict=True))
        return [Model(self.schema, self.fits[key], self.n_dropped, self.training) for key in keys]

    def without_rows(self, positions: Iterable[int]) -> Self:
        """A copy for saving, in which the given models are already fitted."""
        if self.training is None:
            return self
        wanted = list(positions)
        fits = {str(at): model.fit for at, model in zip(wanted, self.fitted(wanted), strict=True)}
        return replace(self, training=None, fits=fits)

    def overview(self) -> tuple[str, ...]:
        """Sentences on the data, the size of the search and why it stopped."""
        terms = self.schema.n_candidates
        lines = [
            *labels.describe_data(self.schema, self.n_rows, self.n_dropped),
            f"{counted(len(self), 'model')} from {counted(terms, 'candidate term')}; "
            f"the best {self.criterion.upper()} is {self.scores.min():.2f}.",
            _STOP_SENTENCES[self.stop_reason],
        ]
        if cut := int(self.step_counts[:, 3].sum()):
            lines.append(f"L cut models at {counted(cut, 'step')}; raise L to keep them.")
        if self.n_rejected:
            lines.append(f"{counted(self.n_rejected, 'candidate')} had no valid fit or score.")
        return tuple(lines)

    def summary(self) -> Printout:
        best = np.argsort(self.scores, kind="stable")[:5]
        steps = (Section("Steps", table=self.steps),) if len(self.step_counts) else ()
        return Printout(
            (
                Section("Forest of models", self.overview()),
                *steps,
                Section("Best models", table=self.describe(best).set_axis(best)),
                *warning_sections(self.warnings),
            )
        )

    def _for_saving(self) -> Self:
        return self.without_rows(range(len(self)))

    def _is_consistent(self) -> bool:
        arrays: dict[str, Any] = dict(self.arrays)
        numbers = ("parent", "parameters", "log_likelihood", "deviance", "aic", "bic", "perfect")
        starts = self.arrays["term_starts"]
        return (
            all(arrays[name].shape == (len(starts) - 1,) for name in ("score", *numbers))
            and are_positions(self.arrays["terms"], len(self.schema.term_names))
            and are_positions(starts, len(self.arrays["terms"]) + 1)
            and are_positions(self.arrays["parent"] + 1, len(self) + 1)
            and bool(np.all(self.sizes >= 0))
            and self.step_counts.shape[1:] == (4,)
            and all(model._is_consistent() for model in self.fitted(map(int, self.fits)))
        )


def check_index(index: int, count: int, name: str) -> int:
    """A position among `count` models; as in a list, -1 is the last."""
    if isinstance(index, bool) or not isinstance(index, int | np.integer):
        raise TypeError(f"{name} must be an integer, not {index!r}.")
    if not -count <= index < count:
        raise ValueError(f"{name} is {index}, but the models are numbered 0 to {count - 1}.")
    return int(index) % count


def _terms(arrays: _core.Models, position: int) -> Integers:
    starts = arrays["term_starts"]
    return arrays["terms"][starts[position] : starts[position + 1]]
