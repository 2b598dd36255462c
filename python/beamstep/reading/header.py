"""Which row names the columns, and what they are called."""

import re
from collections import Counter
from collections.abc import Sequence
from statistics import median_low, mode
from typing import Any

from beamstep.inputs.arguments import listing
from beamstep.inputs.tables import check_unique
from beamstep.inputs.variables import NUMBER_TEXT
from beamstep.reading.findings import Findings
from beamstep.reading.options import Roles
from beamstep.reading.sheet import fold, tidy

HEADER_WITHIN = 50  # rows
HEAD_ROWS = HEADER_WITHIN + 10  # so that some rows of data follow it
NO_HEADER = f"The file has no header in its first {HEADER_WITHIN} rows."
_COMPARED = 40  # cells of a row, to tell names from data
_LONGEST_NAME = 2000  # a longer first cell is a whole row, cut by the wrong separator
_UNNAMED = "Unnamed: {}"  # as pandas calls such a column


def find_header(rows: Sequence[Sequence[str]], roles: Roles) -> tuple[tuple[bool, ...], int] | None:
    """The likeliest header's merits and position. Of rows with equal merits, the first wins."""
    filled = {at: count for at, row in enumerate(rows) if (count := len(row) - row.count(""))}
    if not filled:
        return None
    last = list(filled)[len(filled) // 2 :]
    width, usual = mode(len(rows[at]) for at in last), median_low(filled[at] for at in last)
    usual_numbers = median_low(_count_numbers(rows[at]) for at in last)
    marks = roles.mentioned if roles.formula or roles.predicting else roles.required[:1]
    keys = set(map(_key, marks))

    def merits(at: int) -> tuple[bool, ...]:
        row = rows[at]
        is_words = _count_numbers(row) < max(usual_numbers, 1)
        is_named = (
            is_words
            and len(row[0]) < _LONGEST_NAME
            and not keys.isdisjoint(_key("\0".join(row)).split("\0"))
        )
        is_spanning = filled[at] > 1 and width > 1 and len(row) >= width - 1
        return is_named, is_words, is_spanning, is_spanning and filled[at] >= usual - 1

    ranked = [(merits(at), -at) for at in filled if at < HEADER_WITHIN]
    if not ranked:
        return None
    best, position = max(ranked)
    return best, -position


def _count_numbers(row: Sequence[str]) -> int:
    return sum(NUMBER_TEXT.fullmatch(cell) is not None for cell in row[:_COMPARED])


def _key(name: str) -> str:
    return re.sub(r"[-_](?<=\w.)(?=\w)", "", fold(name))


def name_columns(
    cells: Sequence[str], position: int, roles: Roles, findings: Findings
) -> list[str]:
    """A name that the user gave in another case or spacing becomes the user's."""
    if position:
        findings.note(f"the header is row {position + 1}; the rows above it are not read")
    names = [tidy(cell) or _UNNAMED.format(at) for at, cell in enumerate(cells)]
    while len(set(names)) < len(names):  # a file saved twice has "" beside "Unnamed: 0"
        check_unique([tidy(cell) for cell in cells if tidy(cell)], "column")
        taken = Counter(names)
        names = [
            f"{name}.1" if taken[name] > 1 and not tidy(cell) else name
            for name, cell in zip(names, cells, strict=True)
        ]
    absent = roles.mentioned.difference(names)
    if not absent:
        return names
    keys = {
        name: _key(name)
        for name in [*absent, *names]
        if name in absent or name not in roles.mentioned
    }
    counts = Counter((key, name in absent) for name, key in keys.items())
    given = {keys[name]: name for name in absent}
    renamed = {
        name: given[key]
        for name, key in keys.items()
        if name not in absent and counts[key, True] == counts[key, False] == 1
    }
    if renamed:
        findings.note(f"{listing(renamed)} in the header taken for {listing(renamed.values())}")
    return [renamed.get(name, name) for name in names]


def without_unnamed(frame: Any, cells: Sequence[str]) -> Any:
    """Columns with no name must be empty, or else hold labels of rows."""
    first_named = next(at for at, cell in enumerate([*cells, "end"]) if tidy(cell))
    empty = []
    for at in (at for at, cell in enumerate(cells) if not tidy(cell)):
        values = frame.iloc[:, at].replace(r"^\s*$", None, regex=True).dropna()
        if values.empty:
            empty.append(frame.columns[at])
        elif at > first_named and not (2 * len(values) > len(frame) and are_row_names(values)):
            raise ValueError(surplus_message(values.index[0]))
    return frame.drop(columns=empty) if empty else frame


def are_row_names(values: Any) -> bool:
    """All different, and no measurements."""
    return bool(values.is_unique and (values.dtype.kind != "f" or (values % 1 == 0).all()))


def surplus_message(line: int) -> str:
    return (
        f"Line {line} has a value in a column that has no name. Name every column, and put values "
        "that hold the separator (a decimal comma, say) in quotes."
    )
