"""What can be downloaded. The command's own writers make each file, in a folder that is deleted."""

from argparse import Namespace
from collections.abc import Callable
from dataclasses import MISSING, fields
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from beamstep.app.analysis import Analysis
from beamstep.app.sources import Source
from beamstep.command.parser import build_parser
from beamstep.command.selection import write_tables
from beamstep.command.writing import write_csv
from beamstep.methods.selection import Select
from beamstep.views.report.effects import Effects
from beamstep.views.report.opening import leading_model

# By output: its label, and the name of its file.
FILES = {
    "report": ("The report", "report.html"),
    "save": ("The saved result", "result.beamstep"),
    "effects": ("The best model's effects", "effects.csv"),
    "models": ("The good models", "models.csv"),
    "stability": ("Stability", "stability.csv"),
    "script": ("Python", "analysis.py"),
}


def export(analysis: Analysis, kind: str) -> bytes:
    result = analysis.result
    if kind == "script":
        return python_code(analysis).encode()
    if kind == "report":
        return _written(result.report)
    if kind == "effects" and (found := leading_model(result)):
        effects = Effects.of(found[1])
        values = effects.values[["estimate", "lower", "upper", "p_value", "fault"]]
        names = {"estimate": result.schema.traits.ratio or "estimate", "fault": "note"}
        table = values.rename(columns=names).reset_index(names="term")
        return _written(lambda path: write_csv(table, path))
    unwanted = dict.fromkeys(FILES)
    return _written(lambda path: write_tables(result, Namespace(**unwanted | {kind: path})))


def predictions(analysis: Analysis, source: Source) -> bytes:
    """As `beamstep predict` gives them. A row with a gap that can't be filled is left blank."""

    def write(path: Path) -> None:
        saved, rows = path.with_name("result"), path.with_name("rows") / source.name
        analysis.result.save(saved)
        rows.parent.mkdir()
        assert isinstance(source.content, bytes)
        rows.write_bytes(source.content)
        given = build_parser().parse_args(["predict", str(saved), str(rows), f"--output={path}"])
        for name in ("na", "decimal", "thousands", "summary_rows"):
            setattr(given, name, getattr(analysis.file_options, name))
        if not analysis.result.schema.gaps:
            given.missing = "blank"
        try:
            given.run(given)
        except ValueError as error:
            message = str(error).replace(str(rows), source.name).replace(str(saved), "The result")
            raise ValueError(message) from error

    return _written(write)


def _written(write: Callable[[Path], None]) -> bytes:
    with TemporaryDirectory() as folder:
        write(path := Path(folder, "output"))
        return path.read_bytes()


def python_code(analysis: Analysis) -> str:
    """A script that gives the same result. Users' text enters it only through `repr`."""
    call, source, models = analysis.call, analysis.request.source, analysis.result.plausible_models
    lines = ["from importlib.resources import files", ""] if source.response else []
    lines += [
        "import beamstep as bs",
        "from beamstep.reading import FileOptions, Roles, read_table",
        "",
        f"roles = {_built(analysis.roles)}",
        f"table = read_table({source.code}, {_built(analysis.file_options)}, roles).table",
    ]
    if call.arguments.order:
        column, order = f"table[{call.target!r}]", call.frame[call.target].cat.categories.tolist()
        lines.append(f"{column} = {column}.astype('category').cat.set_categories({order}, True)")
    labels = [name for name in analysis.columns if name not in call.frame]
    data = f"table.drop(columns={labels})" if labels else "table"
    formula = call.arguments.formula
    given = [repr(formula), f"data={data}"] if formula else [data, repr(call.target)]
    for name, value in sorted(call.options.items()):
        if isinstance(value, pd.Series):
            given.append(f"{name}=table[{value.name!r}]")
        elif (name, value) not in (("L", Select.L), ("feature_groups", None)):
            given.append(f"{name}=float('{value}')" if _is_infinite(value) else f"{name}={value!r}")
    lines += [f"result = bs.{call.method.__name__}(", *(f"    {each}," for each in given)]
    lines += [f").refilter(Delta={models.Delta:g}, tau={models.tau:g})", "print(result)", ""]
    return "\n".join(lines)


def _is_infinite(value: Any) -> bool:
    return isinstance(value, float) and abs(value) == float("inf")


def _built(record: Any) -> str:
    """The call that builds a dataclass, without its defaults."""
    values = ((each, getattr(record, each.name)) for each in fields(record))
    own = [
        f"{each.name}={value!r}"
        for each, value in values
        if value and (each.default is MISSING or value != each.default)
    ]
    return f"{type(record).__name__}({', '.join(own)})"
