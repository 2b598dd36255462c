"""A table's bytes, held in memory, and what its columns hold."""

import io
from collections.abc import Mapping
from dataclasses import dataclass, replace
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple, Self

from beamstep import datasets
from beamstep.reading import FileOptions, Findings, Reading, Roles, read_table
from beamstep.reading.formats import read_sheet

MOST_BYTES = 200 * 10**6  # of an upload
BUNDLED = tuple(name.removeprefix("load_") for name in datasets.__all__)


class Column(NamedTuple):
    kind: str
    gaps: int


@dataclass(frozen=True, eq=False)
class Source:
    name: str
    content: bytes | Path  # only a folder stays a path
    code: str  # a Python expression for its path
    response: str = ""  # if it is known

    @classmethod
    def of_path(cls, path: Path) -> Self:
        return cls(path.name, path if path.is_dir() else path.read_bytes(), repr(str(path)))

    @classmethod
    def of_upload(cls, upload: Mapping[str, Any]) -> Self:
        """Take the file from where Shiny put it, and leave nothing there."""
        stored, name = Path(upload["datapath"]), Path(upload["name"]).name
        content = stored.read_bytes()
        stored.unlink()
        return cls(name, content, repr(name))

    @classmethod
    def bundled(cls, name: str) -> Self:
        response, file = getattr(datasets, f"load_{name}")()[1].name, f"{name}.csv"
        content = files(datasets).joinpath(file).read_bytes()
        return cls(file, content, f"files(bs.datasets) / {file!r}", response)

    def read(self, options: FileOptions, roles: Roles) -> Reading:
        return read_table(self._open(), options, roles)

    def columns(self, options: FileOptions) -> tuple[int, dict[str, Column]]:
        """The number of rows, and every column as the reader takes it when it has no role."""
        reading = self.read(replace(options, missing="drop"), Roles())
        if reading.table is None:
            raise ValueError(f"{self.name}: {reading.problems[-1].message}")
        written = read_sheet(self._open(), options, Roles(), Findings()).frame
        read = {name: _describe(values) for name, values in reading.table.items()}
        return len(reading.table), {
            name: read.get(name) or Column("not used unless named", int(values.isna().sum()))
            for name, values in written.items()
        }

    def _open(self) -> Any:
        if isinstance(self.content, Path):
            return self.content
        file = io.BytesIO(self.content)
        file.name = self.name  # its suffix chooses the format
        return file


def _describe(values: Any) -> Column:
    is_numeric = values.dtype.kind in "iuf"
    kind = (
        "numbers" if is_numeric else f"{values.astype(str)[values.notna()].nunique():,} categories"
    )
    return Column(kind, int(values.isna().sum()))
