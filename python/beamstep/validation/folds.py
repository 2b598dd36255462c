"""Dealing rows into folds."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np

from beamstep.inputs import Design
from beamstep.inputs.arguments import check_integer
from beamstep.results.base import Integers

Split: TypeAlias = tuple[Integers, Integers]  # training rows, held-out rows
_DEFAULT_FOLDS = 10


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
    return not isinstance(folds, Splits) and np.ndim(folds) == 0


def fold_splits(design: Design, folds: Any, seed: int) -> list[Split]:
    """The splits for a number of folds (None for the default), or for a label on each row."""
    if isinstance(folds, Splits):
        return folds.of(design)
    rows = design.n_rows
    if are_random(folds):
        if isinstance(folds, Integral) and int(folds) > rows:
            raise ValueError(f"folds is {folds}, but there are only {rows} rows.")
        count = min(_DEFAULT_FOLDS, rows) if folds is None else check_integer(folds, "folds", 2)
        order = np.random.default_rng(seed).permutation(rows)
        strata = design.y if design.schema.classes else design.event
        if strata is not None:
            order = order[np.argsort(strata[order], kind="stable")]
        fold_of_row = np.empty(rows, dtype=np.intp)
        fold_of_row[order] = np.arange(rows) % count
        if design.schema.classes:
            # A class's only row must train every fold, so none holds it out.
            sizes = np.bincount(codes := design.y.astype(np.intp))
            if np.count_nonzero(sizes > 1) > 1:
                fold_of_row[sizes[codes] == 1] = -1
    else:
        labels, fold_of_row = np.unique(design.align(folds, "folds"), return_inverse=True)
        count = len(labels)
        if count < 2:
            raise ValueError("folds gives every row the same label. It needs at least two.")
    masks = (fold_of_row == fold for fold in range(count))
    return [(np.flatnonzero(~mask), np.flatnonzero(mask)) for mask in masks if mask.any()]


def check_classes(design: Design, splits: Sequence[Split]) -> None:
    classes = design.schema.classes or ()
    for fold, (training, _) in enumerate(splits if classes else ()):
        counts = np.bincount(design.y[training].astype(np.intp), minlength=len(classes))
        if not counts.all():
            raise ValueError(
                f"Fold {fold} holds every row of class {classes[counts.argmin()]!r}, which leaves "
                "none to train on. Merge or drop the class, or choose other folds."
            )
