"""Dealing rows into folds."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np

from beamstep.inputs import Design
from beamstep.inputs.arguments import check_integer
from beamstep.inputs.folding import split_design
from beamstep.results.base import Integers

Split: TypeAlias = tuple[Integers, Integers]  # training rows, held-out rows
_DEFAULT_FOLDS = 10
_FEW_INDIVIDUALS = 1_000_000  # are dealt one by one, just as their expanded rows would be


@dataclass(frozen=True, eq=False)
class Splits:
    """Those of a scikit-learn splitter, which numbers the rows as the user gave them."""

    given: tuple[Split, ...]

    def of(self, design: Design) -> list[Split]:
        splits: list[Split] = [
            (design.renumber(training, "cv"), design.renumber(held_out, "cv"))
            for training, held_out in self.given
        ]
        # Missing values or weights of zero may take all the rows that a split holds out.
        if usable := [split for split in splits if len(split[1])]:
            return usable
        raise ValueError("cv holds out no complete row of positive weight. Give other splits.")


def are_random(folds: Any) -> bool:
    return not isinstance(folds, Splits | list | tuple) and np.ndim(folds) == 0


def fold_splits(design: Design, folds: Any, seed: int) -> tuple[Design, list[Split]]:
    """The splits for a number of folds (None for the default), or for a label on each row.

    They number the rows of the design that comes with them, in which a row of a frequency table
    may be cut into a piece for each fold.
    """
    if isinstance(folds, Splits):
        return design, folds.of(design)
    fold_of_row: Integers
    if are_random(folds):
        sets = design.matched_sets()
        groups = design.clusters if sets is None else sets
        clusters = 0 if groups is None else len(np.unique(groups))
        units, name = (clusters, "clusters") if clusters else (design.n_observations, "rows")
        if isinstance(folds, Integral) and int(folds) > units:
            raise ValueError(f"folds is {folds}, but there are only {units} {name}.")
        count = min(_DEFAULT_FOLDS, units) if folds is None else check_integer(folds, "folds", 2)
        random = np.random.default_rng(seed)
        if groups is not None:
            numbers = np.unique(groups, return_inverse=True)[1]
            fold_of_row = (random.permutation(clusters) % count)[numbers]
        elif units > design.n_rows:
            design, fold_of_row = _deal_individuals(design, count, random)
        else:
            fold_of_row = _deal(design, np.arange(units), count, random)
    else:
        labels, fold_of_row = np.unique(design.align(folds, "folds"), return_inverse=True)
        count = len(labels)
        if count < 2:
            raise ValueError("folds gives every row the same label. It needs at least two.")
    masks = (fold_of_row == fold for fold in range(count))
    return design, [(np.flatnonzero(~mask), np.flatnonzero(mask)) for mask in masks if mask.any()]


def _deal(design: Design, rows: Integers, count: int, random: np.random.Generator) -> Integers:
    """A fold, or -1 for none, for each of `rows`. Classes and events are shared out evenly."""
    order = random.permutation(len(rows))
    strata = design.y if design.schema.classes else design.event
    if strata is not None:
        order = order[np.argsort(strata[rows[order]], kind="stable")]
    folds = np.empty(len(rows), dtype=np.intp)
    folds[order] = np.arange(len(rows)) % count
    if design.schema.classes:
        # A class's only row must train every fold, so none holds it out.
        sizes = np.bincount(codes := design.y[rows].astype(np.intp))
        if np.count_nonzero(sizes > 1) > 1:
            folds[sizes[codes] == 1] = -1
    return folds


def _deal_individuals(
    design: Design, count: int, random: np.random.Generator
) -> tuple[Design, Integers]:
    """Cut each row of a frequency table into its individuals of each fold, and give their folds."""
    frequencies = design.row_weights.astype(np.int64)
    shares = np.zeros((design.n_rows, count + 1), np.int64)  # the last column is for no fold
    if design.n_observations <= _FEW_INDIVIDUALS:
        each = np.repeat(np.arange(design.n_rows), frequencies)
        np.add.at(shares, (each, _deal(design, each, count, random)), 1)
    else:
        shares[:, :count] = random.multinomial(frequencies, np.full(count, 1 / count))
    rows, folds = shares.nonzero()
    return replace(design.take_rows(rows), weights=shares[rows, folds].astype(float)), folds


@contextmanager
def fold_rows(design: Design, split: Split) -> Iterator[tuple[Design, Design]]:
    """The training and held-out rows, for `cross_validate` and `validate` alike.

    A refusal within the block is said to be the fold's, since all the rows were accepted.
    """
    try:
        yield split_design(design, *split)
    except ValueError as error:
        raise ValueError(
            f"A fold's {len(split[0])} training rows can't be used: {error}"
        ) from error


def check_classes(design: Design, splits: Sequence[Split]) -> None:
    classes = design.schema.classes or ()
    for fold, (training, _) in enumerate(splits if classes else ()):
        counts = np.bincount(design.y[training].astype(np.intp), minlength=len(classes))
        if not counts.all():
            raise ValueError(
                f"Fold {fold} holds every row of class {classes[counts.argmin()]!r}, which leaves "
                "none to train on. Merge or drop the class, or choose other folds."
            )
