"""A response that differs from a clean one by rounding alone gives the clean one's result."""

import numpy as np
import pytest

import beamstep as bs


@pytest.fixture
def ages():
    """x, an age at entry and one at exit to a tenth of a year, and an event."""
    random = np.random.default_rng(0)
    x = random.normal(size=200)
    entry = np.round(random.uniform(40, 70, 200), 1)
    leave = np.round(entry + np.ceil(5 * random.exponential(np.exp(-0.7 * x))) / 10, 1)
    return x[:, None], entry, leave, random.random(200) < 0.7


@pytest.mark.parametrize("unit", [1, 1e-12, 1e9])
def test_times_tie_as_in_survival_in_any_unit(ages, unit):
    x, entry, leave, died = ages
    model = bs.fit(x, np.c_[(leave - entry) * unit, died], family="cox")
    assert [model.coef.iloc[0], model.aic] == pytest.approx([0.745538457, 1114.444856])  # coxph's


def test_draws_and_held_out_rows_tie_the_same_times(ages):
    x, entry, leave, died = ages
    noisy, clean = np.c_[leave - entry, died], np.c_[np.round(leave - entry, 1), died]
    X = np.c_[x, np.random.default_rng(1).normal(size=(200, 4))]
    first, second = (
        bs.multipath_aic(X, y, family="cox", B=20, tau=0, random_state=0) for y in (noisy, clean)
    )
    assert first.stability.pi.equals(second.stability.pi)
    assert first.evaluate().equals(second.evaluate())
    assert first.evaluate(X, noisy).equals(second.evaluate(X, clean))


@pytest.mark.parametrize("family", ["poisson", "negative_binomial"])
def test_counts_are_made_whole(family):
    x, counts = np.c_[[2, 0, -1, 1, 0, 1, 2, -1.0]], np.array([7, 1, 0, 3, 2, 5, 4, 2.0])
    noisy = counts + np.array([1e-15, -2e-16, -1e-17, 2e-7, 0, 0, 0, 0])
    assert bs.fit(x, noisy, family=family).aic == bs.fit(x, counts, family=family).aic
    with pytest.raises(ValueError, match=r"7\.00001"):
        bs.fit(x, np.r_[7.00001, counts[1:]], family=family)


def test_aicc_of_a_cox_model_counts_events(ages):
    x, entry, leave, died = ages
    forest = bs.build_paths(x, np.c_[leave - entry, died], family="cox", criterion="aicc")
    best = forest.all_models.sort_values("score").iloc[0]
    assert best.score - best.aic == pytest.approx(2 * 1 * 2 / (died.sum() - 2))
