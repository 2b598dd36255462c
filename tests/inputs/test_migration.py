"""Files of format version 1 predict as they did, though their formulas now mean something else."""

import json
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import beamstep as bs

FOLDER = Path(__file__).with_name("version_1")
SAVED = json.loads((FOLDER / "predictions.json").read_text())


@pytest.mark.parametrize("name", SAVED["predictions"])
def test_a_version_1_file_predicts_as_it_did(name, tmp_path):
    rows, model = pd.DataFrame(SAVED["rows"]), bs.load(FOLDER / f"{name}.beamstep")
    model.save(tmp_path / "again")
    needed = model.schema.required(model.mixture.columns)
    for loaded in (model, bs.load(tmp_path / "again")):
        found = [loaded.predict(rows), loaded.predict(rows[needed])]
        assert_allclose(found, SAVED["predictions"][name], rtol=1e-12)  # machines round differently
