"""The arguments of the multi-path search and of its draws: checked, plain and picklable."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from beamstep import _core
from beamstep.inputs import Design
from beamstep.inputs.arguments import (
    RandomState,
    check_choice,
    check_integer,
    check_number,
    check_optional_integer,
    scoring_from,
    seed_from,
)
from beamstep.results.base import Integers

RESAMPLINGS = ("bootstrap", "subsample", "complementary_pairs")
_DEFAULT_DRAWS = 100
_MOST_DRAWS = 1_000_000


@dataclass(frozen=True)
class PathOptions:
    """The rules by which a forest grows."""

    K: int | None = None
    eps: float = 1e-6
    delta: float = 2.0
    L: int | None = 100
    criterion: str = "aic"
    ebic_gamma: float = 1.0
    separation: str = "keep"

    def core(self, family: str) -> _core.PathOptions:
        """Check the options, and convert them."""
        return _core.PathOptions(
            K=check_optional_integer(self.K, "K"),
            eps=check_number(self.eps, "eps", 0),
            delta=check_number(self.delta, "delta", 0, infinite=True),
            L=check_optional_integer(self.L, "L", 1),
            scoring=scoring_from(family, self.criterion, self.ebic_gamma, self.separation),
        )

    def settings(self) -> dict[str, Any]:
        return dict(vars(self))


@dataclass(frozen=True, eq=False)
class DrawOptions:
    """Which rows each draw holds. Rows are numbered as in the design."""

    resampling: str
    B: int
    fraction: float | None
    seed: int
    strata: Integers | None = None
    clusters: Integers | None = None
    block_length: int | None = None
    resamples: tuple[Integers, ...] = ()

    @classmethod
    def checked(
        cls,
        design: Design,
        *,
        B: int = _DEFAULT_DRAWS,
        resampling: str = "bootstrap",
        resample_fraction: float | None = None,
        random_state: RandomState = None,
        strata: Any = None,
        clusters: Any = None,
        block_length: int | None = None,
        resamples: Iterable[Any] | None = None,
    ) -> Self:
        """From the arguments of `stability`, which number and label rows as the user gave them."""
        B = check_integer(B, "B", 1, _MOST_DRAWS)
        check_choice(resampling, "resampling", RESAMPLINGS)
        if resamples is not None:
            others = {
                "resampling": None if resampling == "bootstrap" else resampling,
                "resample_fraction": resample_fraction,
                "strata": strata,
                "clusters": clusters,
                "block_length": block_length,
            }
            draws = _given_draws(design, resamples, B, others)
            return cls(resampling, len(draws), None, 0, resamples=draws)
        if block_length is not None and (strata is not None or clusters is not None):
            raise ValueError("block_length can't be combined with strata or clusters. Choose one.")
        return cls(
            resampling,
            B,
            _fraction(resample_fraction, resampling),
            seed_from(random_state),
            _label_numbers(design, strata, "strata"),
            _label_numbers(design, clusters, "clusters"),
            check_optional_integer(block_length, "block_length", 1, design.n_rows - 1),
        )

    @property
    def count(self) -> int:
        return 2 * self.B if self.resampling == "complementary_pairs" else self.B

    def core(self) -> _core.DrawOptions:
        return _core.DrawOptions(
            resampling=self.resampling,
            B=self.B,
            fraction=self.fraction,
            seed=self.seed,
            strata=self.strata,
            clusters=self.clusters,
            block_length=self.block_length or 0,
            resamples=self.resamples,
        )

    def settings(self) -> dict[str, Any]:
        """What a result records: nothing that has a value for each row."""
        return {
            "resampling": "given" if self.resamples else self.resampling,
            "B": self.B,
            "resample_fraction": self.fraction,
            "random_state": None if self.resamples else self.seed,
            "n_strata": None if self.strata is None else int(self.strata.max()) + 1,
            "n_clusters": None if self.clusters is None else int(self.clusters.max()) + 1,
            "block_length": self.block_length,
        }


def check_thresholds(Delta: float, tau: float) -> tuple[float, float]:
    return check_number(Delta, "Delta", 0, infinite=True), check_number(tau, "tau", 0, 1)


def _fraction(given: float | None, resampling: str) -> float:
    if given is None:
        return 0.8 if resampling == "bootstrap" else 0.5
    most = 0.5 if resampling == "complementary_pairs" else 1
    return check_number(given, "resample_fraction", maximum=most, above=0)


def _given_draws(
    design: Design, resamples: Iterable[Any], B: int, others: dict[str, Any]
) -> tuple[Integers, ...]:
    for name, value in others.items():
        if value is not None:
            raise ValueError(f"resamples are the draws themselves, so leave out {name}.")
    if not isinstance(resamples, Iterable) or hasattr(resamples, "columns"):
        raise TypeError("resamples must be a list or array with one list of row numbers a draw.")
    draws = tuple(design.renumber(rows, f"resamples[{at}]") for at, rows in enumerate(resamples))
    if not draws:
        raise ValueError("resamples must hold at least one draw.")
    if B not in (_DEFAULT_DRAWS, len(draws)):
        raise ValueError(f"B is {B}, but resamples holds {len(draws)} draws. Leave B out.")
    return draws


def _label_numbers(design: Design, labels: Any, name: str) -> Integers | None:
    """Number the labels in order of appearance, so that renaming them changes no draw."""
    if labels is None:
        return None
    numbers: dict[Any, int] = {}
    values = design.align(labels, name).tolist()
    return np.array([numbers.setdefault(value, len(numbers)) for value in values], dtype=np.int32)
