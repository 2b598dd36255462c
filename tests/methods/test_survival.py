"""Strata and start-stop rows, in fits, searches and draws. parity/ compares them with R."""

from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp

import beamstep as bs
from beamstep.inputs import prepare
from beamstep.inputs.draws import Resampling
from beamstep.metrics import Observed, concordance
from beamstep.validation.folds import fold_splits
from tests.follow_up import TERMS, cohort, split

COX = {"family": "cox", "weight_type": "likelihood"}
RIGHT, LATE = ("stop", "event"), ("start", "stop", "event")


def arguments(frame, y=LATE, terms=TERMS):
    return {"X": frame[terms], "y": frame[list(y)], **COX}


def log_likelihood(frame, eta):
    """Efron's, with every risk set summed afresh."""
    total, (start, stop, event, g, w) = 0, frame[["start", "stop", "event", "g", "w"]].to_numpy().T
    for stratum, time in set(zip(g[event == 1], stop[event == 1], strict=True)):
        at_risk = (g == stratum) & (start < time) & (time <= stop)
        tied = at_risk & (stop == time) & (event == 1)
        total += w[tied] @ eta[tied]
        for gone in np.arange(tied.sum()) / tied.sum():
            total -= w[tied].mean() * logsumexp(eta[at_risk], b=(w * (1 - gone * tied))[at_risk])
    return total


@pytest.mark.parametrize("spread", [0, 10, 25, 1000])
@pytest.mark.parametrize("y", [RIGHT, LATE])
def test_a_row_of_large_risk_costs_the_others_no_digits(y, spread):
    frame = cohort(spread, n=200, ties=spread != 25, weighted=True)
    frame = frame if y == LATE else frame.assign(start=0)
    # Rows that enter late are riskier by far, so one running sum would have to subtract them.
    offset = spread * (frame["start"].rank(pct=True) + frame["g"] - 1.5).to_numpy() * 1.5
    model = bs.fit(**arguments(frame, y), strata=frame["g"], weights=frame["w"], offset=offset)
    x, best = frame[TERMS].to_numpy(), model.coef.to_numpy()
    assert model.log_likelihood == pytest.approx(
        log_likelihood(frame, x @ best + offset), rel=1e-11
    )
    for step in 1e-3 * np.vstack((np.eye(4), -np.eye(4))):
        assert log_likelihood(frame, x @ (best + step) + offset) < model.log_likelihood


def test_strata_remove_confounding_by_every_route():
    frame = cohort(0, n=600)
    plain = bs.fit(**arguments(frame, RIGHT))
    named = bs.fit(frame[[*TERMS, *RIGHT, "g"]], RIGHT, strata="g", **COX)
    assert plain.coefficients()["p_value"]["c"] < 1e-4 < 0.05 < named.coefficients()["p_value"]["c"]
    assert "Stratified by g: 3 baseline hazards" in str(named)
    frame = frame.assign(low=frame["g"] == 0, high=np.where(frame["g"] == 2, "yes", "no"))
    for other in (
        bs.fit(**arguments(frame, RIGHT), strata=frame["g"].sample(frac=1, random_state=0)),
        bs.fit("Surv(stop, event) ~ . + strata(g)", data=frame[[*TERMS, *RIGHT, "g"]], **COX),
        bs.fit("Surv(stop, event) ~ a + b + c + d + strata(low, high)", data=frame, **COX),
        bs.fit(
            "Surv(stop, event) ~ a + strata(g > 0) + b + c + d", data=frame, strata="high", **COX
        ),
    ):
        assert_allclose(other.coef, named.coef, rtol=1e-10)
        assert_allclose(other.predict_survival(frame, 4), named.predict_survival(frame, 4))
    for method in (bs.multipath_aic, bs.build_paths, bs.exact_models):
        result = method(
            **arguments(frame, RIGHT),
            strata=frame["g"],
            **({"B": 2} if method is bs.multipath_aic else {}),
        )
        best = getattr(result, "forest", result).best_model()
        assert "c" not in best.variables
    folded = bs.cross_validate(
        bs.multipath_aic, **arguments(frame), strata=frame["g"], B=2, folds=2, random_state=0
    )
    assert folded.schema.strata.count == 3
    inferred = bs.select(frame[[*TERMS, *LATE, "g"]], LATE, strata="g", B=2, random_state=0)
    assert inferred.model().variables == ("a", "b")
    assert inferred.complete


