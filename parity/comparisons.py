"""What it means to agree with R."""

import pytest

STABILITY_TOLERANCE = 1e-9
AS_IN_R = {"weight_type": "likelihood", "dispersion": 1}


def aic_tolerance(family):
    return 1e-8 if family in ("gaussian", "binomial") else 1e-6


def by_set(term_lists, values):
    """Values by model, whatever the order of the models and of their terms."""
    keyed = {tuple(sorted(terms)): value for terms, value in zip(term_lists, values, strict=True)}
    assert len(keyed) == len(values), "a model is listed twice"
    return keyed


def assert_same_models(models, expected, family):
    """`models` is one of beamstep's tables, and `expected` has R's terms and AICs."""
    ours = by_set(models["variables"], models["aic"])
    theirs = by_set(expected["terms"], expected["aic"])
    assert set(ours) == set(theirs)
    assert ours == pytest.approx(theirs, abs=aic_tolerance(family), rel=0)


def assert_same_shares(shares, expected):
    assert dict(shares) == pytest.approx(expected, abs=STABILITY_TOLERANCE, rel=0, nan_ok=True)


def package_of(family):
    """The R package whose function fits a family."""
    packages = {"negative_binomial": "MASS", "cox": "survival", "multinomial": "nnet"}
    return (packages | {"tweedie": "statmod", "ordinal": "MASS"}).get(family, "stats")


def cases(**named):
    """Parameters for pytest, with their names as ids."""
    return [pytest.param(*values, id=name) for name, values in named.items()]
