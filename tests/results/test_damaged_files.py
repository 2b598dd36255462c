"""A saved result that was edited at random is refused, or works."""

import json
import os
import re
import warnings
import zipfile
from functools import cache

import numpy as np
import pandas as pd
import pytest

import beamstep as bs
from tests.problems import simple_problem
from tests.usage import values_of

EDITS = int(os.environ.get("BEAMSTEP_FUZZ_EDITS", "12"))
ODD_VALUES = (None, True, -1, 0, 1, 7, 2**40, 0.5, {"float": "nan"}, "", "x", [], [0], {"dict": {}})
MAKERS = {
    "multipath": ("binomial", lambda **data: bs.multipath_aic(**data, B=2, tau=0, random_state=0)),
    "model": ("multinomial", bs.fit),
    "formula": ("gaussian", lambda X, y, **_: bs.fit("y ~ a * f + poly(b, 2)", data=X.assign(y=y))),
    "beam": ("negative_binomial", bs.beam_search),
    "candidate": ("cox", lambda **data: bs.cross_validate(bs.beam_search, **data, random_state=0)),
    "member": ("binomial", lambda **data: bs.best_subset(**data).model(2)),
    "window": ("gaussian", bs.occams_window),
    "pooled": (
        "gaussian",
        lambda **data: bs.cross_validate(bs.pooled_beam, **data, random_state=0),
    ),
    "pairs": (
        "poisson",
        lambda **data: bs.stability(**data, B=3, resampling="complementary_pairs", random_state=0),
    ),
}


@cache
def example(name):
    family, make = MAKERS[name]
    X, y = simple_problem(family, rows=80, columns=3)
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "f": np.where(X[:, 2] > 0, "u", "v")})
    return make(X=frame, y=y, family=family), frame, y


def places(value):
    """Each (container, key) within a JSON value."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


def edit(value, random):
    """Replace or delete one entry, and say which."""
    found = list(places(value))
    container, key = found[random.integers(len(found))]
    other, other_key = found[random.integers(len(found))]
    before, choice = json.dumps(container[key]), random.random()
    if choice < 0.1:
        del container[key]
    elif choice < 0.3:
        container[key] = json.loads(json.dumps(other[other_key]))
    else:
        container[key] = ODD_VALUES[random.integers(len(ODD_VALUES))]
    return f"{key}: {before[:60]}"


def read_parts(path):
    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read("result.json")), archive.read("arrays.bin")


def write_parts(path, manifest, arrays):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("result.json", json.dumps(manifest))
        archive.writestr("arrays.bin", arrays)


def write_edited(source, target, random):
    manifest, arrays = read_parts(source)
    choice = random.random()
    if choice < 0.2:
        at = 4 * random.integers(len(arrays) // 4)
        word = int(random.choice([-1, 0, 1, 3, 2**31 - 1])).to_bytes(4, "little", signed=True)
        arrays, what = arrays[:at] + word + arrays[at + 4 :], f"byte {at}"
    elif choice < 0.4:
        record = next(each for each in manifest["records"] if each["type"] == "Schema")
        schema = json.loads(record["json"])
        what = edit(schema, random)
        record["json"] = json.dumps(schema)
    else:
        what = edit(manifest, random)
    write_parts(target, manifest, arrays)
    return what


@pytest.mark.parametrize("name", MAKERS)
def test_an_edited_file_is_refused_or_works(name, tmp_path):
    result, X, y = example(name)
    result.save(tmp_path / "saved")
    manifest, arrays = read_parts(tmp_path / "saved")
    write_parts(tmp_path / "edited", manifest | {"written_by": "x"}, arrays)
    assert str(bs.load(tmp_path / "edited")) == str(bs.load(tmp_path / "saved"))  # a harmless edit
    failures, worked = [], 0
    for seed in range(EDITS):
        what = write_edited(tmp_path / "saved", tmp_path / "edited", np.random.default_rng(seed))
        with warnings.catch_warnings(action="ignore"):
            try:
                loaded = bs.load(tmp_path / "edited")
            except ValueError as error:
                assert re.search("is damaged|Upgrade beamstep", str(error)), what
                continue
            try:
                values_of(loaded, X, y, [])
                worked += 1
            except Exception as error:
                failures.append(f"seed {seed}, {what}: {error!r}")
    assert not failures, "\n".join(failures)
    assert 0 < worked < EDITS
