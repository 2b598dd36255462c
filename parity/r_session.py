"""Calls the functions of r/*.R through rpy2, with Python values in and out."""

import os
import shutil
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd


@cache
def installed_version(package):
    """The version of an R package, or None without the package, R or rpy2."""
    if not (find_spec("rpy2") and shutil.which("R")):
        return None
    r = session().r
    if not r["requireNamespace"](package, quietly=True)[0]:
        return None
    return r["as.character"](r["packageVersion"](package))[0]


def call(function, **arguments):
    """Call an R function. Arguments that are None keep their R defaults."""
    given = {name: to_r(value) for name, value in arguments.items() if value is not None}
    return from_r(session().r[function](**given))


def to_r(value):
    """Text columns become factors with sorted levels, and lists of arrays become R lists."""
    robjects = session()
    if isinstance(value, pd.DataFrame):
        columns = robjects.ListVector({name: to_r(value[name]) for name in value})
        return robjects.r["data.frame"](columns, **{"check.names": False})
    if isinstance(value, str | bool):
        return value
    if isinstance(value, list) and isinstance(value[0], np.ndarray):
        return robjects.r["list"](*map(to_r, value))
    array = np.atleast_1d(value)
    if array.dtype.kind in "biuf":
        return robjects.FloatVector(array.tolist())
    text = robjects.StrVector(array.tolist())
    if isinstance(value, pd.Series):
        return robjects.FactorVector(text, levels=robjects.StrVector(sorted(set(array))))
    return text


def from_r(value):
    """Named vectors become dicts, matrices lists of rows, and other vectors lists."""
    robjects = session()
    if value is robjects.NULL:
        return None
    if isinstance(value, robjects.Matrix):
        return np.reshape(list(value), tuple(value.dim), order="F").tolist()
    items = list(map(from_r, value) if isinstance(value, robjects.ListVector) else value)
    return items if value.names is robjects.NULL else dict(zip(value.names, items, strict=True))


def scripts():
    return sorted(Path(__file__).with_name("r").glob("*.R"))


@cache
def session():
    library_path = os.environ.get("LD_LIBRARY_PATH", "")
    from rpy2 import robjects

    # rpy2 puts the system's libraries first, so a child process could load the wrong libpython.
    os.environ["LD_LIBRARY_PATH"] = library_path
    # The fitters warn at every separated candidate; the comparisons judge their results.
    robjects.r["options"](warn=-1)
    for script in scripts():
        robjects.r["source"](str(script))
    return robjects
