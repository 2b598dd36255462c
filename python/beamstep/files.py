"""Writing a file so that it appears whole or not at all, and never over one of another kind."""

import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

# How each kind of output begins, or for a report, ends.
_SIGNATURES = {
    "save": rb"PK\x03\x04.{26}result\.json",
    "report": rb"(?i)<!doctype html>.*Made with beamstep",
    "models": rb"variables,size,",
    "stability": rb"term,stability\b",
    "output": rb"([^\r\n]*,)?(prediction(,\"?probability_[^\r\n]*)?|relative_risk)\r?\n",
}
_SIGNED_WITHIN = 2**16  # bytes of either end


def is_replaceable(path: Path, kind: str) -> bool:
    """Whether there is nothing to lose: no file, an empty one, or an output of this kind."""
    if not path.is_file():
        return not path.exists()
    with path.open("rb") as file:
        ends = file.read(_SIGNED_WITHIN)
        file.seek(max(len(ends), path.stat().st_size - _SIGNED_WITHIN))
        ends += file.read()
    return not ends or re.match(_SIGNATURES[kind], ends, re.DOTALL) is not None


@contextmanager
def replacing(path: str | os.PathLike[str], kind: str | None = None) -> Iterator[BinaryIO]:
    """Open a draft that takes the place of `path` if the block ends without an error."""
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Can't write {path}: the folder {target.parent} does not exist.")
    if target.exists() and not target.is_file():
        raise ValueError(f"Can't write {path}: it is a folder or a device, not a file.")
    if kind and not is_replaceable(target, kind):
        raise ValueError(
            f"{path} is a file that {kind}() did not write, so it is not overwritten. Choose "
            "another name, or delete that file."
        )
    draft = target.with_name(f".beamstep-{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
