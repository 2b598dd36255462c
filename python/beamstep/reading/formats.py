"""A file's suffix chooses the library that reads it."""

import os
import re
import zipfile
from pathlib import Path
from typing import BinaryIO, TypeAlias

from pandas.io.common import get_handle, infer_compression

from beamstep.inputs.arguments import listing
from beamstep.reading.findings import Findings
from beamstep.reading.options import FileOptions, Roles
from beamstep.reading.sheet import Sheet
from beamstep.reading.stored import STORED_SUFFIXES, as_sheet, from_arrow, read_stored

Source: TypeAlias = str | os.PathLike[str] | BinaryIO

EXCEL_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def read_sheet(source: Source, options: FileOptions, roles: Roles, findings: Findings) -> Sheet:
    """An open file is read by the suffix of its `name`, or as text if it has none."""
    if not isinstance(source, str | os.PathLike):
        return _read(source, Path(str(getattr(source, "name", ""))), options, roles, findings)
    path = Path(source)
    if path.is_dir():
        from beamstep.chunked.folders import open_parquet

        _refuse(options, ("separator", "encoding", "sheet"), "a Parquet folder")
        return as_sheet(from_arrow(open_parquet(path).to_table()), roles, findings)
    with path.open("rb") as file:
        return _read(file, path, options, roles, findings)


def _read(
    file: BinaryIO, name: Path, options: FileOptions, roles: Roles, findings: Findings
) -> Sheet:
    data, name = _unpack(file, name)
    suffix = name.suffix.lower()
    if suffix in STORED_SUFFIXES:
        _refuse(options, ("separator", "encoding", "sheet"), f"a {suffix} file")
        return read_stored(data, suffix, roles, findings)
    if suffix in EXCEL_SUFFIXES:
        from beamstep.reading.workbook import read_workbook

        _refuse(options, ("separator", "encoding"), "a workbook")
        return read_workbook(data, options, roles, findings)
    from beamstep.reading.delimited import read_delimited

    _refuse(options, ("sheet",), "a text file")
    return read_delimited(data, options, roles, findings)


def _unpack(file: BinaryIO, name: Path) -> tuple[bytes, Path]:
    """The bytes, and the name that they had before any compression."""
    compression = infer_compression(name.name, "infer")
    if not compression:
        return file.read(), name
    try:
        if compression == "zip":
            return _unzip(file, Path(name.stem))
        with get_handle(file, "rb", compression=compression, is_text=False) as opened:
            return bytes(opened.handle.read()), Path(name.stem)
    except MemoryError:
        raise
    except Exception as error:  # each library has errors of its own for a damaged file
        raise ValueError(f"The file can't be unpacked as {compression}: {error}") from None


def _unzip(file: BinaryIO, name: Path) -> tuple[bytes, Path]:
    """Its one file. Folders don't count, nor the hidden files that macOS adds."""
    with zipfile.ZipFile(file) as archive:
        members = [each for each in archive.namelist() if not re.search(r"/$|(^|/)\.[^./]", each)]
        if len(members) != 1:
            raise ValueError(f"it must hold one file, not {len(members)} ({listing(members)}).")
        return archive.read(members[0]), Path(members[0]) if Path(members[0]).suffix else name


def _refuse(options: FileOptions, names: tuple[str, ...], kind: str) -> None:
    for name in names:
        if getattr(options, name) is not None:
            raise ValueError(f"--{name} has no meaning for {kind}. Leave it out.")
