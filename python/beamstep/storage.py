"""Saving and loading results. docs/file-format.md defines the format."""

import json
import math
import os
import pkgutil
import zipfile
from collections.abc import Callable
from dataclasses import fields, replace
from functools import cache
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

import numpy as np

import beamstep.results
from beamstep.files import replacing
from beamstep.inputs import Schema
from beamstep.results.base import Floats, Frozen, Integers, Result
from beamstep.results.inference import Chosen
from beamstep.results.training import Training

FORMAT_VERSION = 2
_DTYPES = ("<f8", "<i8", "<i4", "|b1")


def _beam_of_version_1(saved: dict[str, Any]) -> dict[str, Any]:
    """It had an Origin, which repeated most of its forest."""
    origin = saved.pop("origin")
    forest = replace(saved["forest"], warnings=origin.warnings)
    return saved | {"forest": forest, "method": origin.method, "theta": origin.theta}


def _model_of_version_1(saved: dict[str, Any]) -> dict[str, Any]:
    """It did not say whether a search chose it. One from `fit` has every candidate term."""
    schema = saved["schema"]
    held = set(schema.term_of_column[saved["fit"]["columns"]].tolist())
    is_whole = len(held) + len(schema.excluded) == len(schema.term_names)
    return saved if is_whole else saved | {"chosen": Chosen(0, 0.0, {})}


# By (version, record type): what turns a record's fields into those of the next version. A new
# field with a default needs no entry here, and no new version.
_MIGRATIONS: dict[tuple[int, str], Callable[[dict[str, Any]], dict[str, Any]]] = {
    (1, "Beam"): _beam_of_version_1,
    (1, "Model"): _model_of_version_1,
}


class _TooNew(Exception):
    """What a file has that only a later beamstep knows."""


def save(result: Result, path: str | os.PathLike[str]) -> None:
    """Write a result, without its training rows, to a file that `load` reads.

    Args:
        result: Any result.
        path: The file. It appears whole or not at all, and replaces none of another kind.

    Raises:
        ValueError: If the result's formula uses a function that saved files may not name, or
            if `path` is a file of another kind.
    """
    if not isinstance(result, Result):
        raise TypeError(
            f"Only beamstep's results can be saved, not a {type(result).__name__}. "
            "The call is save(result, path)."
        )
    writer = _Writer()
    writer.encode(result)
    manifest = {
        "format": "beamstep",
        "version": FORMAT_VERSION,
        "written_by": beamstep.__version__,
        "records": writer.records,
    }
    with replacing(path, "save") as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr("result.json", json.dumps(manifest, allow_nan=False))
        archive.writestr("arrays.bin", writer.arrays)


def load(path: str | os.PathLike[str]) -> Any:
    """Read a result that `save` wrote, in this release or an earlier one. No code in it is run.

    Args:
        path: The file.

    Returns:
        The result. It prints and predicts as the original did, and has no training rows.

    Raises:
        ValueError: If the file is damaged, or needs a later beamstep.
    """
    with Path(path).open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                manifest = json.loads(_member(archive, "result.json"))
                if manifest["format"] != "beamstep":
                    raise ValueError("it has another format")
                if (version := manifest["version"]) not in range(1, FORMAT_VERSION + 1):
                    raise _TooNew(f"format version {version!r}")
                return _Reader(_member(archive, "arrays.bin"), version).read(manifest["records"])
        except _TooNew as news:
            raise ValueError(
                f"{path} has {news}, which this beamstep does not know. Upgrade beamstep."
            ) from None
        # Damage can surface in the archive, the JSON, NumPy or a record, as any kind of error.
        except Exception as error:
            raise ValueError(f"{path} is not a saved result, or is damaged: {error}") from error


class _Writer:
    """Turns records into JSON values. Each is listed once, after those that it refers to."""

    def __init__(self) -> None:
        self.records: list[dict[str, Any]] = []
        self.arrays = bytearray()
        # An object's position in `records`, and the object, so that its id is not reused.
        self._seen: dict[int, tuple[int, object]] = {}

    def encode(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float) and not math.isfinite(value):
            return {"float": repr(value)}
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, tuple):
            return [self.encode(member) for member in value]
        if isinstance(value, dict) and all(isinstance(key, str) for key in value):
            return {"dict": {key: self.encode(member) for key, member in value.items()}}
        if isinstance(value, np.ndarray) and value.dtype.newbyteorder("<").str in _DTYPES:
            start, dtype = len(self.arrays), value.dtype.newbyteorder("<")
            self.arrays += value.astype(dtype, copy=False).tobytes()
            return {"array": [dtype.str, value.shape, start]}
        if isinstance(value, Training):
            return None
        if isinstance(value, Schema | Frozen):
            if id(value) not in self._seen:
                self.records.append(self._record(value))
                self._seen[id(value)] = len(self.records) - 1, value
            return {"record": self._seen[id(value)][0]}
        raise TypeError(f"A result that holds a {type(value).__name__} can't be saved.")

    def _record(self, value: Schema | Frozen) -> dict[str, Any]:
        if isinstance(value, Schema):
            return {"type": "Schema", "json": value.to_json()}
        name = type(value).__name__
        if _record_types().get(name) is not type(value):
            raise TypeError(f"{name} is not one of beamstep's own results, so it can't be saved.")
        ready = value._for_saving()
        # A field at its default is left out, so that a release without it can read the file.
        kept = [
            each.name for each in fields(ready) if getattr(ready, each.name) is not each.default
        ]
        encoded = {name: self.encode(getattr(ready, name)) for name in kept}
        return {"type": name, "fields": encoded}


