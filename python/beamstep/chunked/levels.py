"""The pass that finds the factors' levels, since a chunk need not hold them all."""

from collections import Counter
from dataclasses import dataclass
from functools import partial

import numpy as np

from beamstep.chunked.rows import Reader
from beamstep.chunked.source import Chunk, Source
from beamstep.execution import Execution
from beamstep.inputs.lazy import pd
from beamstep.inputs.variables import (
    MAX_LEVELS,
    Label,
    Levels,
    check_levels,
    count_levels,
    holds_numbers,
    plain,
)


@dataclass(frozen=True)
class _Tally:
    counts: Counter[Label]
    categories: Levels | None  # in their declared order; None for text


def learn_factors(source: Source, reader: Reader, execution: Execution) -> dict[str, Levels]:
    """Reads nothing if every column is of a type of numbers."""
    if set(source.header.other_than_numbers).isdisjoint(reader.predictors):
        return {}
    tallies = source.reduce(partial(_count, reader), _add, execution, "Finding levels")
    return {name: _levels(tally, name) for name, tally in tallies.items()}


def _count(reader: Reader, chunk: Chunk, _: Execution) -> dict[str, _Tally]:
    tallies = {}
    with reader.usable_rows(chunk) as sample:
        for name in sample.table.other_than_numbers if len(sample.rows) else ():
            values = sample.table.column(name)
            if holds_numbers(values):
                continue
            levels, counts = count_levels(values, name)
            declared = isinstance(values, pd.Categorical)
            categories = tuple(map(plain, values.categories.tolist())) if declared else None
            counted = Counter(dict(zip(levels, counts.tolist(), strict=True)))
            tallies[name] = _Tally(counted, categories)
    return tallies


def _add(first: dict[str, _Tally], second: dict[str, _Tally]) -> dict[str, _Tally]:
    total = first | second
    for name in first.keys() & second.keys():
        one, two = first[name], second[name]
        categories = max(one.categories, two.categories, key=lambda listed: len(listed or ()))
        total[name] = _Tally(one.counts + two.counts, categories)
    for name, tally in total.items():
        if len(tally.counts) > MAX_LEVELS:  # refused now, before identifiers fill the memory
            _levels(tally, name)
    return total


def _levels(tally: _Tally, name: str) -> Levels:
    """In the declared order if some chunk declares every level, and otherwise sorted."""
    levels = tuple(level for level in tally.categories or () if level in tally.counts)
    if len(levels) < len(tally.counts):
        levels = tuple(sorted(tally.counts, key=lambda level: (isinstance(level, str), level)))
    counts = np.array([tally.counts[level] for level in levels])
    check_levels(levels, counts, tally.categories is not None, name)
    return levels
