"""From a file to a table that is ready to fit or to predict."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from beamstep.inputs.arguments import listing
from beamstep.inputs.variables import holds_numbers
from beamstep.reading.columns import Columns
from beamstep.reading.findings import Findings
from beamstep.reading.formats import Source, read_sheet
from beamstep.reading.kinds import is_date
from beamstep.reading.margins import observations
from beamstep.reading.numbers import is_number_like, parse_number, read_numbers
from beamstep.reading.options import FileOptions, Roles
from beamstep.reading.sheet import Cells, Sheet, gaps_of, numbers_of


@dataclass
class Reading(Findings):
    """Use `table` only if there are no `problems`. It is None if the file is no table at all."""

    table: Any = None  # a frame, whose index holds the row numbers that a spreadsheet shows


def read_table(
    source: Source, options: FileOptions | None = None, roles: Roles | None = None
) -> Reading:
    """Read a path or an open binary file. Only a file that can't be opened raises, an OSError."""
    options, roles, reading = options or FileOptions(), roles or Roles(), Reading()
    try:
        sheet = read_sheet(source, options, roles, reading)
        with np.errstate(invalid="ignore", over="ignore"):  # R's NA is a NaN that signals
            reading.table = _table(sheet, options, roles, reading)
    except ValueError as error:
        reading.problem(str(error))
    return reading


def _table(sheet: Sheet, options: FileOptions, roles: Roles, findings: Findings) -> Any:
    frame = sheet.frame
    if absent := [name for name in roles.needed if name not in frame]:
        raise ValueError(f"The file has no column {listing(absent)}. It has {listing(frame)}.")
    used = set(roles.used(list(frame)))
    columns = {name: _column(values, sheet, options, roles) for name, values in frame.items()}
    lines = frame.index.to_numpy()

    empty = np.isin(lines, list(sheet.empty)) | _only_spaces(frame, columns)
    keep = ~empty
    if roles.predicting and keep.any():  # predictions stay in line with the file's rows
        keep[: None if options.allows_gaps else np.flatnonzero(keep)[-1]] = True
    if not keep.any():
        raise ValueError("The file has no rows below its header.")
    if not keep.all():
        columns, lines, empty = _take(columns, keep), lines[keep], empty[keep]

    numeric = {
        name: cells
        for name, cells in columns.items()
        if isinstance(cells, Cells) and name not in roles.text
        if (options.decimal_mark or not sheet.typed) and _holds_numbers(cells)
    }
    decimal, numeric = read_numbers(numeric, used, sheet, options, findings)
    columns |= numeric
    keep = observations(columns, lines, options, roles, findings)
    if not keep.all():
        columns, lines, empty = _take(columns, keep), lines[keep], empty[keep]

    settler, settled = Columns(lines, options, roles, findings, decimal, sheet.dates), {}
    for name, column in columns.items():
        values = (settler.settle if name in used else settler.unchecked)(name, column)
        if values is not None:
            settled[name] = values
    weights = numbers_of(columns.get(roles.weights))
    for name in settler.thinned_to_identifiers(columns):
        del settled[name]
    settler.check_gaps(empty if weights is None else weights == 0)
    settler.summarise()
    return pd.DataFrame(settled, lines, copy=False)


def _column(values: Any, sheet: Sheet, options: FileOptions, roles: Roles) -> Any:
    """Cells if it has text or is wanted as text, and otherwise an array."""
    name, kind = values.name, values.dtype.kind
    is_copied = name in roles.copied and name not in (*roles.required, *roles.helping)
    gaps = {"", *(() if is_copied else options.na or () if sheet.typed else options.gap_words)}
    if isinstance(values.dtype, pd.CategoricalDtype) and not roles.predicting:
        return values.array.remove_categories(gaps.intersection(values.cat.categories))
    if name in roles.text:
        if kind == "f":  # a gap makes whole numbers floats, and the level 2 would be "2.0"
            values = values.convert_dtypes()
        return Cells.of(values.astype(object).map(str, na_action="ignore"), gaps)
    if kind == "O" and not holds_numbers(values):
        try:
            cells = Cells.of(values.astype(object) if sheet.typed else values, gaps)
        except TypeError:  # lists and the like, which the library refuses by name
            return values.array
        if sheet.typed:
            return cells.replaced(list(map(str, cells.values)))
        marks = {parse_number(word) for word in options.na or ()}
        return cells.replaced([None if value in marks else value for value in cells.values])
    if kind in "mM" or pd.api.types.infer_dtype(values, skipna=True) == "boolean":
        return values.to_numpy() if kind in "bO" and not values.hasnans else values.array
    is_plain = isinstance(values.dtype, np.dtype) and kind != "O"
    numbers = values.to_numpy() if is_plain else values.to_numpy(float, na_value=np.nan)
    if options.na:
        marked = np.isin(numbers, pd.to_numeric(list(options.na), errors="coerce"))
        return np.where(marked, np.nan, numbers) if marked.any() else numbers
    return numbers


def _only_spaces(frame: Any, columns: dict[str, Any]) -> Any:
    """Rows that have no value, and in which something is written, but only white space."""
    rows = np.ones(len(frame), bool)
    for column in columns.values():
        if not (rows := rows & gaps_of(column)).any():
            return rows
    written = [row.dropna().astype(str) for _, row in frame[rows].iterrows()]
    rows[rows] = [len(cells) > 0 and not "".join(cells).strip() for cells in written]
    return rows


def _take(columns: dict[str, Any], rows: Any) -> dict[str, Any]:
    return {name: column[rows] for name, column in columns.items()}


def _holds_numbers(cells: Cells) -> bool:
    if not cells.mostly(is_number_like) or cells.mostly(is_date):
        return False
    # Ticket numbers and the like: whole numbers, among which many have letters too.
    texts = [value for value in cells.values[:1000] if isinstance(value, str)]
    lettered = sum(text[0].isalpha() and text[-1].isdigit() for text in texts)
    return lettered <= max(5, len(texts) // 20)
