"""What a release saved still opens, and reads as it did."""

import json
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

import beamstep as bs
from beamstep.results.base import Result
from tests.results.released import readings, rows

FILES = sorted((Path(__file__).parents[1] / "data").glob("version_*/*.beamstep"))


def recorded(path):
    return json.loads(path.with_suffix(".json").read_text(encoding="utf-8"))


def test_every_kind_of_result_has_a_file():
    public = (getattr(bs, name) for name in bs.__all__)
    kinds = {kind.__name__ for kind in public if isinstance(kind, type) and Result in kind.__mro__}
    assert kinds - {"CrossValidated"} == {recorded(path)["type"] for path in FILES}  # unreleased


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_released_file_reads_as_it_did_also_after_saving_it_again(path, tmp_path):
    expected, loaded = recorded(path), bs.load(path)
    loaded.save(tmp_path / "again")
    for result in (loaded, bs.load(tmp_path / "again")):
        assert type(result).__name__ == expected["type"]
        found = readings(result, *rows(path.stem))
        for name, table in expected["readings"].items():
            assert found[name]["labels"] == table["labels"], name
            # Another machine's BLAS rounds differently.
            assert_allclose(found[name]["numbers"], table["numbers"], 1e-11, 1e-13, err_msg=name)


def test_a_beam_of_version_1_keeps_what_its_origin_held():
    loaded = bs.load(FILES[0].with_name("beam.beamstep"))
    assert str(loaded).startswith("Beam search\nFamily negative_binomial, 60 rows.")
    assert "width=2" in str(loaded)
    warned = bs.load(FILES[0].with_name("beam_separated.beamstep"))
    assert "separates the classes" in warned.warnings[0]
    assert warned.path().warnings == warned.warnings
