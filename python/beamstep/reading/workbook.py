"""A sheet of an Excel or OpenDocument workbook."""

import io
from typing import Any

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook, CellError

from beamstep.inputs.arguments import listing
from beamstep.reading import header
from beamstep.reading.findings import Findings
from beamstep.reading.options import FileOptions, Roles
from beamstep.reading.sheet import Sheet


def read_workbook(data: bytes, options: FileOptions, roles: Roles, findings: Findings) -> Sheet:
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        rows, position = _choose(book, options.sheet, roles, findings)
    except CalamineError as error:
        raise ValueError(f"The file is not a readable workbook: {error}") from None
    cells = _as_text(rows[position])
    names = header.name_columns(cells, position, roles, findings)
    body = [list(map(_plain, row)) for row in rows[position + 1 :]]
    frame = pd.DataFrame(body, range(position + 2, len(rows) + 1), names, dtype=object)
    inferred = {
        name: frame[name] if name in roles.text else frame[name].infer_objects() for name in names
    }
    empty = frame.index[frame.isna().all(axis=1)]
    return Sheet(header.without_unnamed(pd.DataFrame(inferred), cells), set(empty))


def _choose(book: Any, sheet: str | None, roles: Roles, findings: Findings) -> tuple[Any, int]:
    """The rows of the first sheet that names a wanted column, and its header's position."""
    names, layouts = book.sheet_names, []
    if sheet is not None and sheet not in names:
        raise ValueError(f"The workbook has no sheet {sheet!r}. It has {listing(names)}.")
    for name in names if sheet is None else [sheet]:
        cells = book.get_sheet_by_name(name, load_merged_cells=False)
        rows = cells.to_python(skip_empty_area=False, preserve_errors=True)
        if found := header.find_header(list(map(_as_text, rows[: header.HEAD_ROWS])), roles):
            (is_named, _, is_spanning, _), position = found
            layouts.append(((is_named, is_spanning), name, rows, position))
            if is_spanning and (is_named or not roles.mentioned):
                break
    if not layouts:
        raise ValueError(header.NO_HEADER)
    _, name, rows, position = max(layouts, key=lambda layout: layout[0])
    if sheet is None and len(names) > 1:
        others = listing(other for other in names if other != name)
        findings.note(f"reading sheet {name!r}; --sheet picks another: {others}")
    return rows, position


def _plain(cell: Any) -> Any:
    """A number, text, or None. A workbook stores whole numbers as floats."""
    if type(cell) is float:
        return int(cell) if cell.is_integer() and abs(cell) < 2**53 else cell
    if isinstance(cell, CellError):
        return cell.value
    return cell if type(cell) is int else str(cell).removesuffix(" 00:00:00") or None


def _as_text(row: list[Any]) -> list[str]:
    return ["" if cell is None else str(cell) for cell in map(_plain, row)]
