"""What the command writes: tables that a spreadsheet shows as they are, and its messages."""

import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from beamstep.files import is_replaceable, replacing
from beamstep.reading.formats import EXCEL_SUFFIXES
from beamstep.reading.stored import STORED_SUFFIXES

_FORMULA_START = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r\n]")
_NUMBER = re.compile(r"[-+]?\d+\.?\d*(e[-+]?\d+)?")
_TABLES = ("models", "stability", "output")  # the options that write CSV
# The library's words for its arguments, and the command's.
_WORDING = {
    r"\bweight_type='(\w+)'": r"--weight-type \1",
    r"\b(family='\w+') or '(\w+)'": r"\1 or \2",
    r"\b(family|missing|criterion|resampling)='(\w+)'": r"--\1 \2",
    r"\b(never_together|ebic_gamma|resample_fraction|block_length|n_jobs)\b": lambda found: (
        f"--{found[0].replace('_', '-')}"
    ),
    r"\brandom_state\b": "--seed",
    r"\bfeature_groups\b": "--group",
    r"\bmodel_index\b": "--model",
    r"\b(offset|exposure)=": r"--\1",
    r"^(force|exclude|requires|costs|budget|signs)\b": r"--\1",
    r"^X has no": "The file has no",
    r"\b([Ee]xclude it)\.": r"\1 with --exclude.",
    "declare it categorical": "name it in --factor",
}


def check_outputs(outputs: Mapping[str, Path | None], inputs: Iterable[Path]) -> None:
    """Before any work: each output can be made, and is neither an input nor another output."""
    taken = dict.fromkeys(inputs, "an input file")
    for option, path in outputs.items():
        if path is None:
            continue
        for other, role in taken.items():
            linked = path.exists() and other.exists() and path.samefile(other)
            if linked or path.resolve() == other.resolve():
                raise ValueError(f"--{option} {path} would overwrite {role}. Choose another name.")
        if path.is_dir() or not path.resolve().parent.is_dir():
            raise ValueError(f"--{option} {path} must name a file in a folder that exists.")
        if option in _TABLES and path.suffix.lower() in (*EXCEL_SUFFIXES, *STORED_SUFFIXES):
            raise ValueError(f"--{option} writes CSV. Name the file {path.with_suffix('.csv')}.")
        if not is_replaceable(path, option):
            raise ValueError(
                f"--{option} {path} would overwrite a file that --{option} did not write. Choose "
                "another name, or delete that file."
            )
        taken[path] = f"the file of --{option}"


def write_csv(frame: Any, path: Path | None) -> None:
    """Write to a file, or to standard output. Text can't start a spreadsheet formula."""
    frame = frame.rename(columns=_as_text)
    for name, dtype in frame.dtypes.items():
        if dtype.kind not in "biuf":
            frame[name] = frame[name].map(_as_text)
    if path is None:
        frame.to_csv(sys.stdout, index=False, lineterminator="\n")
        return
    with replacing(path) as file:
        frame.to_csv(file, index=False)


def _as_text(value: Any) -> Any:
    if isinstance(value, str) and _FORMULA_START.match(value) and not _NUMBER.fullmatch(value):
        return f"'{value}"
    return value


@contextmanager
def in_command_terms(lines: Any, columns: Mapping[str, str] | None = None) -> Iterator[None]:
    """Reword the library's errors: options for arguments, and the file's `lines` for rows.

    `columns` has the user's names for y, the weights and so on.
    """
    try:
        yield
    except (ValueError, TypeError) as error:
        message = str(error)
        for role, name in (columns or {}).items():
            subject = rf"(?<![\w'-]){role}(?= (must|is|has|holds|minus)\b)"
            message = f"column {name!r}".join(re.split(subject, message)[::2])
        for pattern, replacement in _WORDING.items():
            message = re.sub(pattern, replacement, message)  # type: ignore[call-overload]
        message = re.sub(
            r"\b(at|but) row (\d+)\b",
            lambda found: f"{found[1]} line {lines[min(int(found[2]), len(lines) - 1)]}",
            message,
        )
        raise ValueError(message) from error