def test_the_event_indicator_stratifies_only_the_draws():
    frame = cohort(1)
    options = {**arguments(frame, RIGHT), "B": 3, "random_state": 0}
    result = bs.multipath_aic(**options, strata=frame["event"].map({0: "alive", 1: "dead"}))
    assert result.settings["n_strata"] == 2
    assert_array_equal(result.forest.scores, bs.multipath_aic(**options).forest.scores)
    assert result.predict_survival(frame[TERMS], [1, 2]).shape == (120, 2)


@pytest.mark.parametrize("y", [RIGHT, LATE])
@pytest.mark.parametrize("strata", [2, 30])
@pytest.mark.parametrize("seed", range(3))
def test_bounds_drop_no_model(seed, strata, y):
    frame, rng = cohort(seed, n=90, strata=strata, weighted=True), np.random.default_rng(seed)
    terms = [*TERMS, "e", "f"]
    frame = frame.assign(e=frame["a"] + rng.normal(size=90) / 3, f=rng.lognormal(size=90))
    options = {"strata": frame["g"], "weights": frame["w"], "offset": frame["o"]}
    subsets = [each for size in range(1, 7) for each in combinations(terms, size)]
    aic = {each: bs.fit(**arguments(frame, y, list(each)), **options).aic for each in subsets}
    options |= arguments(frame, y, terms)
    found = bs.exact_models(**options, Delta=4).all_models.query("size > 0")
    assert set(found["variables"]) == {each for each in aic if aic[each] <= found["aic"].min() + 4}
    assert found["aic"].min() == pytest.approx(min(aic.values()))
    chosen = ()
    for (ours,) in bs.forward_stepwise(**options).subsets[1:]:
        larger = (each for each in aic if len(each) == len(ours) and {*chosen} < {*each})
        chosen = min(larger, key=aic.get)
        assert ours == chosen


def test_what_the_baseline_absorbs_is_aliased():
    frame = split(cohort(2), [3, 8])
    frame = frame.assign(
        level=frame["g"] * 0.1, late=frame["stop"] > 3, sum=frame["a"] + frame["g"] / 7
    )
    options = {**arguments(frame, LATE, ["a", "level", "late", "sum"]), "strata": frame["g"]}
    with pytest.warns(bs.BeamstepWarning, match="Aliased"):
        model = bs.fit(**options)
    assert model.aliased == ("level", "late", "sum")
    assert model.aic == pytest.approx(bs.fit(**options, exclude=model.aliased).aic)
    for forest in (bs.build_paths(**options), bs.exact_models(**options, Delta=50)):
        assert set(forest.all_models["variables"]) <= {(), ("a",), ("sum",)}


def test_splitting_rows_changes_nothing_when_subjects_are_clusters():
    frame = cohort(3)
    parts = split(frame, [1.5, 4, 11]).sort_values("id", kind="stable")
    options = {"B": 5, "random_state": 0, "tau": 0}
    whole = bs.multipath_aic(**arguments(frame), strata=frame["g"], clusters=frame.index, **options)
    cut = bs.multipath_aic(**arguments(parts), strata=parts["g"], clusters=parts["id"], **options)
    assert_allclose(cut.forest.all_models["aic"], whole.forest.all_models["aic"], rtol=1e-10)
    assert_allclose(cut.stability.pi, whole.stability.pi)
    assert_allclose(
        cut.predict_survival(frame, [2, 9]), whole.predict_survival(frame, [2, 9]), rtol=1e-6
    )
    assert_allclose(cut.evaluate(), whole.evaluate())


@pytest.mark.parametrize("y", [RIGHT, LATE])
def test_a_draw_is_its_rows_repeated(y):
    frame = cohort(4, strata=8, weighted=True)
    rows = np.random.default_rng(0).integers(120, size=100)
    drawn = frame.iloc[rows].reset_index(drop=True)
    options = {"strata": frame["g"], "weights": frame["w"], "delta": 8}
    scores = bs.stability(**arguments(frame, y), **options, resamples=[rows]).pi
    options |= {"strata": drawn["g"], "weights": drawn["w"]}
    assert_allclose(
        scores, bs.stability(**arguments(drawn, y), **options, resamples=[range(100)]).pi
    )


