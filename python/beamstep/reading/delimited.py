"""Text whose cells are separated by a character, or by spaces."""

import codecs
import csv
import io
import math
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import charset_normalizer
import numpy as np
import pandas as pd

from beamstep.inputs.arguments import listing
from beamstep.inputs.variables import NUMBER_TEXT
from beamstep.reading import header
from beamstep.reading.findings import Findings
from beamstep.reading.numbers import marks_shown
from beamstep.reading.options import FileOptions, Roles
from beamstep.reading.sheet import Sheet

_SEPARATORS = ",;\t| "
# A few accents among numbers can't tell one code page from another, so only the usual one is tried.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
_NO_MARK = "\x01"  # as the decimal mark, it leaves every number with a point or a comma as text
_SHOWN_CELLS = 200  # of each of the first rows, searched for decimal marks
_FEW_ROWS = 1000
# Before 3.1, pandas' default parser drops digits: 0.000000000000000012 is 0.
_ROUNDS = tuple(map(int, re.findall(r"\d+", pd.__version__)[:2])) < (3, 1)
_PRECISION = {"float_precision": "round_trip"} if _ROUNDS else {}


def read_delimited(data: bytes, options: FileOptions, roles: Roles, findings: Findings) -> Sheet:
    data = _as_utf8(data, options.encoding, findings)
    separator, rows, position = _layout(
        list(islice(_lines(data), header.HEAD_ROWS)), options, roles
    )
    cells, body = rows[position], [row for row in rows[position + 1 :] if any(row)]
    # R writes no name above its row names, and NumPy starts its header with a #.
    longer = sum(len(row) == len(cells) + 1 and row[-1] != "" for row in body)
    has_row_names = 2 * longer > len(body)
    if has_row_names:
        cells = ["", *cells]
    elif cells[0] == "#" and body and len(body[0]) == len(cells) - 1:
        cells = cells[1:]
    width, cells = len(cells), [*cells, ""]  # room for a separator at the end of a row
    names = header.name_columns(cells, position, roles, findings)

    free = [at for at, name in enumerate(names[:_SHOWN_CELLS]) if name not in roles.text]
    shown = [row[at] for row in body for at in free if at < len(row)]
    marks = marks_shown(shown)
    decimal = options.decimal_mark or (min(marks) if len(marks) == 1 else None)
    in_doubt = separator == ";" or any(
        "," in cell and NUMBER_TEXT.fullmatch(cell) for cell in shown
    )

    reader = _records(_lines(data), separator)
    for _ in islice(reader, position + 1):
        pass
    start = sum(len(line.encode()) for line in islice(_lines(data), reader.line_num))
    file = _Rest(data, start + len(codecs.BOM_UTF8) * data.startswith(codecs.BOM_UTF8))
    try:
        frame = _parse(
            file, separator, names, decimal or (_NO_MARK if in_doubt else "."), options, roles
        )
        if not frame.index.equals(pd.RangeIndex(len(frame))):  # pandas made the surplus an index
            raise pd.errors.ParserError(header.surplus_message(position + 2))
    except pd.errors.ParserError as error:
        _check_records(data, separator, position, width)
        raise ValueError(
            f"The file is not a table. Check its quotes and separators: {error}"
        ) from None
    frame.index += position + 2

    spans_lines = data.find(b'"', start) >= 0 and _count_lines(data) > position + 1 + len(frame)
    if spans_lines or (separator == " " and frame.iloc[:, width - 1].isna().any()):
        _check_records(data, separator, position, width)
    if frame.iloc[:, -1].notna().any():
        _check_records(data, separator, position, width)
    if has_row_names and not header.are_row_names(frame.iloc[:, 0].dropna()):
        raise ValueError(header.surplus_message(position + 2))

    written = _as_written(
        _doubtful_lines(frame, data, separator, start), data, separator, spans_lines
    )
    empty = [line for line, row in written.items() if not "".join(row).strip()]
    if short := [line for line, row in written.items() if 1 < len(row) < width and any(row)]:
        findings.note(
            f"line {listing(short, 3)} has fewer cells than the header; the last ones are taken "
            "to be missing, so check that no value has slipped to another column"
        )
    # With one column, an empty line is how a gap is written.
    blank = [line for line in empty if len(written[line]) < 2 and width > 1]
    frame = header.without_unnamed(frame.drop(index=blank) if blank else frame, cells)
    return Sheet(frame, set(empty).difference(blank), decimal, doubts_points=separator == ";")


def _as_utf8(data: bytes, encoding: str | None, findings: Findings) -> bytes:
    remedy = "Name its encoding, such as --encoding cp1250, cp1251, shift_jis or gb18030."
    if encoding:
        try:
            return data.decode(encoding).encode()
        except UnicodeError:
            raise ValueError(f"The file is not {encoding} text. {remedy}") from None
    # The library ranks by likeness to prose, and prefers three letters of cp1252 to a minus sign.
    if b"\0" not in data[:1000].rstrip(b"\0"):  # as UTF-16 has beside each digit
        with suppress(UnicodeError):
            if data.isascii() or data.decode():
                return data
    matches = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=math.inf)
    match = next(iter(matches), None)
    if match is None:
        raise ValueError(
            f"The file is not text in UTF-8, UTF-16 or cp1252. {remedy} Any other format is "
            "known by its suffix, such as .xlsx, .parquet, .rds or .csv.gz."
        )
    if match.encoding == "cp1252":
        findings.note("the text is read as cp1252; if its letters look wrong, pass --encoding")
    return str(match).encode()


