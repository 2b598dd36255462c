"""Libraries that take longer to load than most searches run: pandas on first use, others never."""

import os
import sys
from typing import Any

import numpy as np


class _Pandas:
    def __getattr__(self, name: str) -> Any:
        import pandas

        vars(self)[name] = getattr(pandas, name)
        return vars(self)[name]


pd = _Pandas()


def is_pandas(values: object) -> bool:
    """Whether this is a Series or a DataFrame."""
    return "pandas" in sys.modules and isinstance(values, (pd.Series, pd.DataFrame))


def is_dask(values: object) -> bool:
    return hasattr(type(values), "__dask_graph__") and (hasattr(type(values), "to_delayed"))


def is_chunked(X: object) -> bool:
    """Whether X is a Dask collection, an Arrow data set, or a path rather than a formula."""
    if type(X) is np.ndarray:
        return False
    if isinstance(X, str):
        return "~" not in X or X.startswith("~/") or os.path.exists(X)  # noqa: PTH110 (Path raises if long)
    arrow = sys.modules.get("pyarrow.dataset")
    return isinstance(X, os.PathLike) or is_dask(X) or bool(arrow and isinstance(X, arrow.Dataset))


def refuse_chunked(X: object, name: str) -> None:
    """Data in chunks may be larger than memory, so nothing loads it unasked."""
    if is_chunked(X):
        raise TypeError(
            f"This call needs the rows in memory, but {name} is a path or a data set in chunks "
            f"({type(X).__name__}). Load it, with .compute() or pandas.read_parquet. Only fit and "
            "the searches read chunks, as X with no formula, and without cross-validation."
        )
