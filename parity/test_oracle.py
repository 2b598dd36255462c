"""The harness itself: a replay is never passed off as more than it is."""

from contextlib import nullcontext

import pytest

from parity import problems, r_session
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


@pytest.mark.parametrize(
    ("old", "new", "is_stale"),
    [
        ("aic = AIC(fit),", "aic = BIC(fit),", True),
        ("lm(formula, X, weights = weights)", "lm(formula, X)", True),  # in a function it calls
        ("trace = 0", "trace = 1", False),  # in one that it does not
        ("# One model", "# A model", False),
    ],
)
def test_a_recording_is_not_replayed_for_other_r_code(old, new, is_stale, tmp_path, monkeypatch):
    code = "\n".join(script.read_text("utf-8") for script in r_session.scripts())
    assert old in code
    (tmp_path / "edited.R").write_text(code.replace(old, new), "utf-8")
    monkeypatch.setattr(r_session, "scripts", lambda: [tmp_path / "edited.R"])

    with pytest.raises(LookupError, match="No recording") if is_stale else nullcontext():
        Oracle(replay=True).ask("stats", "describe_fit", **QUESTION)


def test_a_required_package_may_not_replay(monkeypatch):
    monkeypatch.setenv("BEAMSTEP_REPLAY", "1")
    monkeypatch.setenv("BEAMSTEP_REQUIRE_LIVE", "leaps, stats")
    with pytest.raises(RuntimeError, match="stats must run live"):
        Oracle.from_environment().ask("stats", "describe_fit", **QUESTION)


def test_a_misspelt_requirement_is_refused():
    with pytest.raises(ValueError, match="leap"):
        Oracle(require_live=["leap"])
