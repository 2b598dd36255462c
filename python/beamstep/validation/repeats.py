"""Dealing the rows into folds several times over, with related rows kept together."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from beamstep.families import Family
from beamstep.inputs import Design
from beamstep.inputs.arguments import check_integer
from beamstep.results.base import Floats, Integers
from beamstep.validation.folds import Split, are_random, check_classes, fold_splits

# A fold's model lacks 1/20 of the rows, so it predicts almost as well as the model of all of them.
_FOLDS = 20


class Fold(NamedTuple):
    repeat: int
    design: Design  # whose rows it numbers
    held_out: Integers
    gap: int = 0  # rows this near to a held-out one don't train either

    @property
    def split(self) -> Split:
        trains = np.ones(self.design.n_rows, dtype=bool)
        trains[self.held_out] = False
        if self.gap:
            for run in np.split(self.held_out, 1 + np.flatnonzero(np.diff(self.held_out) > 1)):
                trains[max(0, run[0] - self.gap) : run[-1] + 1 + self.gap] = False
        return np.flatnonzero(trains), self.held_out


@dataclass(frozen=True, eq=False)
class Units:
    """The parts of the data that are independent of each other."""

    name: str
    of_key: Integers  # by `_keys`
    sizes: Floats  # by unit: the individuals that it stands for

    @classmethod
    def of(cls, design: Design, block_length: int | None, labels: Any) -> Self:
        """`labels` are the user's folds, which are taken to keep related rows together."""
        name, numbers = "rows", np.arange(design.n_rows)
        if design.clusters is not None:
            name, numbers = "clusters", design.clusters
        elif block_length is not None:
            name, numbers = "blocks", numbers // block_length
        elif labels is not None:
            name, numbers = "folds", design.align(labels, "folds")
        distinct, numbers = np.unique(numbers, return_inverse=True)
        is_table = name == "rows" and design.n_observations > design.n_rows
        of_key = np.zeros(2 * design.n_given, np.intp)
        of_key[_keys(design)] = numbers
        return cls(name, of_key, design.row_weights if is_table else np.ones(len(distinct)))

    def held_out_by(self, fold: Fold) -> Integers:
        return self.of_key[_keys(fold.design)[fold.held_out]]

    @property
    def count(self) -> int:
        return int(self.sizes.sum())

    def default_folds(self, family: Family) -> int:
        """Where pairs are ranked, a fold needs two units."""
        ranks = family.is_survival or family.response == "binary"
        return max(2, min(_FOLDS, self.count // 2 if ranks else self.count))


def _keys(design: Design) -> Integers:
    """By position in the user's data, where a row of trials is two: its events, and the others."""
    return np.asarray(2 * design.kept_rows + (design.y == 1))


def deal(
    design: Design, folds: Any, repeats: int, block_length: int | None, seed: int
) -> list[Fold]:
    """`folds` is a number, or a label for each row."""
    dealt = []
    for repeat, own in enumerate(
        np.random.default_rng(seed).integers(2**63, size=repeats).tolist()
    ):
        gap = block_length if block_length and are_random(folds) else 0
        rows, splits = fold_splits(
            design, _stretches(design, folds, gap, own) if gap else folds, own
        )
        check_classes(rows, splits)
        dealt += [Fold(repeat, rows, held_out, gap) for _, held_out in splits]
    return dealt


def _stretches(design: Design, folds: int, block_length: int, seed: int) -> Integers:
    """Labels that make each fold a run of whole blocks. The first starts at a random one."""
    block_of_row = np.arange(design.n_rows) // block_length
    if check_integer(folds, "folds", 2) > (blocks := int(block_of_row[-1]) + 1):
        raise ValueError(f"folds is {folds}, but there are only {blocks} blocks.")
    start, labels = np.random.default_rng(seed).integers(blocks), np.zeros(design.n_given, np.intp)
    labels[design.kept_rows] = (block_of_row - start) % blocks * folds // blocks
    return labels
