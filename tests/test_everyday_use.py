"""A customer table as people have them, and the slips that they make with it."""

import sys

import numpy as np
import pandas as pd
import pytest

import beamstep as bs
from beamstep.command import main

RANDOM = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "id": [f"C{number}" for number in range(80)],
        "calls": RANDOM.poisson(2, 80),
        "plan": RANDOM.choice(["basic", "pro"], 80),
        "noise": RANDOM.normal(size=80),
    }
)
FRAME["fee"] = 3 * FRAME.calls + 4 * (FRAME.plan == "pro") + RANDOM.normal(size=80)


@pytest.fixture(scope="module")
def result():
    return bs.multipath_aic(FRAME, "fee", exclude=["id"], criterion="bic", B=10, random_state=0)


def test_evaluate_needs_only_the_columns_that_predict_does(result):
    model = result.model(0)
    assert model.variables == ("calls", "plan")
    for rows in (FRAME.assign(noise=np.nan), FRAME[["plan", "calls"]]):
        assert model.evaluate(rows, FRAME.fee).equals(model.evaluate(FRAME, FRAME.fee))


def test_a_single_row(result):
    model = result.model(0)
    assert model.predict(FRAME.iloc[3].to_dict()) == model.predict(FRAME.iloc[[3]])
    with pytest.raises(ValueError, match=r"X.iloc\[\[i\]\]"):
        model.predict(FRAME.iloc[3])


def test_the_summary_gives_no_score_to_an_excluded_term(result):
    assert set(result.stability.sections()[0].table.index) == {"calls", "plan", "noise"}


@pytest.mark.parametrize("method", [bs.beam_search, bs.pooled_beam])
def test_the_printed_seed_repeats_a_cross_validation(method):
    printed = str(bs.cross_validate(method, FRAME, "fee", exclude=["id"]))
    seed = int(printed.partition("random_state=")[2].partition(".")[0])
    assert (
        str(bs.cross_validate(method, FRAME, "fee", exclude=["id"], random_state=seed)) == printed
    )


def test_messages_are_short_and_give_our_name_for_an_argument():
    with pytest.raises(TypeError, match="calls it 'random_state'"):
        bs.stability(FRAME, "fee", seed=1)
    with pytest.raises(TypeError, match="K must be an integer") as caught:
        bs.build_paths(FRAME, "fee", exclude=["id"], K=FRAME)
    assert len(str(caught.value)) < 80


def test_a_closed_pipe_does_not_cost_the_saved_result(tmp_path, monkeypatch):
    class Closed:
        def write(self, text):
            raise BrokenPipeError

    monkeypatch.setattr(sys, "stdout", Closed())
    monkeypatch.chdir(tmp_path)
    FRAME.to_csv("fees.csv", index=False)
    assert (
        main(["select", "fees.csv", "--target", "fee", "--exclude", "id", "--save", "saved"]) == 1
    )
    assert "calls" in bs.load("saved").model(0).variables
