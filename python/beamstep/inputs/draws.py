"""How rows are resampled: the user's arguments, and the draws that they mean for a design."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from beamstep import _core
from beamstep.inputs.arguments import (
    RandomState,
    check_choice,
    check_integer,
    check_number,
    check_optional_integer,
    seed_from,
)
from beamstep.inputs.design import Design
from beamstep.inputs.weighting import number_labels

Integers = NDArray[np.integer[Any]]
RESAMPLINGS = ("bootstrap", "subsample", "complementary_pairs")
_MOST_DRAWS = 1_000_000


@dataclass(frozen=True, eq=False)
class Draws:
    """Which rows each draw holds, numbered as in the design. Unlike the core's, it pickles."""

    resampling: str
    B: int
    fraction: float | None
    seed: int
    strata: Integers | None = None
    clusters: Integers | None = None
    block_length: int = 0
    resamples: tuple[Integers, ...] = ()
    stack: tuple[int, int] | None = None  # (copies, the rows of each), of stacked imputations

    def core(self) -> _core.DrawOptions:
        own = dict(vars(self))
        del own["stack"]
        if self.stack is None:
            return _core.DrawOptions(**own)
        # A row's copies stay together: as a cluster, or in draws that are written out.
        copies, count = self.stack
        rows, drawn = np.arange(count), self.resamples
        if self.block_length:
            blocks = _core.DrawOptions(**own)
            drawn = tuple(
                rows.repeat(_core.draw_counts(blocks, count, draw)) for draw in range(self.count)
            )
        if drawn:
            starts = count * np.arange(copies)
            resamples = [np.add.outer(starts, each).ravel() for each in drawn]
            own.update(block_length=0, resamples=resamples)
        else:
            own["clusters"] = np.tile(rows if self.clusters is None else self.clusters, copies)
            own["strata"] = None if self.strata is None else np.tile(self.strata, copies)
        return _core.DrawOptions(**own)

    @property
    def count(self) -> int:
        return 2 * self.B if self.resampling == "complementary_pairs" else self.B

    def settings(self) -> dict[str, Any]:
        """What a result records: nothing that has a value for each row."""
        return {
            "resampling": "given" if self.resamples else self.resampling,
            "B": self.B,
            "resample_fraction": self.fraction,
            "random_state": None if self.resamples else self.seed,
            "n_strata": None if self.strata is None else int(self.strata.max()) + 1,
            "n_clusters": None if self.clusters is None else len(np.unique(self.clusters)),
            "block_length": self.block_length or None,
        }


@dataclass(frozen=True, eq=False, kw_only=True)
class Resampling:
    """The arguments of `stability`, which number and label rows as the user gave them."""

    B: int = 100
    resampling: str = "bootstrap"
    resample_fraction: float | None = None
    random_state: RandomState = None
    strata: Any = None
    block_length: int | None = None
    resamples: Iterable[Any] | None = None

    def __post_init__(self) -> None:
        """Settle the seed, and copy what the user could change, so that every run is the same."""
        own = vars(self)
        own["random_state"] = seed_from(self.random_state)
        own["strata"] = private(self.strata)
        if (given := self.resamples) is not None:
            if not isinstance(given, Iterable) or hasattr(given, "columns"):
                raise TypeError(
                    "resamples must be a list or array with one list of row numbers a draw."
                )
            own["resamples"] = tuple(map(np.array, given))

    def by_row(self) -> dict[str, Any]:
        return {
            "strata": self.strata,
            "block_length": self.block_length,
            "resamples": self.resamples,
        }

    def draws(self, design: Design) -> Draws:
        if (one := design.unstacked) is not None:
            return replace(self.draws(one), stack=(one.schema.n_imputations, one.n_rows))
        B = check_integer(self.B, "B", 1, _MOST_DRAWS)
        check_choice(self.resampling, "resampling", RESAMPLINGS)
        if self.resamples is not None:
            return self._given_draws(design, self.resamples)
        strata, clusters = self._groups(design)
        if self.block_length is not None and not (strata is None and clusters is None):
            raise ValueError("block_length can't be combined with strata or clusters. Choose one.")
        return Draws(
            self.resampling,
            B,
            _fraction(self.resample_fraction, self.resampling),
            cast(int, self.random_state),
            strata,
            clusters,
            check_optional_integer(self.block_length, "block_length", 1, design.n_rows - 1) or 0,
        )

    def _groups(self, design: Design) -> tuple[Integers | None, Integers | None]:
        """The strata and the clusters of the draws. A Cox model's own strata serve if they can."""
        clusters = design.clusters
        if design.schema.strata.by_event:
            return number_labels(np.asarray(design.event)), clusters
        if design.strata is None:
            given = None if self.strata is None else design.align(self.strata, "strata")
            return None if given is None else number_labels(given), clusters
        if self.block_length is not None:
            return None, clusters
        if (sets := design.matched_sets()) is not None:
            return None, sets
        return number_labels(design.strata) if design.nests_clusters() else None, clusters

    def _given_draws(self, design: Design, given: Iterable[Any]) -> Draws:
        scheme = None if self.resampling == Resampling.resampling else self.resampling
        others = {"resampling": scheme, "resample_fraction": self.resample_fraction}
        for name, value in (others | self.by_row()).items():
            gives_baselines = name == "strata" and design.strata is not None
            if value is not None and name != "resamples" and not gives_baselines:
                raise ValueError(f"resamples are the draws themselves, so leave out {name}.")
        draws = tuple(design.renumber(rows, f"resamples[{at}]") for at, rows in enumerate(given))
        if not draws:
            raise ValueError("resamples must hold at least one draw.")
        if self.B not in (Resampling.B, len(draws)):
            raise ValueError(f"B is {self.B}, but resamples holds {len(draws)} draws. Leave B out.")
        return Draws(self.resampling, len(draws), None, 0, resamples=draws)


def private(labels: Any) -> Any:
    """A copy of a list, an array or a Series."""
    return labels.copy() if hasattr(labels, "copy") else labels


def _fraction(given: float | None, resampling: str) -> float:
    if given is None:
        return 0.8 if resampling == "bootstrap" else 0.5
    most = 0.5 if resampling == "complementary_pairs" else 1
    return check_number(given, "resample_fraction", maximum=most, above=0)
