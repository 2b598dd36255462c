"""Columns that are no candidates: row numbers, identifiers, dates, and empty ones."""

import datetime
import re
from typing import Any

import numpy as np
import pandas as pd

from beamstep.inputs.indexes import generated_indexes
from beamstep.inputs.tables import Floats
from beamstep.reading.sheet import Cells, gaps_of, numbers_of

ROW_NUMBERS, IDENTIFIERS, DATES, NOTHING = "row numbers", "identifiers", "dates", "no values"
FEW_LEVELS = 10

_UNNAMED = re.compile(r"Unnamed: \d+(\.\d+)*|\.\.\.1")
_INDEX_NAME = re.compile(
    r"row[ ._]?(names?|numbers?|num|nr|no|id|index)?|index|idx|level_0|id|obs|_n_?|#", re.IGNORECASE
)
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY, _YEAR = r"[0-3]?\d(st|nd|rd|th)?", r"(1[6-9]|2[01])\d\d"
_DAYS = (
    rf"{_YEAR}[-/.]({_DAY}|{_MONTH})[-/.]{_DAY}",
    rf"{_DAY}[-/]{_DAY}[-/]({_YEAR}|\d\d)",
    rf"{_DAY}\. ?{_DAY}\. ?{_YEAR}|[0-3]\d\.[01]\d\.\d\d",
    rf"{_DAY}[-/. ]{{0,2}}{_MONTH}[-/, ]{{0,2}}({_YEAR}|\d\d)",
    rf"{_MONTH}[-/ ]{_DAY}[-/, ]{{1,2}}({_YEAR}|\d\d)",
    rf"{_DAY}\.? (de )?[^\W\d]{{3,10}}\.? (de )?{_YEAR}",  # a month in any language
    rf"{_YEAR}年\d\d?月\d\d?日",
)
_DATE = re.compile(
    rf"([^\W\d]{{2,10}},? )?({'|'.join(_DAYS)})(,?[ T:]\d\d?:\d\d.*)?", re.IGNORECASE
)
_DATE_NAME = re.compile(r"(?<![a-z])(date|datum|fecha)(?![a-z])", re.IGNORECASE)
_SERIAL_DAYS = (18264, 73051)  # 1950 to 2100, as a spreadsheet counts days


def is_date(value: Any) -> bool:
    return isinstance(value, datetime.date) or bool(
        isinstance(value, str) and _DATE.fullmatch(value)
    )


def kind_of(name: str, column: Any) -> str | None:
    """Why a column is no candidate, or None if it is one."""
    if gaps_of(column).all():
        return NOTHING
    numbers = numbers_of(column)
    if generated_indexes([name]) or _UNNAMED.fullmatch(name):
        return IDENTIFIERS if numbers is None else ROW_NUMBERS
    if isinstance(column, Cells) and column.numbers is None:
        if column.mostly(is_date):
            return DATES
        return IDENTIFIERS if are_identifiers(column) else None
    if numbers is None:
        return DATES if column.dtype.kind == "M" else None
    if _are_row_numbers(name, numbers):
        return ROW_NUMBERS
    return DATES if _are_days(name, numbers) else None


def are_identifiers(cells: Cells) -> bool:
    """Most values differ. A few levels count only if none repeats."""
    count, rows = len(cells.values), int(cells.counts.sum())
    return 2 * count > rows and (count > FEW_LEVELS or count == rows)


def _are_row_numbers(name: str, numbers: Floats) -> bool:
    if _INDEX_NAME.fullmatch(name):  # an index of prices has fractions, or repeats
        return bool((numbers == numbers.round()).all() and pd.Index(numbers).is_unique)
    if len(numbers) < 3 or numbers[0] not in (0, 1) or numbers[-1] != numbers[0] + len(numbers) - 1:
        return False
    return bool((np.diff(numbers) == 1).all())


def _are_days(name: str, numbers: Floats) -> bool:
    """Dates such as 20010601, or a spreadsheet's count of days under a name such as date."""
    is_called_so = bool(_DATE_NAME.search(name))
    if not is_called_so and (numbers[0] < 1900_00_00 or numbers[0] > 2100_00_00):
        return False
    days = np.unique(numbers[~np.isnan(numbers)])
    if not len(days) or (is_called_so and _SERIAL_DAYS[0] < days[0] <= days[-1] < _SERIAL_DAYS[1]):
        return bool(len(days))
    if days[0] < 1900_00_00 or days[-1] > 2100_00_00 or (days % 1).any():
        return False
    parsed = pd.to_datetime(days.astype(int).astype(str), format="%Y%m%d", errors="coerce")
    return bool(parsed.notna().all() and (is_called_so or len(days) > 3))
