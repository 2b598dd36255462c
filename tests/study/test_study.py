import json
import subprocess
import sys
import time

import numpy as np
import pytest

from beamstep.study.grid import Cell, Settings
from beamstep.study.methods import METHODS, score_cell
from beamstep.study.runner import run_study
from beamstep.study.tables import published_table, summarise

SMALL = {"p": 20, "replications": 1}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    return folder, run_study(folder, n_jobs=1, **SMALL)


def test_the_grid_is_the_published_one():
    published, settings = published_table(), Settings()
    assert len(published) == 56
    assert set(published["method"]) < set(METHODS)
    for row in published.itertuples():
        cells = [cell for cell in settings.cells() if (cell.p, cell.snr) == (row.p, row.snr)]
        assert sum(map(settings.replications_of, cells)) == row.replications


def test_differences_are_paired_and_pooled():
    table = summarise(
        {
            Cell(20, 1, 0.0, 1.0): {"forward_stepwise": [1, 5], "beam_best": [2, 7]},
            Cell(20, 2, 0.7, 1.0): {"forward_stepwise": [9], "beam_best": [12]},
        }
    )
    assert table[["mean", "replications"]].to_numpy().tolist() == [[2, 3]]
    assert table["half_width"][0] == pytest.approx(1.96 / np.sqrt(3))


def test_a_wide_cell_leaves_out_the_exact_searches():
    errors = score_cell(Cell(100, 1, 0.35, 6), 1, seed=0)
    assert set(METHODS) - set(errors) == {"best_subset", "occams_window"}
    assert 1 < errors["relaxed_lasso"][0] < 1.5 < errors["complete_subsets"][0]


def test_the_study_writes_its_tables_and_figure(finished):
    folder, table = finished
    assert len(table) == 4 * (len(METHODS) - 1)
    assert "Beam, average" in (folder / "tables.md").read_text(encoding="utf-8")
    assert (folder / "figure.png").read_bytes().startswith(b"\x89PNG")


def test_a_killed_study_resumes_to_the_same_numbers(finished, tmp_path):
    command = [sys.executable, "-c", "from beamstep.command import main; main()", "study"]
    command += ["--output", str(tmp_path), "--p", "20", "--replications", "1", "--n-jobs", "1"]
    with subprocess.Popen(command) as process:
        while process.poll() is None and len(list(tmp_path.glob("cells/*.json"))) < 2:
            time.sleep(0.002)
        process.kill()
    kept = {file: file.stat().st_mtime_ns for file in tmp_path.glob("cells/*.json")}
    assert 2 <= len(kept) < 24

    assert run_study(tmp_path, n_jobs=2, **SMALL).equals(finished[1])
    assert {file: file.stat().st_mtime_ns for file in kept} == kept


@pytest.mark.parametrize("change", [{"seed": 1}, {"replications": 2}, {"p": 100, "seed": 1}])
def test_checkpoints_of_other_settings_are_refused(finished, change):
    with pytest.raises(ValueError, match=r"was made with (seed 0|replications 1), not"):
        run_study(finished[0], **SMALL | change)


def test_a_damaged_checkpoint_is_named(tmp_path):
    file = tmp_path / "cells" / f"{Settings().cells()[0].name}.json"
    file.parent.mkdir()
    file.write_text(json.dumps({"errors": 1}))
    with pytest.raises(ValueError, match=f"{file.name} is damaged"):
        run_study(tmp_path, **SMALL)
