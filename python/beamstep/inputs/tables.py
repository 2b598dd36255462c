"""The containers that users bring, as a NumPy array or a pandas frame."""

import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import compress
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from beamstep.execution import require_memory
from beamstep.inputs.arguments import listing
from beamstep.inputs.lazy import is_pandas, pd, refuse_chunked

Floats: TypeAlias = NDArray[np.float64]
Rows: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]

MAX_CELLS = 500_000_000  # 4 GB: the most that sparse input, factors or a formula may expand to
MAX_ROWS = 2_000_000_000  # as in the core
MAX_COLUMNS = 10_000_000  # each has a name, so far fewer than the core takes
REAL_KINDS = "biuf"


@dataclass
class Table:
    """A float64 array if all columns are numbers, and otherwise a frame. `names` names them."""

    values: Any
    names: tuple[str, ...]
    named: bool  # false if the names are the default ones
    index: Any = None  # the row labels of a pandas frame
    numbered: bool = False  # a frame labelled 0, 1, ..., whose default names follow those labels
    logical: frozenset[str] = frozenset()  # the columns of an array that were booleans
    _vectors: dict[str, Any] = field(default_factory=dict, init=False)  # pandas is slow to index

    def __len__(self) -> int:
        return len(self.values)

    def numbers(self) -> Floats:
        if isinstance(self.values, np.ndarray):
            return self.values
        return _numbers(self.values, _dtypes(self.values))

    @property
    def other_than_numbers(self) -> list[str]:
        return [] if isinstance(self.values, np.ndarray) else self._other_dtypes

    @cached_property
    def _other_dtypes(self) -> list[str]:
        dtypes = zip(self.names, self.values.dtypes.tolist(), strict=True)
        return [name for name, dtype in dtypes if dtype.kind not in REAL_KINDS]

    @cached_property
    def _position(self) -> dict[str, int]:
        return dict(zip(self.names, range(len(self.names)), strict=True))

    def positions(self, names: Iterable[str], owner: str = "X") -> list[int]:
        position, wanted = self._position, list(names)
        absent = [name for name in wanted if name not in position]
        if absent:
            raise ValueError(
                f"{owner} has no column {listing(absent)}. Its columns are {listing(self.names)}."
            )
        return [position[name] for name in wanted]

    def column(self, name: str) -> Any:
        (position,) = self.positions([name], "The data")
        if isinstance(self.values, np.ndarray):
            return self.values[:, position]
        if name not in self._vectors:
            self._vectors[name] = as_vector(self.values.iloc[:, position], name)
        return self._vectors[name]

    def select(self, names: Sequence[str]) -> "Table":
        if tuple(names) == self.names:
            return self
        positions = as_slice(self.positions(names))
        if isinstance(self.values, np.ndarray):
            values = self.values[:, positions]
        else:
            values = self.values.iloc[:, positions]
        return Table(values, tuple(names), self.named, self.index, logical=self.logical)

    def take(self, rows: Rows) -> "Table":
        index = None if self.index is None else self.index[rows]
        values = self.values.take(rows, axis=0)
        return Table(values, self.names, self.named, index, logical=self.logical)


def as_slice(positions: Sequence[int]) -> slice | list[int]:
    """A run of positions becomes a slice, which indexes without a copy."""
    listed = list(positions)
    if listed and listed == list(range(listed[0], listed[0] + len(listed))):
        return slice(listed[0], listed[-1] + 1)
    return listed


@lru_cache(maxsize=8)
def default_names(count: int) -> tuple[str, ...]:
    return tuple(f"x{position}" for position in range(count))


def check_unique(names: Sequence[str], what: str) -> None:
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise ValueError(f"Duplicate {what} names: {listing(repeated)}. Rename or remove them.")


def check_cells(rows: int, columns: int, cause: str) -> None:
    matrix, advice = f"a dense {rows:,} x {columns:,} matrix", "Use fewer rows, columns or levels."
    if rows * columns > MAX_CELLS:
        raise ValueError(
            f"{cause} would make {matrix}, past the limit of {MAX_CELLS:,} cells. {advice}"
        )
    require_memory(rows * columns, f"{cause} would make {matrix}, which", advice)


def as_table(X: Any, name: str = "X") -> Table:
    """Read an array, a sparse matrix or a frame. A float64 array is not copied."""
    if isinstance(X, Table):
        return X
    if type(X) is not np.ndarray:
        if is_pandas(X):
            return _from_frame(X if type(X) is pd.DataFrame else pd.DataFrame(X), X.index)
        refuse_chunked(X, name)
        polars = sys.modules.get("polars")
        if polars and isinstance(X, polars.DataFrame) and X.width:
            dtypes = set(X.dtypes)
            if all(dtype.is_float() or dtype.is_integer() for dtype in dtypes):
                return Table(np.asarray(X.to_numpy(), np.float64), tuple(X.columns), named=True)
        if hasattr(X, "to_pandas"):  # Polars and Arrow
            return _from_frame(_sort_categories(pd.DataFrame(X.to_pandas())), None)
        if isinstance(X, dict):
            is_one_row = all(map(pd.api.types.is_scalar, X.values()))
            return _from_frame(pd.DataFrame([X] if is_one_row else X), None)
        X = _as_array(X, name)
    if X.dtype.names and X.ndim == 1:
        return _from_frame(pd.DataFrame(X), None)
    if X.ndim != 2:
        raise ValueError(
            f"{name} must have two dimensions (rows, columns), but its shape is {X.shape}. "
            "Reshape your data: .reshape(-1, 1) for one column, .reshape(1, -1) for one row."
        )
    if X.shape[0] > MAX_ROWS or X.shape[1] > MAX_COLUMNS:
        raise ValueError(
            f"{name} is {X.shape[0]:,} x {X.shape[1]:,}, past the limit of {MAX_ROWS:,} rows and "
            f"{MAX_COLUMNS:,} columns."
        )
    if X.dtype.kind not in REAL_KINDS:
        return _from_frame(pd.DataFrame(X), None)
    values = X.astype(np.float64, copy=not X.flags.aligned)
    names = default_names(X.shape[1])
    return Table(values, names, named=False, logical=frozenset(names if X.dtype == bool else ()))