class _Reader:
    def __init__(self, arrays: bytes, version: int) -> None:
        self._versions = range(version, FORMAT_VERSION)
        self._arrays = arrays
        self._unread = len(arrays)
        self._records: list[Any] = []

    def read(self, records: list[dict[str, Any]]) -> Result:
        for record in records:
            self._records.append(self._record(record))
        result = self._records[-1]
        if not isinstance(result, Result):
            raise ValueError("it holds no result")
        str(result)  # reads nearly every field, so that damage shows now and not later
        return result

    def _record(self, record: dict[str, Any]) -> Schema | Frozen:
        if record["type"] == "Schema":
            return Schema.from_json(record["json"])
        kind = _record_types().get(record["type"])
        if kind is None:
            raise ValueError(f"{record['type']!r} is not a kind of result")
        saved = {name: self._decode(value) for name, value in record["fields"].items()}
        for version in self._versions:
            saved = _MIGRATIONS.get((version, kind.__name__), dict)(saved)
        if unknown := saved.keys() - kind.__dataclass_fields__.keys():
            raise _TooNew(f"a {kind.__name__} with {min(unknown)!r}")
        value = kind(**saved)
        if not _has_its_types(value) or not value._is_consistent():
            raise ValueError(f"the parts of its {kind.__name__} disagree")
        return value

    def _decode(self, saved: Any) -> Any:
        match saved:
            case list():
                return tuple(map(self._decode, saved))
            case {"float": "inf" | "-inf" | "nan" as text}:
                return float(text)
            case {"dict": dict(members)}:
                return {key: self._decode(member) for key, member in members.items()}
            case {"record": int(position)}:
                return self._records[position]
            case {"array": [str(dtype), list(shape), int(start)]} if dtype in _DTYPES:
                return self._array(dtype, shape, start)
            case dict():
                raise ValueError("it holds a value of an unknown kind")
        return saved

    def _array(self, dtype: str, shape: list[int], start: int) -> np.ndarray:
        # Arrays never overlap, and an empty one has no vast side: memory follows the file's size.
        if not all(isinstance(side, int) and 0 <= side <= len(self._arrays) + 1 for side in shape):
            raise ValueError("an array has an impossible shape")
        values = np.frombuffer(self._arrays, dtype, math.prod(shape), start)
        self._unread -= values.nbytes
        if self._unread < 0:
            raise ValueError("its arrays overlap")
        return values.astype(values.dtype.newbyteorder("=")).reshape(shape)


def _has_its_types(record: Frozen) -> bool:
    # The core's dictionaries have types only in its stub.
    core = SimpleNamespace(Fit=dict, Models=dict, Selective=dict)
    hints = get_type_hints(type(record), localns={"_core": core})
    return all(_is_of(getattr(record, field.name), hints[field.name]) for field in fields(record))


def _is_of(value: object, hint: Any) -> bool:
    kind, members = get_origin(hint) or hint, get_args(hint)
    if kind in (Union, UnionType):
        return any(_is_of(value, member) for member in members)
    if kind is tuple:
        return isinstance(value, tuple) and all(_is_of(each, members[0]) for each in value)
    if hint in (Floats, Integers):
        return isinstance(value, np.ndarray) and value.dtype.kind == "if"[hint == Floats]
    return isinstance(value, (int, float) if kind is float else kind)


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    # Uncompressed, a member is no larger than the file.
    if archive.getinfo(name).compress_type != zipfile.ZIP_STORED:
        raise ValueError(f"{name} is compressed")
    return archive.read(name)


@cache
def _record_types() -> dict[str, type[Frozen]]:
    """The only classes that a file can name: the records defined in beamstep.results."""
    names = (found.name for found in pkgutil.iter_modules(beamstep.results.__path__))
    modules = [import_module(f"beamstep.results.{name}") for name in names]
    return {
        name: kind
        for module in modules
        for name, kind in vars(module).items()
        if isinstance(kind, type) and issubclass(kind, Frozen) and not issubclass(kind, Training)
        if kind.__module__ == module.__name__
    }
