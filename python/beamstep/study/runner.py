"""Running the study's cells in parallel, with a checkpoint for each."""

import json
import os
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import joblib
import pandas as pd

from beamstep import __version__
from beamstep.execution import Execution, backend_workers
from beamstep.files import replacing
from beamstep.study.figure import draw
from beamstep.study.grid import Cell, Settings
from beamstep.study.methods import METHODS, score_cell
from beamstep.study.tables import as_markdown, summarise


def run_study(
    output: str | os.PathLike[str],
    *,
    seed: int = 0,
    replications: int | None = None,
    p: int | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> pd.DataFrame:
    """Run the cells that `output` lacks, write the tables and the figure, and return the table.

    Cells run on the joblib backend if one is set, and otherwise in `n_jobs` processes.
    """
    settings, folder = Settings(seed, replications, p), Path(output)
    processes = Execution(n_jobs, progress).threads
    checkpoints = folder / "cells"
    checkpoints.mkdir(parents=True, exist_ok=True)
    errors = _read_checkpoints(checkpoints, settings)

    waiting = [(cell, settings) for cell in settings.cells() if cell not in errors]
    execution = Execution(1, progress)
    own_pool = min(processes, len(waiting)) > 1 and backend_workers() is None
    with joblib.parallel_config(backend="loky", n_jobs=processes) if own_pool else nullcontext():
        # Workers only compute. This process writes, so a cluster needs no shared disk.
        for cell, scores in execution.map(_run_cell, None, waiting, "Study"):
            record = {"settings": _stamp(cell, settings), "errors": scores}
            with replacing(checkpoints / f"{cell.name}.json") as file:
                file.write(json.dumps(record).encode())
            errors[cell] = scores

    table = summarise({cell: errors[cell] for cell in settings.cells()})
    with replacing(folder / "table.csv") as file:
        table.to_csv(file, index=False)
    with replacing(folder / "tables.md") as file:
        file.write(as_markdown(table).encode())
    with replacing(folder / "figure.png") as file:
        draw(table).savefig(file, format="png", dpi=130)
    return table


def _run_cell(
    _: None, task: tuple[Cell, Settings], execution: Execution
) -> tuple[Cell, dict[str, list[float]]]:
    cell, settings = task
    return cell, score_cell(cell, settings.replications_of(cell), settings.seed)


def _stamp(cell: Cell, settings: Settings) -> dict[str, Any]:
    """All that a cell's numbers depend on."""
    return {
        "seed": settings.seed,
        "replications": settings.replications_of(cell),
        "methods": list(METHODS),
        "version": __version__,
    }


def _read_checkpoints(folder: Path, settings: Settings) -> dict[Cell, dict[str, list[float]]]:
    """Read the finished cells of both tables, so that one folder never mixes two studies."""
    errors = {}
    for cell in Settings().cells():
        file = folder / f"{cell.name}.json"
        if not file.exists():
            continue
        wanted = _stamp(cell, settings)
        try:
            record = json.loads(file.read_bytes())
            found = {name: record["settings"][name] for name in wanted}
            errors[cell] = {name: list(map(float, row)) for name, row in record["errors"].items()}
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise ValueError(f"{file} is damaged. Delete it to run that cell again.") from error
        for name in wanted:
            if found[name] != wanted[name]:
                raise ValueError(
                    f"{file} was made with {name} {found[name]}, not {wanted[name]}. "
                    "Use the same settings to resume, or another output folder."
                )
    return errors
