"""Numbers written as text: either decimal mark, and digits in groups."""

import re
from collections.abc import Collection, Iterable, Mapping
from functools import cache
from typing import Any

import numpy as np

from beamstep.inputs.arguments import listing
from beamstep.inputs.variables import NUMBER_TEXT
from beamstep.reading.findings import Findings
from beamstep.reading.options import MISSING_WORDS, FileOptions
from beamstep.reading.sheet import Cells, Sheet

_MARKS = {".": "points", ",": "commas"}
# The typographic minus, no-break spaces and apostrophe, and the full-width point and minus.
_PLAIN = str.maketrans("\u2212\u00a0\u202f\u2009\u2019\uff0e\uff0d", "-   '.-")


@cache
def _pattern(decimal: str, thousands: str | None) -> re.Pattern[str]:
    """Groups have three digits, or two before the last three, as in India."""
    marks = (thousands or ".,' ").translate(_PLAIN).replace(decimal, "")
    grouped = rf"[1-9]\d{{0,2}}(?P<mark>[{re.escape(marks)}])(?:\d{{3}}(?P=mark))*\d{{3}}"
    if "," in marks:
        grouped += r"|[1-9]\d?(?:,\d\d)+,\d{3}"
    point = re.escape(decimal)
    return re.compile(
        rf"(?P<sign>[-+]?)(?={point}?\d)(?P<whole>\d*|{grouped})"
        rf"(?:{point}(?P<fraction>\d*))?(?P<power>[eE][-+]?\d+)?"
    )


def parse_number(value: Any, decimal: str = ".", thousands: str | None = None) -> float:
    """NaN for what is no number with these marks."""
    if not isinstance(value, str):
        return float(value)
    found = _pattern(decimal, thousands).fullmatch(value.translate(_PLAIN))
    if found is None:
        return np.nan
    whole = found["whole"] if found["whole"].isdecimal() else re.sub(r"\D", "", found["whole"])
    return float(f"{found['sign']}{whole}.{found['fraction'] or 0}{found['power'] or ''}")


def is_number_like(value: Any) -> bool:
    """Whether it is meant as a number, though perhaps with a sign of currency or the like."""
    return not isinstance(value, str) or bool(NUMBER_TEXT.fullmatch(value.translate(_PLAIN)))


def marks_shown(texts: Iterable[str]) -> set[str]:
    """The decimal marks that some text can't be read without: 1,5 shows one, and 1,500 none."""
    marks = set()
    for text in texts:
        for mark, other in (".,", ",."):
            if mark not in marks and mark in text and _fits(text, mark) and not _fits(text, other):
                marks.add(mark)
    return marks


def _fits(text: str, decimal: str) -> bool:
    return _pattern(decimal, None).fullmatch(text.strip().translate(_PLAIN)) is not None


def read_numbers(
    columns: Mapping[str, Cells],
    used: Collection[str],
    sheet: Sheet,
    options: FileOptions,
    findings: Findings,
) -> tuple[str, dict[str, Cells]]:
    """Return the file's decimal mark, and these columns with their `numbers` filled in."""
    # A word for a gap can't be a level here, so the usual ones count whatever --na says.
    columns = {
        name: cells.replaced([None if value in MISSING_WORDS else value for value in cells.values])
        for name, cells in columns.items()
    }
    texts = {
        name: [value for value in cells.values if isinstance(value, str)]
        for name, cells in columns.items()
        if name in used
    }
    decimal = options.decimal_mark or sheet.decimal or _decimal(texts, sheet, findings)
    if decimal == "," and not options.decimal_mark:
        findings.note("numbers are read with a decimal comma")
    if not options.decimal_mark:
        _note_groups(texts, decimal, findings)
    for cells in columns.values():
        numbers = [parse_number(value, decimal, options.thousands) for value in cells.values]
        cells.numbers = np.array(numbers, float)
    return decimal, columns


def _note_groups(texts: Mapping[str, list[str]], decimal: str, findings: Findings) -> None:
    """A number such as 1,234 may be a slip of the decimal mark, which no other number disproves."""
    other = ",."[decimal == ","]
    examples = {
        name: next((t for t in values if other in t and _fits(t, other) and _fits(t, decimal)), "")
        for name, values in texts.items()
    }
    if names := [name for name, text in examples.items() if text]:
        text = examples[names[0]]
        findings.note(
            f"{_MARKS[other]} group digits in {listing(names)}: {text!r} is read as "
            f"{parse_number(text, decimal):g}"
        )


def _decimal(texts: Mapping[str, list[str]], sheet: Sheet, findings: Findings) -> str:
    shown = [mark for values in texts.values() for mark in marks_shown(values)]
    if shown:  # a value with the other mark is then reported, as no number
        return max(_MARKS, key=shown.count)
    for mark in ",." if sheet.doubts_points else ",":
        for name, values in texts.items():
            if text := next((text for text in values if mark in text and _fits(text, mark)), None):
                findings.problem(
                    f"Column {name!r} has {text!r}, and nothing shows whether its {_MARKS[mark]} "
                    f"are decimal marks or group digits. Pass --decimal {mark} or "
                    f"--thousands {mark} to say which."
                )
                return mark
    return "."