def _as_array(X: Any, name: str) -> Any:
    sparse = sys.modules.get("scipy.sparse")  # loaded already if X is sparse
    if sparse is not None and sparse.issparse(X):
        check_cells(X.shape[0], X.shape[-1], f"The sparse {name}")
        return (X.astype(np.float64) if X.dtype.kind in REAL_KINDS else X).toarray()
    if np.ma.isMaskedArray(X):
        return np.where(np.ma.getmaskarray(X), np.nan, X.data)
    try:
        array = np.asarray(X)
    except ValueError as error:
        raise ValueError(f"The rows of {name} must have one length.") from error
    if array.ndim == 0:
        raise TypeError(f"{name} must be an array or a data frame, not {type(X).__name__}.")
    # NumPy turns the numbers of a mixed list into text.
    return np.asarray(X, dtype=object) if array.dtype.kind == "U" else array


def _sort_categories(frame: Any) -> Any:
    """Arrow lists unordered categories as it met them, so the rows' order would set the coding."""
    for name, dtype in frame.dtypes.items():
        if isinstance(dtype, pd.CategoricalDtype) and not dtype.ordered:
            frame[name] = frame[name].cat.reorder_categories(dtype.categories.sort_values())
    return frame


def _from_frame(frame: Any, index: Any) -> Table:
    labels = frame.columns.tolist()
    numbered = frame.columns.dtype.kind == "i" and sorted(labels) == list(range(len(labels)))
    names = tuple(f"x{label}" for label in labels) if numbered else tuple(map(str, labels))
    check_unique(names, "column")
    dtypes = _dtypes(frame)
    is_real = all(dtype.kind in REAL_KINDS for dtype in dtypes)
    values = _numbers(frame, dtypes) if is_real else frame
    logical: frozenset[str] = frozenset()
    if is_real and any(dtype.kind == "b" for dtype in dtypes):
        logical = frozenset(compress(names, (dtype.kind == "b" for dtype in frame.dtypes)))
    return Table(values, names, not numbered, index, numbered and index is not None, logical)


def _dtypes(frame: Any) -> set[Any]:
    return set(frame.dtypes.to_numpy())


def _numbers(frame: Any, dtypes: set[Any]) -> Floats:
    """The values of a frame of numbers, with NaN for what is missing."""
    if all(isinstance(dtype, np.dtype) for dtype in dtypes):
        return np.asarray(frame.to_numpy(np.float64))  # a view, where pandas holds one block
    return np.asarray(frame.to_numpy(np.float64, na_value=np.nan))


def as_vector(values: Any, name: str) -> Any:
    """One value a row, as a NumPy array or a pandas array (which keeps categories)."""
    if type(values) is not np.ndarray:
        if not is_pandas(values) and hasattr(values, "to_pandas"):
            values = _sort_categories(pd.DataFrame(values.to_pandas()))
        if is_pandas(values) and values.shape[1:] in ((), (1,)):
            values = values.array if values.ndim == 1 else values.iloc[:, 0].array
        if "pandas" in sys.modules and isinstance(values, pd.api.extensions.ExtensionArray):
            if hasattr(getattr(values.dtype, "pyarrow_dtype", None), "ordered"):  # categories
                return as_vector(values.__arrow_array__(), name)
            return np.asarray(values) if type(values) is pd.arrays.NumpyExtensionArray else values
        if np.isscalar(values):
            raise TypeError(f"{name} must have one value a row, not be {values!r}.")
        values = _as_array(values, name)
    if values.ndim == 2 and values.shape[1] == 1:
        return values[:, 0]
    if values.ndim != 1:
        raise ValueError(f"{name} must have one value a row, but its shape is {values.shape}.")
    return values


def row_labels(values: Any) -> Any:
    return values.index if is_pandas(values) else None


def per_row(values: Any, name: str, rows: int, index: Any) -> Any:
    """Return one value for each row of X. A Series is matched to the row labels, if X has any."""
    vector = as_vector(values, name)
    labels = None if index is None else row_labels(values)
    if labels is not None and not labels.equals(index):
        if not index.is_unique:  # as after pd.concat, where matching would reuse the first values
            raise ValueError(
                f"{name} is matched to the rows by its index, but theirs differs and repeats "
                f"labels. Give both one index, or pass {name}.to_numpy() to match by position."
            )
        found = labels.get_indexer(index) if labels.is_unique else None
        if found is None or (found < 0).any():
            cause = "repeats labels" if found is None else f"lacks {listing(index[found < 0], 3)}"
            raise ValueError(
                f"{name} is matched to the rows by its index, which {cause}. Give it the index "
                f"of the rows, or pass {name}.to_numpy() to match by position."
            )
        return vector.take(found)
    if len(vector) != rows:
        raise ValueError(f"{name} has {len(vector)} values, but X has {rows} rows.")
    return vector
