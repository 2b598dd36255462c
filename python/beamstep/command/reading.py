"""A data file as a frame, whose index holds the row numbers that a spreadsheet shows."""

import csv
import io
import re
import sys
import unicodedata
from argparse import Namespace
from collections.abc import Callable, Collection
from dataclasses import dataclass, fields
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd

from beamstep.inputs.arguments import listing
from beamstep.inputs.tables import check_unique
from beamstep.inputs.variables import NUMBER_TEXT

EXCEL_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET_SUFFIXES = (".parquet", ".pq")
# "None" is left out: it is a common level.
MISSING_WORDS = ("NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null")
_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 50  # rows
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?|average:?|mean:?", re.IGNORECASE)
_DATE = re.compile(r"(\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[-/]\d\d?[-/](\d\d){1,2})([ T]\d\d?:\d\d.*)?")


@dataclass(frozen=True)
class FileOptions:
    separator: str | None = None
    decimal: str | None = None
    thousands: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    na: list[str] | None = None

    @classmethod
    def of(cls, arguments: Namespace) -> "FileOptions":
        options = cls(*(getattr(arguments, option.name) for option in fields(cls)))
        if options.thousands == (options.decimal or "."):
            raise ValueError("--thousands must differ from --decimal, which is . by default.")
        return options


@dataclass(frozen=True)
class _Layout:
    is_wanted: Callable[[str], bool]
    text: Collection[str]
    copied: Collection[str]
    gaps: list[str]


def read_file(
    path: Path,
    options: FileOptions,
    is_wanted: Callable[[str], bool],
    required: Collection[str],
    text_columns: Collection[str] = (),
    copied: Collection[str] = (),
) -> Any:
    """The header is the first row that names a wanted column.

    `text_columns` stay text. So do `copied` ones, in which a word such as NA is not a gap.
    """
    gaps = ["", *(MISSING_WORDS if options.na is None else options.na)]
    layout = _Layout(is_wanted, {*text_columns, *copied}, copied, gaps)
    frame = _read_any(path, options, layout)
    absent = [name for name in dict.fromkeys(required) if name not in frame]
    if absent:
        raise ValueError(f"{path} has no column {listing(absent)}. It has {listing(frame)}.")
    if len(frame) == 0:
        raise ValueError(f"{path} has no rows below its header.")
    return frame


def _read_any(path: Path, options: FileOptions, layout: _Layout) -> Any:
    if path.suffix.lower() in PARQUET_SUFFIXES:
        _refuse(options, vars(options), "a Parquet file")
        frame = pd.read_parquet(path)
        frame = frame.reset_index(drop=frame.index.names == [None])
        return frame.set_axis(frame.index + 1).rename(columns=str)
    if path.suffix.lower() in EXCEL_SUFFIXES:
        _refuse(options, ("separator", "encoding"), "a workbook")
        text = io.StringIO(_read_sheet(path, options.sheet, options.decimal or "."), newline="")
        return _read_text(text, options, layout)
    _refuse(options, ("sheet",), "a text file")
    try:
        with path.open(encoding=options.encoding or "utf-8-sig", newline="") as file:
            return _read_text(file, options, layout)
    except UnicodeError:
        raise ValueError(
            f"{path} is not {options.encoding or 'UTF-8'} text. Name its encoding, such as "
            "--encoding cp1252 or --encoding utf-16."
        ) from None
    except (csv.Error, pd.errors.ParserError) as error:
        raise ValueError(
            f"{path} is not a table with one value for each column in every row. Check its quotes "
            f"and separators. Counting from the row below the header: {error}"
        ) from None


def note(message: str) -> None:
    print(f"note: {message}", file=sys.stderr)


def _refuse(options: FileOptions, names: Collection[str], kind: str) -> None:
    for name in names:
        if getattr(options, name) is not None:
            raise ValueError(f"--{name} has no meaning for {kind}. Leave it out.")


def _read_sheet(path: Path, sheet: str | None, decimal: str) -> str:
    """A sheet as CSV text, so that one set of rules reads both."""
    from python_calamine import CalamineError

    try:
        with pd.ExcelFile(path, engine="calamine") as book:
            names = book.sheet_names
            if sheet is not None and sheet not in names:
                raise ValueError(f"{path} has no sheet {sheet!r}. It has {listing(names)}.")
            if sheet is None and len(names) > 1:
                note(f"reading sheet {names[0]!r}; --sheet picks another: {listing(names[1:])}")
            cells = pd.read_excel(
                book, sheet or 0, header=None, dtype=object, keep_default_na=False
            )
    except CalamineError as error:
        raise ValueError(f"{path} is not a readable workbook: {error}") from None
    if decimal != ".":  # which is about numbers typed as text; real ones must be written alike
        cells = cells.map(
            lambda cell: repr(cell).replace(".", decimal) if isinstance(cell, float) else cell
        )
    return str(cells.to_csv(header=False, index=False))


def _find_header(
    file: TextIO, separators: str, is_wanted: Callable[[str], bool]
) -> tuple[int, str]:
    """Return the header's position and its separator. Failing a match, take the first row."""
    lines = list(islice(file, _HEADER_WITHIN))
    ranked = []
    for separator in separators:
        for position, row in enumerate(_rows(lines, separator)):
            cells = [_tidy(cell) for cell in row if cell.strip()]
            if any(map(is_wanted, cells)):
                ranked.append(((2 if len(cells) > 1 else 1, -position, len(cells)), separator))
            elif cells and not any(rank[0] == 0 and seen == separator for rank, seen in ranked):
                ranked.append(((0, -position, len(cells)), separator))
    if not ranked:
        raise ValueError(f"The file has no header in its first {_HEADER_WITHIN} rows.")
    rank, separator = max(ranked, key=lambda entry: entry[0])
    return -rank[1], separator