def test_how_strata_share_out_the_draws():
    def groups(frame, clusters=None, **options):
        settings = (
            Resampling(**options)
            .draws(prepare(**arguments(frame), strata=frame["g"], clusters=clusters))
            .settings()
        )
        return settings["n_strata"], settings["n_clusters"]

    assert groups(cohort(0)) == (3, None)
    assert groups(cohort(0, strata=60)) == (None, 60)
    assert groups(cohort(0), clusters=np.arange(120) // 2) == (None, 60)
    assert groups(cohort(0), block_length=5) == (None, None)
    pairs = prepare(**arguments(cohort(0)), strata=np.arange(120) // 2)
    for training, held_out in fold_splits(pairs, 5, 0)[1]:
        assert not {*pairs.strata[training]} & {*pairs.strata[held_out]}


@pytest.mark.parametrize("y", [RIGHT, LATE])
def test_frequencies_give_the_curves_of_repeated_rows(y):
    frame, counts = cohort(7), 1 + np.arange(120) % 3
    options = arguments(frame, y) | {"weights": counts, "weight_type": "frequency"}
    table = bs.fit(**options, strata=frame["g"])
    rows = frame.iloc[np.repeat(frame.index, counts)].reset_index(drop=True)
    expanded = bs.fit(**arguments(rows, y), strata=rows["g"])
    assert_allclose(table.predict_survival(frame, [2, 9]), expanded.predict_survival(frame, [2, 9]))


@pytest.mark.parametrize("y", [RIGHT, LATE])
def test_separation_is_judged_within_risk_sets(y):
    frame = cohort(5, n=40, ties=False)
    frame["a"] = 50 * frame["g"] - frame["stop"].rank()
    with pytest.warns(bs.BeamstepWarning, match="orders the events perfectly"):
        model = bs.fit(**arguments(frame, y, ["a"]), strata=frame["g"])
    assert model.perfect
    assert np.isfinite(model.predict_survival(frame, [1, 50])).all()
    assert not bs.fit(**arguments(frame, y, ["a"])).perfect


@pytest.mark.parametrize("seed", range(4))
def test_concordance_counts_the_pairs_at_risk(seed):
    frame = cohort(seed, strata=1 + 3 * seed, weighted=True)
    start, stop, event, g, w, risk = frame.round(1)[[*LATE, "g", "w", "a"]].to_numpy().T[:, :, None]
    later = (stop < stop.T) | ((stop == stop.T) & (event.T == 0))
    pairs = event * w * w.T * (later & (stop > start.T) & (g == g.T))
    expected = (pairs * (1 + np.sign(risk - risk.T)) / 2).sum() / pairs.sum()
    observed = Observed(*np.hstack((stop, event, w)).T, start=start[:, 0], strata=g[:, 0])
    assert concordance(observed, risk[:, 0]) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("Surv(stop, start, event) ~ a", {}, "start must be before the stop.* row 0"),
        ("Surv(stop, stop + 1e-12, event) ~ a", {}, "by more than rounding"),
        ("Surv(start, stop, event, type='interval') ~ a", {}, "Surv takes"),
        ("Surv(stop, event) ~ a * strata(g)", {}, "stand alone"),
        ("Surv(stop, event) ~ a + strata(g, event)", {"strata": [np.nan] * 120}, "Missing"),
        ("Surv(stop, event) ~ a + strata(2 * g + event)", {}, "No stratum"),
        ("stop ~ a + strata(g)", {"family": "gaussian"}, "needs family='cox'"),
        ("stop ~ a", {"family": "gaussian", "strata": "g"}, "nothing is drawn"),
    ],
)
def test_bad_input_is_refused(formula, options, message):
    with pytest.raises(ValueError, match=message):
        bs.fit(formula, data=cohort(0), **(COX | options))


def test_statsmodels_gets_the_strata_and_the_starts():
    frame = cohort(6)
    model = bs.fit(**arguments(frame), strata=frame["g"])
    assert_allclose(model.to_statsmodels().params, model.coef, rtol=1e-6)
