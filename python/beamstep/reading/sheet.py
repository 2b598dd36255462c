"""A file's cells, before their meaning is settled."""

import unicodedata
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from beamstep.inputs.tables import Floats, Mask, Rows

_SAMPLED = 1000  # distinct values, which are enough to tell what kind a column is


@dataclass
class Sheet:
    """The frame's index holds the row numbers that a spreadsheet shows."""

    frame: Any
    empty: Collection[int] = ()  # the rows in which nothing is written, not even NA
    decimal: str | None = None  # the mark that the first rows show
    doubts_points: bool = False  # whether 1.234 may well be a thousand and more
    typed: bool = False  # whether the format itself says which columns are text
    dates: Collection[str] = ()  # numbers that the format shows as months, quarters and the like


def tidy(text: str) -> str:
    """Without padding, and with one of an accent's two encodings, which look the same."""
    return unicodedata.normalize("NFC", text.strip().strip("\0\x1a"))


def fold(text: str) -> str:
    """Without regard to case and spacing."""
    return "".join(unicodedata.normalize("NFKC", text).casefold().split())


@dataclass
class Cells:
    """A column that holds text, as its distinct values, so that each is examined once."""

    values: list[Any]  # text, and in a workbook perhaps numbers too
    codes: Rows  # each row's place among them, or -1 for a gap
    numbers: Floats | None = None  # for a column of numbers: by value, NaN where it is not one

    @classmethod
    def of(cls, column: Any, gaps: Collection[str]) -> "Cells":
        codes, found = pd.factorize(column)
        values = [tidy(value) if isinstance(value, str) else value for value in found.tolist()]
        return cls(values, codes).replaced([None if value in gaps else value for value in values])

    def replaced(self, values: Sequence[Any]) -> "Cells":
        """With a new value for each. Equal ones merge, and None is a gap."""
        if values == self.values and len(set(values)) == len(values):
            return self
        codes, found = pd.factorize(np.array([*values, None], object))
        return Cells(found.tolist(), codes[self.codes])

    def __getitem__(self, rows: Mask) -> "Cells":
        codes = self.codes[rows]
        left = np.unique(codes[codes >= 0])
        return Cells(
            [self.values[at] for at in left],
            np.where(codes < 0, -1, left.searchsorted(codes)),
            None if self.numbers is None else self.numbers[left],
        )

    @cached_property
    def counts(self) -> Rows:
        return np.bincount(self.codes + 1, minlength=len(self.values) + 1)[1:]

    def spread(self, by_value: Any, gap: Any, dtype: Any) -> Any:
        """By row, what is given by value."""
        return np.append(np.asarray(by_value, dtype), np.array([gap], dtype))[self.codes]

    def first_row(self, value: Any) -> int:
        return int((self.codes == self.values.index(value)).argmax())

    def mostly(self, test: Callable[[Any], Any]) -> bool:
        """Whether most values pass, or most rows."""
        step = 1 + len(self.values) // _SAMPLED
        passed = np.array([bool(test(value)) for value in self.values[::step]], bool)
        counts = self.counts[::step]
        return bool(2 * passed.sum() > len(passed) or 2 * counts[passed].sum() > counts.sum())


def numbers_of(column: Any) -> Floats | None:
    """A column's numbers by row, or None if it is of another kind."""
    if isinstance(column, Cells):
        return None if column.numbers is None else column.spread(column.numbers, np.nan, float)
    is_real = isinstance(column, np.ndarray) and column.dtype.kind in "iuf"
    return column.astype(float, copy=False) if is_real else None


def gaps_of(column: Any) -> Mask:
    return np.asarray(column.codes < 0 if isinstance(column, Cells) else pd.isna(column))