class _Rest:
    """Bytes from `start` on. pandas would decode a real file, only to encode it for its parser."""

    def __init__(self, data: bytes, start: int) -> None:
        self._file = io.BytesIO(data)
        self._file.seek(start)
        self.read = self._file.read

    def __iter__(self) -> Iterator[bytes]:
        return self._file


def _lines(data: bytes) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", newline="")


def _count_lines(data: bytes) -> int:
    return (data.count(b"\n") or data.count(b"\r")) + (not data.endswith((b"\n", b"\r")))


def _records(lines: Iterable[str], separator: str) -> Any:
    if separator == " ":
        lines = (line.replace("\t", " ").strip(" \r\n") + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _layout(
    head: list[str], options: FileOptions, roles: Roles
) -> tuple[str, list[list[str]], int]:
    """The separator, the first rows, and the header's position among them."""
    layouts = []
    present = [mark for mark in _SEPARATORS if any(mark in line for line in head)]
    # A file of one column has no separator, though it may have commas or spaces.
    absent = [mark for mark in _SEPARATORS if mark not in present]
    for separator in options.separator or sorted(present + absent[:1], key=_SEPARATORS.index):
        rows: list[list[str]] = []
        with suppress(csv.Error):  # a cell longer than the module allows ends the search
            rows.extend(_records(head, separator))
        if found := header.find_header(rows, roles):
            merits, at = found
            is_even = len(rows[at]) == len(next(filter(any, rows[at + 1 :]), rows[at]))
            rank = (*merits[:3], separator != " ", merits[3], -at, is_even, len(rows[at]))
            layouts.append((rank, (separator, rows, at)))
    if not layouts:
        raise ValueError(header.NO_HEADER)
    return max(layouts, key=lambda layout: layout[0])[1]


def _parse(
    file: Any, separator: str, names: list[str], decimal: str, options: FileOptions, roles: Roles
) -> Any:
    text = [name for name in names if name in roles.text]
    gaps: Any = list(options.gap_words)
    if text:  # their gaps are found later: pandas would take 9.0 for the word 9
        gaps = {name: [""] if name in roles.text else gaps for name in names}
    return pd.read_csv(
        file,
        sep=r"\s+" if separator == " " else separator,
        names=names,
        dtype=dict.fromkeys(text, object) or None,
        decimal=decimal,
        na_values=gaps,
        keep_default_na=False,
        skip_blank_lines=False,
        skipinitialspace=True,
        low_memory=False,
        **_PRECISION,
    )


def _doubtful_lines(frame: Any, data: bytes, separator: str, start: int) -> set[int]:
    """Rows that may be empty or short, since pandas reads NA, an empty cell and no cell alike."""
    columns = frame.iloc[:, :-1]  # without the room for a final separator
    rows = np.flatnonzero(columns.iloc[:, -1].isna())
    # Most gaps are written out, which the count of separators shows. A few are just read again.
    marks = (columns.shape[1] - 1) * len(frame)
    if len(rows) > _FEW_ROWS and data.count(separator.encode(), start) >= marks:
        for _, column in columns.items():
            if not len(rows := rows[pd.isna(column.array[rows])]):
                break
    return set(frame.index[rows].tolist())


def _as_written(
    lines: set[int], data: bytes, separator: str, spans_lines: bool
) -> dict[int, list[str]]:
    if not lines:
        return {}
    if spans_lines:
        return {
            at: row for at, row in enumerate(_records(_lines(data), separator), 1) if at in lines
        }
    return {
        at: next(_records([text], separator), [])
        for at, text in enumerate(_lines(data), 1)
        if at in lines
    }


def _check_records(data: bytes, separator: str, position: int, width: int) -> None:
    """Raise for the first record that swallows others, or whose cells can't be placed."""
    spanned: list[str] = []

    def lines() -> Iterator[str]:
        for line in _lines(data):
            spanned.append(line)
            yield line
        spanned.append("")  # only a quote that is still open reads on to here

    number = 0
    try:
        for number, row in enumerate(_records(lines(), separator), 1):
            if number > position + 1:
                if spanned[-1] == "" or _are_rows(spanned, separator, width):
                    raise ValueError(_quote_message(number))
                if any(map(str.strip, row[width:])) or len(row) > width + 1:
                    raise ValueError(header.surplus_message(number))
                if separator == " " and 1 < len(row) < width:
                    raise ValueError(
                        f"Line {number} has {len(row)} values for {width} columns. With spaces as "
                        "the separator, write NA for a missing value."
                    )
            spanned.clear()
    except csv.Error:  # a cell longer than the module allows
        if len(spanned) > 1:
            raise ValueError(_quote_message(number + 1)) from None


def _are_rows(lines: list[str], separator: str, width: int) -> bool:
    """Whether the lines of one record would each be a row, but for their quotes."""
    rows = [line.strip("\r\n").replace('"', "").split(separator) for line in lines if line.strip()]
    numeric = [
        {at for at, cell in enumerate(row[:width]) if NUMBER_TEXT.fullmatch(cell)}
        for row in rows
        if len(row) >= width
    ]
    alike = sum(2 * len(places & numeric[0]) > len(places | numeric[0]) for places in numeric)
    return alike > 1 and 2 * alike > len(rows)


def _quote_message(line: int) -> str:
    return (
        f'Line {line} opens a quote (") that swallows the rows below it. Close it or remove it. '
        'Inside quotes, write a quote twice: "".'
    )