def _rows(lines: Any, separator: str) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _read_text(file: TextIO, options: FileOptions, layout: _Layout) -> Any:
    above, separator = _find_header(file, options.separator or _SEPARATORS, layout.is_wanted)
    file.seek(0)
    header = [_tidy(cell) for cell in next(islice(_rows(file, separator), above, None))]
    if above:
        note(f"the header is row {above + 1}; the rows above it are not read")
    check_unique([name for name in header if name], "column")
    header.append("")  # room for a separator at the end of a row
    frame = pd.read_csv(
        file,
        sep=separator,
        names=range(len(header)),
        dtype={at: object for at, name in enumerate(header) if name in layout.text},
        decimal=options.decimal or ".",
        thousands=options.thousands,
        na_values={
            at: [""] if name in layout.copied else layout.gaps for at, name in enumerate(header)
        },
        keep_default_na=False,
        skip_blank_lines=False,
        skipinitialspace=True,
        low_memory=False,
    )
    if not frame.index.equals(pd.RangeIndex(len(frame))):  # pandas made the surplus an index
        raise ValueError(_surplus_message(above + 2))
    frame = frame.set_axis(frame.index + above + 2).dropna(how="all")
    for at, name in enumerate(header):
        if not name and frame[at].notna().any():
            if at > 0 or not frame[at].is_unique:
                raise ValueError(_surplus_message(frame[at].first_valid_index()))
            note("the first column has no name, so it is taken for row labels and not read")
    named = [at for at, name in enumerate(header) if name]
    frame = frame[named].set_axis([header[at] for at in named], axis=1)
    for name in _text_names(frame):
        tidied = {text: _tidy(text) or None for text in frame[name].dropna().unique()}
        frame[name] = frame[name].map(tidied)
    return frame


def _tidy(text: str) -> str:
    """An accent has two encodings, which look the same."""
    return unicodedata.normalize("NFC", text.strip())


def _surplus_message(row: int) -> str:
    return (
        f"Line {row} has a value in a column that has no name. Name every column, and put values "
        "that hold the separator (a decimal comma, say) in quotes."
    )


def _text_names(frame: Any) -> list[str]:
    return [
        name
        for name, dtype in frame.dtypes.items()
        if dtype.kind == "O" and pd.api.types.infer_dtype(frame[name]) == "string"
    ]


def check_text(frame: Any) -> None:
    """Refuse text that stands for something else, and name the option that reads it."""
    for name in _text_names(frame):
        values = frame[name].dropna()
        counts = values.value_counts()
        numbers = [text for text in counts.index if NUMBER_TEXT.fullmatch(text)]
        if 2 * counts[numbers].sum() > len(values):
            raise ValueError(_numbers_message(name, values, values.isin(numbers)))
        dates = [text for text in counts.index if _DATE.fullmatch(text)]
        if 2 * counts[dates].sum() > len(values):
            raise ValueError(
                f"Column {name!r} holds dates, such as {dates[0]!r}. Convert them to numbers, such "
                "as days, or use --exclude. To make each date a category, use --factor."
            )
        spelling: dict[str, str] = {}
        for text in counts.index:
            folded = " ".join(unicodedata.normalize("NFKC", text).casefold().split()).rstrip(".,;")
            if spelling.setdefault(folded, text) != text:
                raise ValueError(
                    f"Column {name!r} has {spelling[folded]!r} and, at line "
                    f"{(values == text).idxmax()}, {text!r}. Spell them one way, or use --factor "
                    "to keep them apart."
                )
        lone = counts.index[counts == 1]
        if 0 < 2 * len(lone) < len(counts):
            note(f"column {name!r} has {listing(lone, 3)} only once; check the spelling")


def _numbers_message(name: str, values: Any, numeric: Any) -> str:
    unread = values[pd.to_numeric(values, errors="coerce").isna()]
    odd = values[~numeric] if not numeric.all() else unread if len(unread) else values
    if not numeric.all():
        remedy = f"Correct it, or pass --na {odd.iloc[0]!r} if it marks a missing value"
    elif odd.str.fullmatch("[-+]?[0-9.,'\u2019 \u00a0\u202f]+").all():
        remedy = "Pass --decimal , for decimal commas, and --thousands for a mark between digits"
    else:
        remedy = "Write plain numbers such as -1.5, without units, brackets or %"
    return (
        f"Column {name!r} holds numbers, but line {odd.index[0]} has {odd.iloc[0]!r}. {remedy}. "
        "For categories, use --factor."
    )


def check_no_totals(frame: Any) -> None:
    """A last row of totals would pass for one extreme observation."""
    if len(frame) < 4:
        return
    last, numbers = frame.iloc[-1], frame.select_dtypes("number").astype(np.float64)
    labelled = any(
        isinstance(value, str) and _TOTAL.fullmatch(value) and (frame[name] == value).sum() == 1
        for name, value in last.items()
    )
    final, earlier = numbers.iloc[-1], numbers.iloc[:-1]
    summed = earlier.loc[:, np.isclose(final, earlier.sum(), rtol=1e-6) & (final != 0).to_numpy()]
    if labelled or 2 * (summed.nunique() > 2).sum() > final.notna().sum():
        raise ValueError(f"Line {frame.index[-1]} looks like a row of totals. Delete it.")
