"""A Parquet file or folder as one data set, with the columns of all its files."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.dataset as ds

_NULL_KEY = "__HIVE_DEFAULT_PARTITION__"


def open_parquet(path: str | os.PathLike[str]) -> Any:
    """Arrow alone would take the first file's columns, and read a key such as 0.5 as text."""
    name = os.fspath(path)
    try:
        found = ds.dataset(name, format="parquet")
        schemas = [file.physical_schema for file in found.get_fragments()]
    except pa.ArrowInvalid as error:
        raise ValueError(
            f"A path given as X, or a folder, must hold Parquet files only, and {name!r} does not. "
            "Read another format first, as with pandas.read_csv."
        ) from error
    if not schemas:
        raise ValueError(f"The folder {name!r} holds no Parquet file.")

    stored: dict[str, dict[Any, None]] = {}
    for schema in schemas:
        for field in schema:
            stored.setdefault(field.name, {})[plain_type(field.type)] = None
    types = {column: _common_type(column, list(kinds)) for column, kinds in stored.items()}
    keys = {}
    for key, values in _keys(name, found.files).items():
        # Polars writes a key into the files as well, so its type is known.
        kind = types.get(key, pa.null())
        kind = kind.value_type if pa.types.is_dictionary(kind) else kind
        keys[key] = _key_type(values) if pa.types.is_null(kind) else kind
    return ds.dataset(
        name,
        pa.schema(types | keys, schemas[0].metadata),
        format="parquet",
        partitioning=ds.partitioning(pa.schema(keys), flavor="hive") if keys else None,
    )


def plain_type(kind: Any) -> Any:
    """One type for the several in which libraries write text, and categories."""
    if pa.types.is_dictionary(kind):
        return pa.dictionary(pa.int32(), plain_type(kind.value_type), kind.ordered)
    return pa.large_string() if str(kind) in ("string", "string_view") else kind


def _common_type(column: str, kinds: list[Any]) -> Any:
    kinds = [kind for kind in kinds if not pa.types.is_null(kind)] or kinds
    if len(kinds) == 1:
        return kinds[0]
    kinds = [kind.value_type if pa.types.is_dictionary(kind) else kind for kind in kinds]
    if all(pa.types.is_floating(kind) or pa.types.is_integer(kind) for kind in kinds):
        return pa.int64() if all(map(pa.types.is_integer, kinds)) else pa.float64()
    try:
        schemas = [pa.schema({column: kind}) for kind in kinds]
        return pa.unify_schemas(schemas, promote_options="permissive").field(0).type
    except (pa.ArrowInvalid, pa.ArrowTypeError):
        raise ValueError(
            f"Column {column!r} has different types in the folder's files: "
            f"{', '.join(map(str, kinds))}. Write them with one type."
        ) from None


def _keys(root: str, files: Collection[str]) -> dict[str, set[str]]:
    """The values of each key in the names of folders below the root, such as dose=0.5."""
    keys: dict[str, set[str]] = {}
    for file in files:
        below = file.removeprefix(Path(root).as_posix())
        for folder in below.split("/")[:-1]:
            key, is_key, value = map(unquote, folder.partition("="))
            if is_key:
                keys.setdefault(key, set()).update({value} - {_NULL_KEY})
    return keys


def _key_type(values: Collection[str]) -> Any:
    """Numbers, unless two keys would become one, as 250.1 and 250.10 would."""
    for kind in (pa.int64(), pa.float64()):
        try:
            if len(pa.array(list(values), pa.string()).cast(kind).unique()) == len(values):
                return kind
        except pa.ArrowInvalid:
            continue
    return pa.large_string()
