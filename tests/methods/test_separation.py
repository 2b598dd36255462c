"""Separated models are ranked by the data, are flagged, and predict from a shrunk fit."""

import numpy as np
import pandas as pd
import pytest
from scipy import special

import beamstep as bs
from tests.oracles.ridge import shrunk_logistic

pytestmark = pytest.mark.filterwarnings("ignore::beamstep.BeamstepWarning")


@pytest.fixture
def markers():
    """Six of twelve columns separate the classes by themselves, each by another margin."""
    random = np.random.default_rng(0)
    y = np.arange(40) % 2
    X = pd.DataFrame(random.uniform(size=(40, 12))).add_prefix("x")
    X.iloc[:, 6:] += np.outer(y, [1.1, 1.5, 4, 1.2, 2, 1.3])
    return X, y


@pytest.fixture
def rare_level():
    """Every row of one level has the event, and the other rows overlap."""
    random = np.random.default_rng(1)
    X = pd.DataFrame({"x": random.normal(size=150), "rare": 1.0 * (np.arange(150) < 20)})
    return X, np.maximum(X.rare, random.random(150) < special.expit(2 * X.x - 1)).to_numpy()


def shrunk_probabilities(X, y):
    values = shrunk_logistic(X.to_numpy(), y)[1]
    return special.expit(values[0] + X.to_numpy() @ values[1:])


def test_tied_models_are_in_the_order_of_their_shrunk_loss(markers):
    X, y = markers
    expected = sorted(X.columns[6:], key=lambda name: shrunk_logistic(X[[name]].to_numpy(), y)[0])
    forest = bs.build_paths(X, y, family="binomial", L=3)
    assert [name for (name,) in forest.frontiers[0]["variables"]] == expected[:3]


@pytest.mark.parametrize("family", ["binomial", "multinomial"])
def test_the_order_of_the_columns_changes_no_beam_or_draw(markers, family):
    X, y = markers
    beams, scores = [], []
    for frame in (X, X.iloc[:, ::-1]):
        beam = bs.beam_search(frame, y, family=family, width=2, max_size=4)
        beams.append([[set(terms) for terms in size] for size in beam.subsets])
        scores.append(bs.stability(frame, y, family=family, L=2, B=10, random_state=0).pi.to_dict())
    assert beams[0] == beams[1]
    assert scores[0] == scores[1]


SEARCHES = {
    "fit": lambda X, y: bs.fit(X, y, family="binomial"),
    "multipath": lambda X, y: bs.multipath_aic(X, y, family="binomial", B=2, tau=0, Delta=0),
    "beam": lambda X, y: bs.beam_search(X, y, family="binomial").model(X.shape[1]),
    "path": lambda X, y: bs.forward_stepwise(X, y, family="binomial").path().model(X.shape[1]),
    "exact": lambda X, y: bs.best_subset(X, y, family="binomial").model(X.shape[1]),
    "window": lambda X, y: bs.occams_window(X, y, family="binomial"),
}


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("kind", ["complete", "quasi"])
def test_predictions_are_shrunk_and_flagged(markers, rare_level, kind, search, tmp_path):
    X, y = (markers[0][["x8"]], markers[1]) if kind == "complete" else rare_level
    result = SEARCHES[search](X, y)
    result.save(tmp_path / "saved")
    for each in (result, bs.load(tmp_path / "saved")):
        assert each.predict(X) == pytest.approx(shrunk_probabilities(X, y), abs=1e-6)
        assert "unbounded" in str(each)
