"""A fold's training and held-out rows, encoded by what the training rows alone can tell."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from beamstep.inputs.columns import Columns
from beamstep.inputs.design import Design
from beamstep.inputs.formula import Formula
from beamstep.inputs.tables import Floats
from beamstep.inputs.unseen import Unseen
from beamstep.inputs.variables import UNSEEN


def share_encoding(design: Design, training_sets: Iterable[NDArray[np.integer]]) -> bool:
    """Whether each set of rows would be encoded as it is among all the rows."""
    encoder = design.schema.encoder
    if design.incomplete is not None:
        return False
    if isinstance(encoder, Formula):
        return design.unencoded is None
    if not encoder.levels:
        return True
    sets = list(training_sets)
    marks = np.zeros((len(sets), design.n_rows))
    for mark, rows in zip(marks, sets, strict=True):
        mark[rows] = 1
    totals = marks.sum(axis=1)
    for columns in encoder.indicator_columns().values():
        counts = marks @ design.x[:, columns]
        if not (counts.all() and (counts.sum(axis=1) < totals).all()):
            return False
    return True


def split_design(
    design: Design, training: NDArray[np.integer], held_out: NDArray[np.integer]
) -> tuple[Design, Design]:
    """A held-out row whose level the training rows lack gets their mix of levels.

    The response and the offset stay as they are, so that the folds' losses can be added.
    """
    trained, judged = design.take_rows(training), design.take_rows(held_out)
    encoder = design.schema.encoder
    if design.incomplete is not None:  # the training rows are encoded only once they are imputed
        return trained, judged
    if isinstance(encoder, Columns):
        _average_unseen(encoder, trained, judged.x)
        return trained, judged
    if trained.unencoded is None or judged.unencoded is None:
        return trained, judged

    learned, values = replace(encoder, outcomes=(), offsets=(), strata=()).learn(trained.unencoded)
    coded = learned.coded(values)
    learned = replace(
        learned, outcomes=encoder.outcomes, offsets=encoder.offsets, strata=encoder.strata
    )
    learned = learned.with_shares(coded, trained.weights)
    new = learned.coded(learned.values(judged.unencoded), Unseen("average"))
    # A transform may give no value to a row that had one before: cut() outside its breaks, say.
    for name in learned.levels:
        for codes in (coded, new):
            codes[name] = np.where(codes[name] < 0, UNSEEN, codes[name])
    x, new_x = learned.assemble(coded, len(training)), learned.assemble(new, len(held_out))
    if not (np.isfinite(x).all() and np.isfinite(new_x).all()):
        means = np.ma.masked_invalid(x).mean(axis=0).filled(0)
        x, new_x = (np.where(np.isfinite(each), each, means) for each in (x, new_x))

    first_columns = np.cumsum([0, *encoder.widths()])[:-1]
    schema = replace(
        design.schema,
        encoder=learned,
        column_names=learned.column_names(),
        term_of_column=np.repeat(design.schema.term_of_column[first_columns], learned.widths()),
        dependencies=(),
    )
    return replace(trained, schema=schema, x=x), replace(judged, schema=schema, x=new_x)


def _average_unseen(encoder: Columns, trained: Design, x: Floats) -> None:
    for columns in encoder.indicator_columns().values():
        indicators, new = trained.x[:, columns], x[:, columns]
        counts = indicators.sum(axis=0)
        unseen = new[:, counts == 0].any(axis=1)
        if counts.sum() == len(indicators):  # they lack the reference
            unseen |= ~new.any(axis=1)
        if unseen.any():
            new[unseen] = np.average(indicators, axis=0, weights=trained.weights)
