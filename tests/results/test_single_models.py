"""One model has the same criteria and coefficients, whichever search found it."""

import pickle

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import beamstep as bs
from tests.problems import FAMILIES, random_problem, simple_problem


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("family", FAMILIES)
def test_a_member_of_any_search_is_the_fit_of_its_terms(family, seed):
    problem = random_problem(seed, family)
    data = problem.arguments()
    beam = bs.beam_search(**data, width=2)
    for model in (
        beam.model(2, len(beam.subsets[2]) - 1),
        beam.path("best").model(1),
        bs.best_subset(**data, max_size=2).model(2),
        bs.cross_validate(bs.forward_stepwise, **data, folds=2, random_state=0),
        bs.occams_window(**data, max_size=2).model(0),
    ):
        others = sorted(set(problem.terms) - set(model.variables))
        expected = bs.fit(**data | {"exclude": others})
        for name in ("aic", "bic", "log_likelihood", "deviance", "dispersion"):
            assert getattr(model, name) == pytest.approx(getattr(expected, name), rel=1e-7)
        wald = model.coefficients(ignore_selection=True)
        assert_frame_equal(wald, expected.coefficients(), rtol=1e-7)


def test_an_average_has_no_criteria():
    X, y = simple_problem("gaussian")
    for path in (bs.beam_search(X, y).path(), bs.relaxed_lasso(X, y)):
        with pytest.raises(ValueError, match="Only a single model"):
            path.model(2).coefficients()


@pytest.mark.parametrize("change", ["scale", "cell"])
def test_rows_that_changed_give_no_table_and_leave_the_rest(change, tmp_path):
    X, y = simple_problem("gaussian")
    beam, rows = bs.best_subset(X, y), X.copy()
    aic, predicted = beam.model(2).aic, beam.model(2).predict(rows)
    X[slice(None) if change == "scale" else 0] *= 3
    with pytest.raises(ValueError, match="changed them in place"):
        beam.model(2).coefficients()
    beam.model(2).save(tmp_path / "saved")
    for model in (beam.model(2), bs.load(tmp_path / "saved")):
        assert model.aic == aic
        assert np.array_equal(model.predict(rows), predicted)


def test_a_stored_member_keeps_its_table_and_none_of_the_rows(tmp_path):
    X, y = simple_problem("binomial")
    beam = bs.forward_stepwise(X, y, family="binomial")
    beam.model(2).save(tmp_path / "saved")
    pickled = pickle.dumps(beam.model(3))
    assert not any(value.tobytes() in pickled for value in X.ravel())
    assert_frame_equal(pickle.loads(pickled).odds_ratios(), beam.model(3).odds_ratios())
    assert_frame_equal(bs.load(tmp_path / "saved").coefficients(), beam.model(2).coefficients())

    beam.save(tmp_path / "saved")
    assert bs.load(tmp_path / "saved").model(4).bic == beam.model(4).bic
    with pytest.raises(ValueError, match="Take the model from its beam"):
        bs.load(tmp_path / "saved").model(4).coefficients()
