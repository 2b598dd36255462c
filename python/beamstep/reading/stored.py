"""Formats that store each column's type: Parquet, Feather, and those of Stata, SPSS, SAS and R."""

import io
import re
import warnings
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd

from beamstep.inputs.arguments import listing
from beamstep.reading.findings import Findings
from beamstep.reading.header import name_columns
from beamstep.reading.options import Roles
from beamstep.reading.sheet import Sheet

PARQUET_SUFFIXES = (".parquet", ".pq")
_FEATHER_SUFFIXES = (".feather", ".arrow", ".ipc")
_READSTAT = {
    ".dta": "read_dta",
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".por": "read_por",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}
STORED_SUFFIXES = (*PARQUET_SUFFIXES, *_FEATHER_SUFFIXES, *_READSTAT, ".rds")
# Stata's, SPSS's and SAS's formats of dates, of which pyreadstat converts only the commonest.
_DATE_FORMAT = re.compile(r"%-?t[wmqh]|.*(DATE|YY|8601D)|MOYR|QYR|WKYR|YEAR|JULIAN")


def read_stored(data: bytes, suffix: str, roles: Roles, findings: Findings) -> Sheet:
    try:
        frame, labels, formats = _load(io.BytesIO(data), suffix)
    except ImportError as error:
        raise ValueError(
            f"Reading {suffix} files needs {error.name}: pip install 'beamstep[formats]'"
        ) from None
    except MemoryError:
        raise
    except Exception as error:  # each library has errors of its own for a damaged file
        raise ValueError(f"The file is not a readable {suffix} file: {error}") from None
    if not isinstance(frame, pd.DataFrame):
        raise ValueError("The file holds no data frame. Save one with saveRDS(as.data.frame(x)).")
    sheet = as_sheet(frame, roles, findings)
    for stored, name in zip(frame, list(sheet.frame), strict=True):
        if stored in labels and name not in roles.numeric:
            sheet.frame[name] = _labelled(sheet.frame[name], labels[stored], findings)
        if _DATE_FORMAT.match(formats.get(stored) or ""):
            sheet.dates = [*sheet.dates, name]
    return sheet


def as_sheet(frame: Any, roles: Roles, findings: Findings) -> Sheet:
    names = name_columns(list(map(str, frame)), 0, roles, findings)
    return Sheet(frame.set_axis(names, axis=1).set_axis(range(1, len(frame) + 1)), typed=True)


def from_arrow(table: Any) -> Any:
    """By Arrow's types alone, since pandas can't always read back its own notes on them."""
    from beamstep.chunked.folders import plain_type

    indexes = (table.schema.pandas_metadata or {}).get("index_columns", ())
    for at, field in enumerate(table.schema):
        if (kind := plain_type(field.type)) != field.type:
            table = table.set_column(at, field.name, table.column(at).cast(kind))
    frame = table.replace_schema_metadata().to_pandas()
    for index in indexes:  # evenly spaced labels are stored as a note, not as a column
        if isinstance(index, dict) and index["name"] is not None and index["name"] not in frame:
            labels = range(index["start"], index["stop"], index["step"])
            if len(labels) == len(frame):
                frame.insert(0, index["name"], labels)
    return frame


def _load(file: io.BytesIO, suffix: str) -> tuple[Any, dict[str, dict[Any, str]], dict[str, str]]:
    """The table, the labels of its columns' codes, and the formats that show them."""
    if suffix in _READSTAT:
        frame, about = getattr(import_module("pyreadstat"), _READSTAT[suffix])(file)
        return frame, about.variable_value_labels, about.original_variable_types
    if suffix == ".rds":
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of each class, such as a tibble, read as its base
            return _read_rds(file), {}, {}
    library = import_module("pyarrow.parquet" if suffix in PARQUET_SUFFIXES else "pyarrow.feather")
    return from_arrow(library.read_table(file)), {}, {}


def _read_rds(file: io.BytesIO) -> Any:
    rdata = import_module("rdata")
    usual = rdata.conversion.DEFAULT_CLASS_MAP

    def data_frame(columns: Any, attributes: Any) -> Any:
        """A column may be a matrix, as scale() leaves it."""
        flat = {}
        for name, values in columns.items():
            if np.ndim(values) != 2:
                flat[name] = values
            elif values.shape[1] == 1:
                flat[name] = np.asanyarray(values)[:, 0]
            else:
                flat |= {f"{name}.{at}": own for at, own in enumerate(np.asanyarray(values).T, 1)}
        return usual["data.frame"](flat, attributes)

    own = {
        "data.frame": data_frame,
        # Without these, R's dates would arrive as plain numbers.
        "Date": lambda days, _: pd.to_datetime(days, unit="D"),
        "POSIXct": lambda seconds, _: pd.to_datetime(seconds, unit="s"),
    }
    return rdata.read_rds(file, constructor_dict={**usual, **own})


def _labelled(codes: Any, labels: dict[Any, str], findings: Findings) -> Any:
    """A factor if every code has a label of its own, and otherwise the codes."""
    found = sorted(codes.dropna().unique())
    named = {code: labels[code] for code in found if code in labels}
    if len(set(named.values())) == len(found):
        return pd.Categorical(codes.map(named), list(named.values()))
    if named:
        findings.note(
            f"column {codes.name!r} is read as its codes, though {listing(named, 3)} stand for "
            f"{listing(named.values(), 3)}; --na marks a code as missing"
        )
    return codes
