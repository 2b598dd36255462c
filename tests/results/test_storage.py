"""Saving and loading."""

import json
import os
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import beamstep as bs
from tests.problems import FAMILIES, simple_problem


def reloaded(result, folder):
    result.save(folder / "result.beamstep")
    return bs.load(folder / "result.beamstep")


def survey():
    X, y = simple_problem("binomial", rows=200, columns=4)
    frame = pd.DataFrame(X, columns=["age", "dose", "noise", "size"])
    site = np.where(X[:, 2] > 0.5, "north", np.where(X[:, 2] > -0.5, "east", "south"))
    return frame.assign(dose=np.exp(X[:, 1]), site=site, ill=np.where(y, "yes", "no"))


@pytest.fixture
def saved(tmp_path):
    X, y = simple_problem("binomial", columns=4)
    path = tmp_path / "result.beamstep"
    bs.multipath_aic(X, y, family="binomial", B=2, random_state=0).save(path)
    return path


def rewrite(path, change):
    with zipfile.ZipFile(path) as archive:
        manifest, arrays = json.loads(archive.read("result.json")), archive.read("arrays.bin")
    change(manifest)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("result.json", json.dumps(manifest))
        archive.writestr("arrays.bin", arrays)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_loaded_result_prints_and_predicts_the_same(family, tmp_path):
    X, y = simple_problem(family)
    result = bs.multipath_aic(X, y, family=family, B=4, random_state=0)

    for part in (result, result.plausible_models, result.model(0), result.forest, result.stability):
        loaded = reloaded(reloaded(part, tmp_path), tmp_path)
        assert type(loaded) is type(part)
        assert str(loaded) == str(part)
        if hasattr(part, "predict"):
            assert_array_equal(loaded.predict(X), part.predict(X))
            assert loaded.evaluate(X, y).equals(part.evaluate(X, y))


@pytest.mark.parametrize(
    "make",
    [
        lambda X, y: bs.beam_search(X, y).path("bic").select(X, y),
        lambda X, y: bs.relaxed_lasso(X, y).select(X, y),
        lambda X, y: bs.occams_window(X, y),
    ],
    ids=["beam", "lasso", "window"],
)
def test_the_other_methods_predict_the_same(make, tmp_path):
    X, y = simple_problem("gaussian")
    result = make(X, y)
    assert_array_equal(reloaded(result, tmp_path).predict(X), result.predict(X))


def test_the_file_holds_no_training_value(tmp_path):
    X, y = simple_problem("gaussian")
    weights = np.random.default_rng(0).uniform(1, 2, len(y))
    loaded = reloaded(bs.multipath_aic(X, y, weights=weights, B=3), tmp_path)
    content = (tmp_path / "result.beamstep").read_bytes()

    for value in np.r_[X.ravel(), y, weights]:
        assert value.tobytes() not in content
        assert str(value).encode() not in content
    with pytest.raises(ValueError, match="no training rows"):
        loaded.evaluate()


def test_which_models_stay_available(tmp_path):
    X, y = simple_problem("gaussian")
    result = bs.multipath_aic(X, y, B=5, random_state=0)
    loaded = reloaded(result, tmp_path)

    assert_array_equal(loaded.refilter(tau=0).predict(X), result.refilter(tau=0).predict(X))
    with pytest.raises(ValueError, match="Save the forest by itself"):
        loaded.forest.model(0)
    assert reloaded(result.forest, tmp_path).model(0).intercept == pytest.approx(y.mean())


def test_a_formula_is_saved_only_with_listed_transforms(tmp_path):
    frame = survey()
    model = bs.fit("ill ~ age * site + np.log(dose)", data=frame, family="binomial")
    assert_array_equal(reloaded(model, tmp_path).predict(frame), model.predict(frame))

    with pytest.raises(ValueError, match="i0"):
        bs.fit("size ~ np.i0(age)", data=frame).save(tmp_path / "other")
    assert [path.name for path in tmp_path.iterdir()] == ["result.beamstep"]


