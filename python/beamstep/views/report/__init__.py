"""A result as one HTML file that needs nothing else."""

import os
from typing import Any

from beamstep.files import replacing
from beamstep.results.base import Result
from beamstep.views.report.contents import contents
from beamstep.views.report.page import render


def write_report(
    result: Result,
    path: str | os.PathLike[str],
    held_out: dict[str, Any],
    validate: Any,
    title: str | None,
) -> None:
    """`held_out` has X, its values by row, and the horizon. Each may be None."""
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"path must be the name of the file to write, not {type(path).__name__}.")
    if not isinstance(title, str | None):
        raise TypeError(f"title must be text, not {title!r}.")
    given = {name for name, value in held_out.items() if value is not None} - {"horizon"}
    if given and "X" not in given:
        raise ValueError("y, weights, offset and strata describe held-out rows: give X as well.")
    if not (isinstance(validate, bool) or "repeats" in getattr(validate, "attrs", ())):
        raise TypeError("validate must be True, False, or a table that validate() returned.")
    page = render(contents(result, held_out, validate), title)
    with replacing(path, "report") as file:
        file.write(page.encode("utf-8", "backslashreplace"))
