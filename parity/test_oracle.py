"""The harness itself: a replay is never passed off as more than it is."""

import pytest

from parity import problems
from parity.oracle import Oracle

QUESTION = {"family": "gaussian", **problems.diabetes()}


def test_a_replay_says_so():
    oracle = Oracle(replay=True)
    assert len(oracle.ask("stats", "describe_fit", **QUESTION)["fitted"]) == 442
    assert oracle.source("stats").startswith("replayed: stats 4.")


def test_a_recording_is_not_replayed_for_other_inputs():
    X = QUESTION["X"].copy()
    X.iloc[100, 3] += 1e-12
    with pytest.raises(LookupError, match="No recording"):
        Oracle(replay=True).ask("stats", "describe_fit", **QUESTION | {"X": X})


def test_a_required_package_may_not_replay(monkeypatch):
    monkeypatch.setenv("BEAMSTEP_REPLAY", "1")
    monkeypatch.setenv("BEAMSTEP_REQUIRE_LIVE", "leaps, stats")
    with pytest.raises(RuntimeError, match="stats must run live"):
        Oracle.from_environment().ask("stats", "describe_fit", **QUESTION)


def test_a_misspelt_requirement_is_refused():
    with pytest.raises(ValueError, match="leap"):
        Oracle(require_live=["leap"])