def test_a_formula_edited_to_call_a_function_is_not_run(tmp_path):
    frame, marker = survey(), tmp_path / "marker.npy"
    path = tmp_path / "result.beamstep"
    bs.fit("size ~ np.log(dose)", data=frame).save(path)

    def edit(manifest):
        schema = manifest["records"][0]
        schema["json"] = schema["json"].replace("log(Q", f"np.save('{marker.as_posix()}', Q")

    rewrite(path, edit)
    with pytest.raises(ValueError, match="damaged"):
        bs.load(path)
    assert not marker.exists()


def test_a_failed_write_leaves_the_old_file(saved, monkeypatch):
    def disk_full(descriptor):
        raise OSError("No space left on device")

    before, model = saved.read_bytes(), bs.load(saved).model(0)
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(OSError, match="No space"):
        model.save(saved)

    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


def test_a_cut_or_corrupt_file_is_refused_or_unharmed(saved):
    content, expected = saved.read_bytes(), str(bs.load(saved))
    random = np.random.default_rng(0)
    for length in [0, *random.integers(len(content), size=20)]:
        saved.write_bytes(content[:length])
        with pytest.raises(ValueError, match="damaged"):
            bs.load(saved)
    for position in random.integers(len(content), size=100):
        damaged = bytearray(content)
        damaged[position] ^= 0xFF
        saved.write_bytes(damaged)
        try:
            outcome = str(bs.load(saved))
        except ValueError as error:
            outcome = str(error)
        assert outcome == expected or "damaged" in outcome


def forest_fields(manifest):
    return next(each for each in manifest["records"] if each["type"] == "Forest")["fields"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda saved: saved.update(version=3), "version 3.*Upgrade"),
        (lambda saved: forest_fields(saved).update(later=1), "Forest with 'later'.*Upgrade"),
        (lambda saved: saved["records"][-1].update(type="Path.unlink"), "not a kind of result"),
        (lambda saved: saved["records"].reverse(), "damaged"),
        (lambda saved: forest_fields(saved).pop("arrays"), "damaged"),
        (lambda saved: forest_fields(saved).update(n_rows={"array": ["O", [1], 0]}), "unknown"),
        (
            lambda saved: forest_fields(saved).update(n_rows={"array": ["<f8", [10**12], 0]}),
            "shape",
        ),
        (
            lambda saved: forest_fields(saved)["arrays"]["dict"]["aic"]["array"][1].append(1),
            "parts",
        ),
    ],
)
def test_an_edited_file_is_refused(saved, change, message):
    rewrite(saved, change)
    with pytest.raises(ValueError, match=message):
        bs.load(saved)


def test_a_file_of_version_1_still_loads():
    frame = survey()
    loaded = bs.load(Path(__file__).parents[1] / "data" / "version_1.beamstep")
    fresh = bs.multipath_aic(
        "ill ~ age + np.log(dose) + site + size", data=frame, family="binomial", tau=0, B=1
    )

    assert (loaded.classes, loaded.stability.n_requested) == (("no", "yes"), 10)
    assert_allclose(loaded.predict(frame), fresh.predict(frame), rtol=1e-7)


@pytest.mark.parametrize(("method", "other"), [("save", "report"), ("report", "save")])
def test_an_output_replaces_only_its_own_kind(method, other, tmp_path):
    x = np.arange(20.0)[:, None]
    model = bs.fit(x, np.sin(x[:, 0]))
    (tmp_path / "data").write_text("x,y\n1,2\n")
    getattr(model, other)(tmp_path / "other")
    for path in (tmp_path / "data", tmp_path / "other"):
        before = path.read_bytes()
        with pytest.raises(ValueError, match=f"that {method}.. did not write"):
            getattr(model, method)(path)
        assert path.read_bytes() == before
    (path := tmp_path / "own").touch()
    getattr(model, method)(path)
    before = path.read_bytes()
    getattr(bs.fit(x, np.cos(x[:, 0])), method)(path)
    assert path.read_bytes() != before
