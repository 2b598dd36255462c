"""A prediction that the training rows leave open is refused, and every other one is made."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import beamstep as bs

pytestmark = pytest.mark.filterwarnings("ignore::beamstep.BeamstepWarning")
REFUSAL = "do not determine"


def cells(empty):
    frame = pd.DataFrame([(a, b) for a in "pqr" for b in "uvw" if (a, b) != empty] * 20)
    frame.columns = ["a", "b"]
    signal = 3.0 * (frame.a == "q") + 3 * (frame.b == "v") + 9 * (frame.a + frame.b == "rw")
    return frame.assign(y=signal + np.random.default_rng(0).normal(size=160))


def largest(path):
    return path.model(len(path) - 1)


METHODS = {
    "fit": bs.fit,
    "multipath": lambda *X, **data: bs.multipath_aic(*X, B=5, random_state=0, **data),
    "beam": lambda *X, **data: largest(bs.beam_search(*X, **data).path()),
    "window": bs.occams_window,
    "bagging": lambda *X, **data: largest(bs.bagged_stepwise(*X, B=5, random_state=0, **data)),
    "subsets": lambda *X, **data: largest(bs.complete_subsets(*X, **data)),
}
PENALISED = {
    "lasso": lambda *X, **data: largest(bs.relaxed_lasso(*X, **data)),
    "pooled": lambda *X, **data: bs.pooled_beam(*X, **data).select(data["data"]),
}


@pytest.mark.parametrize("empty", [("p", "u"), ("q", "w")])
@pytest.mark.parametrize("method", sorted({*METHODS, *PENALISED} - {"subsets"}))
def test_an_empty_cell(method, empty, tmp_path):
    frame = cells(empty)
    result = (METHODS | PENALISED)[method]("y ~ a * b", data=frame)
    result.save(tmp_path / "saved")
    new = pd.DataFrame([("r", "w", 9), (*empty, 0)], columns=["a", "b", "y"])
    for predictor in (result, bs.load(tmp_path / "saved")):
        assert np.isfinite(predictor.predict(frame)).all()
        for call in (predictor.predict, predictor.evaluate):
            with pytest.raises(ValueError, match=f"{REFUSAL} a prediction at row 1 .*'a:b'"):
                call(new)


def test_an_empty_cell_in_a_group_with_a_number():
    frame = cells(("p", "u")).assign(x=np.arange(160.0) ** 2)
    model = bs.fit("y ~ a * b + x", data=frame, feature_groups={"both": ["a:b", "x"]})
    assert_allclose(model.predict(frame), bs.fit("y ~ a * b + x", data=frame).predict(frame))


def test_a_model_without_the_interaction_predicts_the_empty_cell():
    frame, row = cells(("p", "u")), pd.DataFrame({"a": ["p"], "b": "u", "y": 0.0})
    path = bs.beam_search("y ~ a * b", data=frame).path()
    assert_allclose(path.model(2).predict(row), bs.fit("y ~ a + b", data=frame).predict(row))
    assert "a:b" in path.select(frame).variables
    assert "a:b" not in path.select(pd.concat([frame, row])).variables


@pytest.mark.parametrize("method", METHODS)
def test_a_number_that_a_factor_explains(method):
    frame = cells(("p", "u"))
    frame = frame.assign(town=frame.a + frame.b, rain=frame.b.map({"u": 1.0, "v": 7.0, "w": 2.0}))
    result = METHODS[method](frame[["rain", "town"]], frame.y, force=["rain"])
    assert np.isfinite(result.predict(frame)).all()
    with pytest.raises(ValueError, match=REFUSAL):
        result.predict({"town": "rw", "rain": 7.0})


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson", "multinomial", "cox"])
@pytest.mark.parametrize("seed", range(4))
def test_refusals_are_the_rows_outside_the_span_of_the_training_rows(family, seed):
    random = np.random.default_rng(seed)
    mixing = random.integers(-2, 3, (3, 6)) * 10.0 ** random.integers(-4, 5, 6)
    mixing[:, seed] = 0  # a constant column
    origin = random.normal(size=6) * np.abs(mixing).max(axis=0) * 100
    x, inside = (random.normal(size=(rows, 3)) * 2 @ mixing + origin for rows in (80, 5))
    y = random.integers(0, 2 if family == "binomial" else 3, 80)
    model = bs.fit(x, (y, np.ones(80)) if family == "cox" else y, family=family)
    assert np.isfinite(model.predict(inside)).all()
    for column in range(6):
        moved = inside[:1] + 0.01 * np.eye(6)[column] * (x[:, column].std() or 1)
        centred = (np.vstack([x, moved]) - x[0]) / np.where(x.std(axis=0), x.std(axis=0), 1)
        if np.linalg.matrix_rank(centred, 1e-6) > np.linalg.matrix_rank(centred[:-1], 1e-6):
            with pytest.raises(ValueError, match=REFUSAL):
                model.predict(moved)
        else:
            assert np.isfinite(model.predict(moved)).all()


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_each_member_of_a_beam_refuses_just_the_rows_outside_its_span(family):
    random = np.random.default_rng(5)
    town, ward = random.integers(0, 6, (2, 90))
    levels = {"town": town, "side": np.where(town < 2, 0, ward % 2 + 1), "ward": ward}
    frame = pd.DataFrame(levels).astype("category").assign(rain=town**2.0, far=1.0 * (ward == 0))
    new = frame[:15].assign(**{name: frame[name].array[15:30] for name in ("side", "far")})
    beam = bs.beam_search(frame, random.poisson(3, 90), family=family)
    refusals = 0
    for size, subsets in enumerate(beam.subsets):
        for member, terms in enumerate(subsets):
            own = np.isin(np.take(beam.schema.term_names, beam.schema.term_of_column), terms)
            x, rows = (
                np.c_[np.ones(len(X)), beam.schema.encode(X)[0][:, own]] for X in (frame, new)
            )
            inside = np.isclose(rows @ np.linalg.pinv(x, 1e-10) @ x, rows).all(axis=1)
            assert np.isfinite(beam.model(size, member).predict(new[inside])).all()
            if not inside.all():
                refusals += 1
                with pytest.raises(ValueError, match=rf"\({(~inside).sum()} of 15 rows"):
                    beam.model(size, member).predict(new)
    assert refusals > 3


def test_data_in_chunks(tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 3)), columns=["a", "b", "y"])
    frame.assign(total=frame.a + frame.b).to_parquet(tmp_path / "a.parquet")
    model, row = bs.fit(tmp_path, "y"), {"a": 10, "b": 20}
    assert_allclose(model.predict(row | {"total": 30}), bs.fit(frame, "y").predict(row))
    with pytest.raises(ValueError, match=REFUSAL):
        model.predict(row | {"total": 31})
